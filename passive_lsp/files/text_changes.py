"""Compares earlier texts with the disk.

Invariant: a changed file that a checker can use always yields a `Change`. If its text is not kept, that has no texts.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from pathlib import Path

from attrs import evolve, frozen

from passive_lsp.core.edits import Change, without_texts
from passive_lsp.core.edits import has_no_texts as has_no_texts
from passive_lsp.files.content import MISNAMED, SIZE, Stamp, text_or_none
from passive_lsp.files.git.head_changes import HeadChange
from passive_lsp.files.inputs import InputChanges, Inputs
from passive_lsp.files.listing import folders_of
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.files.text_budget import Reading, file_type

MAX_INPUT_CHANGES, _MOST_BULK_CHANGES, _MOST_CHANGED_CHARACTERS = 500, 20, 8 * 2**20  # in one scan
_MOST_BULK_BYTES = 64 * 2**10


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


def compare_inputs(
    inputs: Inputs, found: InputChanges, known: Mapping[str, Stamp], earlier: Callable[[str], object], room: int
) -> tuple[ScanResult, dict[str, str | None]]:
    """Returns what has changed, and the texts to keep. Past the limits, a changed input gets only an event.

    *room* is how much may be read of the files that are followed from now on, though nobody has changed them.
    """

    def read(path: str, stamp: Stamp) -> str | None:
        is_unwanted = not inputs.wants_text(path) or (stamp[SIZE] > _MOST_BULK_BYTES and inputs.is_bulk(path))
        return None if is_unwanted else text_or_none(inputs.prefix + path)

    events, changes = {}, dict[str, Change]()
    texts: dict[str, str | None] = {path: None for path, stamp in found.stamps.items() if not stamp}
    bulk, left = _MOST_BULK_CHANGES, _MOST_CHANGED_CHARACTERS
    for path in sorted(found.suspects, key=inputs.rank):
        then, now, is_bulk = known.get(path), found.suspects[path], inputs.is_bulk(path)
        before = held if then and isinstance(held := earlier(path), str) else None
        may_change = len(changes) < MAX_INPUT_CHANGES and left > 0 and (bulk > 0 or not is_bulk)
        texts[path] = after = read(path, now) if now and (may_change or before is not None) else None
        if then and now and (then == now if before is None else before == after):
            continue
        events[path] = FileEvent.between(bool(then), bool(now))
        is_known = before is not None or not then
        is_text = after is not None if now else before is not None or not is_bulk
        if may_change and is_text:
            changes[path] = Change(path, before if is_known else "", after, is_known)
            bulk -= is_bulk
            left -= len(before or "") + len(after or "")
    for path in sorted((path for path in found.stamps if path not in texts), key=inputs.is_bulk):
        texts[path] = text = read(path, stamp) if (stamp := found.stamps[path]) and stamp[SIZE] <= room else None
        room -= len(text or "")
    folders = {folder: found.folders[folder] for folder in folders_of(events) & found.folders.keys()}
    return ScanResult(events, folders, changes, unlisted=frozenset(events)), texts


def _differs(change: Change) -> bool:
    return change.before != change.after or not change.known
