"""Works out what happened to one repository's files between two marks: what git brought, and what was committed."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from attrs import evolve, frozen

from passive_lsp.core.diff import merge
from passive_lsp.core.edits import Change
from passive_lsp.files.content import decode_or_none, text_or_none
from passive_lsp.files.git.history import History, ReflogEntry
from passive_lsp.files.git.position import Mark
from passive_lsp.files.git.repository import GitError, Repository

# These actions make a commit here. All others (switch, pull, reset, merge) check out what was committed before.
_COMMITS = re.compile(
    r"commit|revert|cherry-pick(?!: fast-forward)|am:|[^:]*\((pick|continue|reword|edit|squash|fixup)\):"
)
_COPIES = re.compile(r"cherry-pick|[^:]*\((cherry-pick|pick|continue|reword|edit)\):")
_CONCLUDES = re.compile(r"commit|[^:]*\(continue\):")
_REBASE_STAGE = re.compile(r"[^:]*\((start|finish)\):")


@frozen
class HeadChange:
    """One file's change by git. `is_commit` says that it was committed here."""

    change: Change
    is_commit: bool
    is_patch: bool = False
    """The two texts are another branch's, and git has applied their difference to this branch's file."""
    is_unseen: bool = False
    """The text was committed here, but no scan saw it, since git has taken the file back to its last scanned text."""
    origin: str = ""
    """The commit's author, date and subject, if it was made here or coincides with one that was."""
    coincides_with: Literal["", "own", "other"] = ""
    """The file stayed as it was, because a commit that git brought makes the same change as one that was made here.

    This says whether the brought one is that very commit or a copy of it, or another.
    """


@frozen
class HeadChangeFinder:
    """Finds the `HeadChange`s of one repository for one scan. It has no state of its own."""

    prefix: str
    repository: Repository
    history: History
    reflog: Sequence[ReflogEntry]
    changed: Mapping[str, Change]
    """What the scan found, by the paths inside this repository."""
    wants_text: Callable[[str], bool]

    def between(self, earlier: Mark | None, now: Mark, unseen: Sequence[ReflogEntry]) -> list[HeadChange]:
        """A repository without an *earlier* mark is a submodule that has just been checked out."""
        steps = list(self._steps(earlier, now, unseen)) if earlier else []
        if not earlier or self.history.has_been_sparse():
            steps += [partial(self._appeared, now.commit), self._left_out]
        found: list[HeadChange] = []
        for step in steps:
            with suppress(GitError):  # Git may have pruned this step's commit, which leaves the other steps good.
                found += step()
        return [evolve(one, change=evolve(one.change, path=self.prefix + one.change.path)) for one in found]

    def _steps(
        self, earlier: Mark, now: Mark, unseen: Sequence[ReflogEntry]
    ) -> Iterator[Callable[[], list[HeadChange]]]:
        at, incoming = earlier.commit, earlier.incoming
        entries = _collapse_rebases(unseen)
        if now.commit and now.commit != (entries[-1].commit if entries else at):  # The reflog is off, or was emptied.
            is_own = earlier.branch in ("", now.branch) and self.history.is_on_one_branch(now.commit)
            entries.append(ReflogEntry(now.commit, "commit" if is_own else "checkout"))
        for entry in entries:
            if incoming and not _CONCLUDES.match(entry.action):
                yield partial(self._taken_back, at, *incoming)
                incoming = None
            is_commit = bool(_COMMITS.match(entry.action))
            if is_commit and not incoming and (applied := self._applied_by(entry)):
                yield partial(self._patched, *applied)
            if entry.commit != at and (at or not is_commit):
                is_left = is_commit and entry.commit != now.commit
                yield (
                    partial(self._left, at, entry.commit)
                    if is_left
                    else partial(self._moved, at, entry.commit, is_commit)
                )
                if at and not is_commit:
                    yield partial(self._coinciding, at, entry.commit)
            at, incoming = entry.commit, None
        if incoming != now.incoming:
            if incoming:
                yield partial(self._taken_back, at, *incoming)
            if now.incoming:
                yield partial(self._patched, *now.incoming)

    def _applied_by(self, entry: ReflogEntry) -> tuple[str, str] | None:
        if entry.action.startswith("commit (merge)"):
            return self.history.merged_by(entry.commit)
        return self.history.picked_by(entry.commit) if _COPIES.match(entry.action) else None

    def _moved(self, old: str, new: str, is_commit: bool) -> list[HeadChange]:
        blobs = {
            path: ids
            for path, ids in self._difference(old, new).items()
            if (is_commit or path in self.changed) and self.wants_text(self.prefix + path)
        }
        origin = self.history.origin_of(new) if is_commit and blobs else ""
        return [HeadChange(change, is_commit, origin=origin) for change in self._changes(blobs, is_commit)]

    def _coinciding(self, old: str, new: str) -> list[HeadChange]:
        brought = {one.path: one for one in reversed(self.history.versions_between(old, new))}
        same = brought.keys() - self._difference(old, new).keys() if brought else ()
        if not (wanted := [brought[path] for path in same if self.wants_text(self.prefix + path)]):
            return []
        made_here = self.history.versions_in([e.commit for e in reversed(self.reflog) if _COMMITS.match(e.action)])
        latest = {(one.path, one.blobs[1]): one.origin for one in reversed(made_here)}
        origins = {one.path: latest[key] for one in wanted if (key := (one.path, one.blobs[1])) in latest}
        found = []
        for change in self._changes({path: brought[path].blobs for path in origins}, False):
            origin = brought[change.path].origin
            is_same = origin == origins[change.path]
            found.append(HeadChange(change, False, origin=origin, coincides_with="own" if is_same else "other"))
        return found

    def _left(self, old: str, new: str) -> list[HeadChange]:
        """The changes of a commit from which HEAD has already moved on."""

        def is_unseen(change: Change) -> bool:
            return (
                change.path not in self.changed and text_or_none(self.repository.folder / change.path) != change.after
            )

        return [evolve(one, is_unseen=is_unseen(one.change)) for one in self._moved(old, new, True)]

    def _patched(self, base: str, theirs: str) -> list[HeadChange]:
        return [evolve(one, is_patch=True) for one in self._moved(base, theirs, False)]

    def _taken_back(self, head: str, base: str, theirs: str) -> list[HeadChange]:
        """An abort takes each file from its patched text back to that of *head*."""
        patches = [one.change for one in self._moved(base, theirs, False)]
        own = self._from_commit(head, [patch.path for patch in patches])
        found = []
        for patch in patches:
            ours, patched = own.get(patch.path), patch.after
            if patch.before is not None and ours is not None and patched is not None:
                patched = merge(patch.before, ours, patched)
            found.append(HeadChange(Change(patch.path, patched, ours), False))
        return found

    def _appeared(self, head: str) -> list[HeadChange]:
        texts = self._from_commit(head, [path for path, change in self.changed.items() if change.before is None])
        return [HeadChange(Change(path, None, text), False) for path, text in texts.items()]

    def _left_out(self) -> list[HeadChange]:
        gone = {path for path, change in self.changed.items() if change.after is None}
        return [HeadChange(self.changed[path], False) for path in sorted(gone and gone & self.history.left_out())]

    def _from_commit(self, commit: str, paths: Sequence[str]) -> dict[str, str | None]:
        held = self.repository.blobs_of(commit) if paths and commit else {}
        blobs = {path: ("0" * len(held[path]), held[path]) for path in paths if path in held}
        return {change.path: change.after for change in self._changes(blobs, False)}

    def _difference(self, old: str, new: str) -> dict[str, tuple[str, str]]:
        return self.repository.difference(old or self.history.empty_tree(), new)

    def _changes(self, blobs: dict[str, tuple[str, str]], is_commit: bool) -> list[Change]:
        converted = {path: blobs.pop(path)[1] for path in self.repository.converted(blobs)}
        contents = self.repository.read([blob for ids in blobs.values() for blob in ids])
        texts = map(decode_or_none, contents, (path for path, ids in blobs.items() for _ in ids))
        return self._from_disk(converted, is_commit) + [Change(path, next(texts), next(texts)) for path in blobs]

    def _from_disk(self, blobs: Mapping[str, str], is_commit: bool) -> list[Change]:
        """Build the changes of converted files from the texts that scans saw, because their blobs are not their text.

        If such a file was edited after git checked it out, the two changes cannot be told apart, and both count as the
        edit.
        """
        untouched, changes = self.repository.untouched(blobs), []
        for path, blob in blobs.items():
            seen = self.changed.get(path)
            text = seen.after if seen else text_or_none(self.repository.folder / path)
            before = seen.before if seen else text
            is_deleted = text is None and not blob.strip("0")
            if is_deleted or untouched.get(path) == blob:
                changes.append(Change(path, before, text))
            elif is_commit:  # The file has changed since, so the last scan most likely saw what was committed.
                changes.append(Change(path, before, before))
        return changes


def _collapse_rebases(steps: Sequence[ReflogEntry]) -> list[ReflogEntry]:
    """Collapse each finished rebase into one step, so that its replayed commits count as neither incoming nor new."""
    kept: list[ReflogEntry] = []
    start = None
    for step in steps:
        if stage := _REBASE_STAGE.match(step.action):
            if stage[1] == "finish" and start is not None:
                del kept[start:]
            start = len(kept) if stage[1] == "start" else None
        kept.append(step)
    return kept
