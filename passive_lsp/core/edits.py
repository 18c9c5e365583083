"""What one conversation has done to the files.

Invariant: undoing these changes gives the files as they would be had the conversation never happened.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha256

from attrs import define, evolve, field, frozen

from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.diff import merge, surviving_lines
from passive_lsp.core.matching import gist

_RENAME_SHARE = 0.5  # This is git's default similarity threshold for renames.


@frozen
class Change:
    """A file's text at two times. None means that there was no file, or none that could be read as text."""

    path: str
    before: str | None = field(repr=False)
    after: str | None = field(repr=False)
    known: bool = True
    """False if there may have been a file whose text was never seen. `before` is then empty."""

    @cached_property
    def _moved(self) -> dict[int, int]:
        return dict(surviving_lines(self.before, self.after)) if self.before and self.after else {}

    @cached_property
    def kept_lines(self) -> frozenset[int]:
        """The lines of the new text that were there before."""
        return frozenset(self._moved.values())

    @cached_property
    def lines_still_there(self) -> frozenset[int]:
        """The same lines, by their numbers in the earlier text."""
        return frozenset(self._moved)

    @cached_property
    def removed_code(self) -> frozenset[str]:
        """The removed lines, each normalized by `gist`."""
        lines = enumerate(split_lines(self.before or ""), 1)
        return frozenset(gist(line) for number, line in lines if number not in self._moved) - {""}


class _DeletedLines:
    """An index from the lines of deleted files to those files, so that a lookup needs no pass over all changes."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self.by_file = {change.path: change.removed_code for change in changes if change.after is None}
        self.rank = {path: rank for rank, path in enumerate(self.by_file)}
        self.by_line: defaultdict[str, list[str]] = defaultdict(list)
        for path, lines in self.by_file.items():
            for line in lines:
                self.by_line[line].append(path)


@define
class Edits:
    """The net change that one conversation made to each file, with the commits and renames seen among them."""

    changes: dict[str, Change] = field(factory=dict)
    committed: dict[str, str | None] = field(factory=dict)
    """Maps the fingerprint of each text that the conversation committed to the file's text without its edits."""
    renames: dict[str, str] = field(factory=dict)
    origins: set[str] = field(factory=set)
    """The author, date and subject of each of its commits."""
    other_sides: dict[str, str] = field(factory=dict)
    """After a conflict a file has two earlier texts. `before` has the incoming side, and this the one that was here."""

    revision: int = field(default=0, init=False, eq=False, repr=False)
    """Grows with every change, for those who keep an index of the changes."""
    _deleted: _DeletedLines | None = field(default=None, init=False, eq=False, repr=False)

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes.values())

    def __contains__(self, path: str) -> bool:
        return path in self.changes

    def get(self, path: str) -> Change | None:
        return self.changes.get(path)

    def pop(self, path: str) -> Change | None:
        self._count_change()
        return self.changes.pop(path, None)

    def record(self, change: Change) -> None:
        earlier = self.changes.get(change.path)
        self._keep(evolve(earlier, after=change.after) if earlier else change)

    def replace(self, change: Change) -> None:
        self._keep(change)

    def remember_commit(self, commit: Change, scanned: Change | None = None) -> None:
        """Remember a committed text, so that it still counts as the conversation's edit if git later restores it.

        *scanned* is the file's recorded change in the same scan. A switch after the commit may have undone the edit.
        """
        if own := self.changes.get(commit.path):
            self.committed[_fingerprint(commit)] = own.before
        elif scanned:
            self.committed[_fingerprint(commit)] = scanned.after

    def remember_origin(self, origin: str) -> None:
        self.origins.add(origin)

    def remember_unseen_commit(self, commit: Change) -> None:
        """Remember a text that was written, committed and left behind between two scans."""
        parent = _fingerprint(evolve(commit, after=commit.before))
        self.committed[_fingerprint(commit)] = self.committed.get(parent, commit.before)

    def adopt(self, foreign: Change, on_disk: str | None) -> None:
        """Attribute a recorded change to somebody else, by merging it into the file's `before` text."""
        own = self.changes.get(foreign.path)
        before = own.before if own else on_disk
        if (fingerprint := _fingerprint(foreign)) in self.committed:
            before = self.committed[fingerprint]
        elif foreign.before is None or foreign.after is None or before is None:
            before = foreign.after and _with_line_ends_of(on_disk, foreign.after)
        else:
            base, theirs = _with_line_ends_of(before, foreign.before), _with_line_ends_of(on_disk, foreign.after)
            before = merge(base, before, theirs)
            if before != theirs:  # The incoming text includes the conversation's edits, as after a rebase.
                self.committed[fingerprint] = before
        self._keep(Change(foreign.path, before, on_disk))

    def settle_coinciding(self, brought: Change, *, is_own: bool) -> Change | None:
        """Git has brought a commit with a text that this conversation committed too, so the file stayed as it was.

        Returns how the file's earlier text has changed, if it has.
        """
        if (fingerprint := _fingerprint(brought)) not in self.committed:
            return None
        own = self.changes.get(brought.path) or Change(brought.path, brought.after, brought.after)
        before = (
            self.committed[fingerprint] if is_own else brought.after and _with_line_ends_of(own.after, brought.after)
        )
        if before == own.before or (is_own and own.before != brought.after):
            return None
        self._keep(evolve(own, before=before))
        return Change(brought.path, own.before, before)

    def adopt_patch(self, patch: Change, on_disk: str | None) -> None:
        """Adopt another branch's change, which git has applied here, less what this conversation committed there."""
        own = self.changes.get(patch.path)
        before = own.before if own else on_disk
        base, theirs = (
            self.committed.get(_fingerprint(evolve(patch, after=text)), text) for text in (patch.before, patch.after)
        )
        if theirs is None:
            before = before if on_disk is not None else None  # Git keeps a file that only one side has deleted.
        elif base is None or before is None:
            before = _with_line_ends_of(on_disk, theirs)
        else:
            base, ours = _with_line_ends_of(before, base), before
            before = merge(base, ours, _with_line_ends_of(ours, theirs))
            if before != merge(base, _with_line_ends_of(ours, theirs), ours):
                self.other_sides[patch.path] = ours
        self._keep(Change(patch.path, before, on_disk))

    def renamed_from(self, path: str) -> str | None:
        """Return the deleted file most of whose lines are in this new file. The match is kept through later edits."""
        created = self.changes.get(path)
        if created is None or created.before is not None:
            return None
        self._deleted = deleted = self._deleted or _DeletedLines(self)
        if self.renames.get(path) in deleted.by_file:
            return self.renames[path]
        code = set(map(gist, split_lines(created.after or ""))) if deleted.by_file else set()
        shared = Counter(other for line in code for other in deleted.by_line.get(line, ()))
        shares = {
            other: shared[other] / len(deleted.by_file[other]) for other in sorted(shared, key=deleted.rank.__getitem__)
        }
        if max(shares.values(), default=0) < _RENAME_SHARE:
            return None
        self.renames[path] = max(shares, key=shares.__getitem__)
        return self.renames[path]

    def removed(self, pattern: str) -> bool:
        """Whether some file now has fewer matches of this regular expression."""
        find = re.compile(pattern, re.MULTILINE).findall
        return any(len(find(change.before)) > len(find(change.after or "")) for change in self if change.before)

    def wrote(self, path: str, line: int) -> bool:
        change = self.changes.get(path)
        return change is not None and line not in change.kept_lines

    def _count_change(self) -> None:
        self.revision += 1
        self._deleted = None

    def _keep(self, change: Change) -> None:
        self._count_change()
        if change.known and change.before == change.after:
            self.changes.pop(change.path, None)
        else:
            self.changes[change.path] = change


def without_texts(path: str) -> Change:
    """The file has changed, and nothing more is known."""
    return Change(path, "", "", known=False)


def has_no_texts(change: Change) -> bool:
    return not change.known and change.after == ""


def merged_into(text: str | None, change: Change) -> str | None:
    """Apply a change to another version of its file. In a conflict, the change wins."""
    if change.before == change.after:
        return text
    if text is None or change.before is None or change.after is None or not change.known:
        # A change to a file that only the conversation has created leaves it the conversation's.
        return None if text is None and change.before is not None and change.known else change.after
    return merge(change.before, text, change.after)


def _with_line_ends_of(checked_out: str | None, text: str) -> str:
    """Convert *text* to CRLF if the checked-out file uses that, since git may store such a file with LF."""
    is_converted = checked_out and 0 < checked_out.count("\r\n") == checked_out.count("\n") and "\r" not in text
    return text.replace("\n", "\r\n") if is_converted else text


def _fingerprint(change: Change) -> str:
    return sha256(repr((change.path, change.after)).encode()).hexdigest()
