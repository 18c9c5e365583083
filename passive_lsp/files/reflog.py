"""Uses the reflog to tell changes that git checked out from changes that were committed here."""

import re
from collections.abc import Callable, Mapping
from itertools import pairwise

from attrs import frozen

from passive_lsp.core.edits import Change
from passive_lsp.files.content import decode_or_none, stamp_of, text_or_none
from passive_lsp.files.git import GitError, ReflogEntry
from passive_lsp.files.listing import Listing

GitPosition = int
"""How much of git's history a scan has seen. Other modules only store and compare it."""
NO_POSITION: GitPosition = 0

# These actions commit local work. All others (switch, pull, reset, merge) bring in other people's changes.
_OWN_WORK = re.compile(r"commit|revert|cherry-pick|am:|[^:]*\((pick|continue|reword|edit|squash|fixup)\):")
_REBASE_STAGE = re.compile(r"[^:]*\((start|finish)\):")


@frozen
class HeadChange:
    """One file's change between two consecutive positions of HEAD. `is_commit` says that it was committed here."""

    change: Change
    is_commit: bool


class ReflogTracker:
    """Turns new reflog entries into `HeadChange`s. It keeps the index's stamp and the number of entries seen."""

    def __init__(self, listing: Listing, wants_text: Callable[[str], bool]) -> None:
        assert listing.repository
        self._repository = repository = listing.repository
        self._wants_text = wants_text
        self._index = repository.index_file()
        self._index_stamp = stamp_of(self._index)
        self.position = len(repository.reflog())

    def since_last_scan(self, changed: Mapping[str, Change]) -> list[HeadChange]:
        # Every git command that changes the work tree rewrites the index, and a stat costs far less than running git.
        stamp = stamp_of(self._index)
        if stamp == self._index_stamp:
            return []
        self._index_stamp = stamp
        steps = self._repository.reflog()
        seen, self.position = self.position, len(steps)
        return self._head_changes(steps[max(seen - 1, 0) :], changed)

    def since(self, seen: GitPosition, changed: Mapping[str, Change]) -> list[HeadChange]:
        """Return the changes after the first *seen* entries, for a conversation that was stored at that point."""
        return self._head_changes(self._repository.reflog()[max(seen - 1, 0) : self.position], changed)

    def _head_changes(self, unseen: list[ReflogEntry], changed: Mapping[str, Change]) -> list[HeadChange]:
        head_changes = []
        try:
            for old, new in pairwise(_collapse_rebases(unseen)):
                is_commit = bool(_OWN_WORK.match(new.action))
                blobs = {
                    path: ids
                    for path, ids in self._repository.difference(old.commit, new.commit).items()
                    if (is_commit or path in changed) and self._wants_text(path)
                }
                converted = {path: blobs.pop(path)[1] for path in self._repository.converted(blobs)}
                head_changes += [
                    HeadChange(change, is_commit) for change in self._from_disk(converted, changed, is_commit)
                ]
                texts = map(decode_or_none, self._repository.read([blob for ids in blobs.values() for blob in ids]))
                head_changes += [HeadChange(Change(path, next(texts), next(texts)), is_commit) for path in blobs]
        except GitError:
            return []
        return head_changes

    def _from_disk(self, blobs: Mapping[str, str], changed: Mapping[str, Change], is_commit: bool) -> list[Change]:
        """Build the changes of converted files from the texts that scans saw, because their blobs are not their text.

        If such a file was edited after git checked it out, the two changes cannot be told apart, and both count as the
        edit.
        """
        untouched, changes = self._repository.untouched(blobs), []
        for path, blob in blobs.items():
            seen = changed.get(path)
            text = seen.after if seen else text_or_none(self._repository.folder / path)
            before = seen.before if seen else text
            is_deleted = text is None and not blob.strip("0")
            if is_deleted or untouched.get(path) == blob:
                changes.append(Change(path, before, text))
            elif is_commit:  # The file has changed since, so the last scan most likely saw what was committed.
                changes.append(Change(path, before, before))
        return changes


def _collapse_rebases(steps: list[ReflogEntry]) -> list[ReflogEntry]:
    """Collapse each finished rebase into one step, so that its replayed commits count as neither incoming nor new."""
    kept, start = steps[:1], None
    for step in steps[1:]:
        if stage := _REBASE_STAGE.match(step.action):
            if stage[1] == "finish" and start is not None:
                del kept[start:]
            start = len(kept) if stage[1] == "start" else None
        kept.append(step)
    return kept
