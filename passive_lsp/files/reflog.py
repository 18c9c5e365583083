"""Tells from the reflog which texts git brought, and which were committed here."""

import re
from collections.abc import Callable, Mapping
from itertools import pairwise

from attrs import frozen

from passive_lsp.core.edits import Change
from passive_lsp.files.content import decode_or_none, stamp_of, text_or_none
from passive_lsp.files.git import GitError, ReflogEntry, Repository

# These record work done here. Everything else (switch, pull, reset, merge) brings other people's.
_OWN_WORK = re.compile(r"commit|revert|cherry-pick|am:|[^:]*\((pick|continue|reword|edit|squash|fixup)\):")
_REBASE_STAGE = re.compile(r"[^:]*\((start|finish)\):")


@frozen
class HeadChange:
    """A file's text in two commits that HEAD stood on, one after the other."""

    change: Change
    is_commit: bool


class ReflogTracker:
    def __init__(self, repository: Repository, wants_text: Callable[[str], bool]) -> None:
        self._repository = repository
        self._wants_text = wants_text
        self._index = repository.index_file()
        self._index_stamp = stamp_of(self._index)
        self.steps_seen = len(repository.reflog())

    def since_last_scan(self, changed: Mapping[str, Change]) -> list[HeadChange]:
        # Every command that moves the tree rewrites the index, which is far cheaper to look at.
        stamp = stamp_of(self._index)
        if stamp == self._index_stamp:
            return []
        self._index_stamp = stamp
        steps = self._repository.reflog()
        seen, self.steps_seen = self.steps_seen, len(steps)
        return self._along(steps[max(seen - 1, 0) :], changed)

    def since_step(self, seen: int, changed: Mapping[str, Change]) -> list[HeadChange]:
        """For a conversation that was stored when the reflog had this length."""
        return self._along(self._repository.reflog()[max(seen - 1, 0) : self.steps_seen], changed)

    def _along(self, unseen: list[ReflogEntry], changed: Mapping[str, Change]) -> list[HeadChange]:
        moves = []
        try:
            for old, new in pairwise(_with_rebases_whole(unseen)):
                is_commit = bool(_OWN_WORK.match(new.action))
                blobs = {
                    path: ids
                    for path, ids in self._repository.difference(old.commit, new.commit).items()
                    if (is_commit or path in changed) and self._wants_text(path)
                }
                converted = {path: blobs.pop(path)[1] for path in self._repository.converted(blobs)}
                moves += [HeadChange(change, is_commit) for change in self._from_disk(converted, changed, is_commit)]
                texts = map(decode_or_none, self._repository.read([blob for ids in blobs.values() for blob in ids]))
                moves += [HeadChange(Change(path, next(texts), next(texts)), is_commit) for path in blobs]
        except GitError:
            return []
        return moves

    def _from_disk(self, blobs: Mapping[str, str], changed: Mapping[str, Change], is_commit: bool) -> list[Change]:
        """The blob of a converted file is not its text, so the texts that scans saw are used instead.

        If such a file was edited after git brought it, the two cannot be told apart, and all counts as the edit.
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


def _with_rebases_whole(steps: list[ReflogEntry]) -> list[ReflogEntry]:
    """A finished rebase is one move: the commits that it replayed are neither brought nor newly made."""
    kept, start = steps[:1], None
    for step in steps[1:]:
        if stage := _REBASE_STAGE.match(step.action):
            if stage[1] == "finish" and start is not None:
                del kept[start:]
            start = len(kept) if stage[1] == "start" else None
        kept.append(step)
    return kept
