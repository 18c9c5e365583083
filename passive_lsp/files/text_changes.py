"""Compares earlier texts with the disk.

Invariant: a changed file that a checker can use always yields a `Change`. If its text is not kept, that has no texts.
"""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from pathlib import Path

from attrs import evolve, frozen

from passive_lsp.core.edits import Change, without_texts
from passive_lsp.core.edits import has_no_texts as has_no_texts
from passive_lsp.files.content import MISNAMED, text_or_none
from passive_lsp.files.git.head_changes import HeadChange
from passive_lsp.files.text_budget import Reading, file_type


@frozen(kw_only=True)
class TextComparison:
    """One comparison. It has no state of its own."""

    root: Path
    earlier: Mapping[str, str]
    existed: Container[str]
    """The files that were there, or may have been. The past of those without an earlier text is unknown."""
    reading: Reading
    is_git_at_work: bool
    """What git has brought can be told only with whole texts, so they are then read whatever the budget."""

    def changes(self, paths: Iterable[str], *, in_any_case: Container[str] = ()) -> dict[str, Change]:
        found = {c.path: c for c in map(self._change, sorted(paths)) if _differs(c) or c.path in in_any_case}
        # A file that appears as one with an unknown past goes may be that file, with its old problems.
        gone = {file_type(path) for path, change in found.items() if change.after is None and not change.known}
        moved = (c for c in found.values() if c.before is None and file_type(c.path) in gone)
        return found | {change.path: evolve(change, before="", known=False) for change in moved}

    def within_budget(self, changes: Mapping[str, Change], head_changes: Iterable[HeadChange]) -> dict[str, Change]:
        """Drop the texts that are not kept. What git brought keeps them, since it stays in no conversation's edits."""
        brought = {one.change.path for one in head_changes if not one.is_commit}
        return {change.path: change for change in self._limited(changes.values(), brought)}

    def is_left_unread(self, path: str) -> bool:
        reading = self.reading
        return path in reading.unused or path in reading.past_budget or reading.unreadable.get(path) == MISNAMED

    def _limited(self, changes: Iterable[Change], brought: Collection[str]) -> Iterator[Change]:
        for change in changes:
            if change.path in brought or not self.is_left_unread(change.path):
                yield change
            elif change.path not in self.reading.unused or change.path in self.earlier:
                yield without_texts(change.path)

    def _change(self, path: str) -> Change:
        text = self.reading.texts.get(path)
        if self.is_left_unread(path):
            if not (self.is_git_at_work or path in self.earlier):
                return without_texts(path)
            text = text_or_none(self.root / path)
        known = path in self.earlier or path not in self.existed
        return Change(path, self.earlier.get(path) if known else "", text, known)


def _differs(change: Change) -> bool:
    return change.before != change.after or not change.known
