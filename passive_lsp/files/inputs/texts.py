"""Turns the stamps of unlisted inputs into changes, keeping copies of their texts within a budget."""

from collections.abc import Iterable, Mapping

from passive_lsp.core.edits import Change
from passive_lsp.files.content import SIZE, Stamp, text_or_none
from passive_lsp.files.inputs.tree import TreeWalker
from passive_lsp.files.scan_result import FileEvent, ScanResult

MAX_COPIED_CHARACTERS = 16 * 2**20
MAX_CHANGES, MAX_BULK_CHANGES, MAX_CHANGED_CHARACTERS = 500, 20, 8 * 2**20  # in one scan
MAX_BULK_BYTES = 64 * 2**10


class InputTexts:
    """Owns the copies."""

    def __init__(self, walker: TreeWalker) -> None:
        self._walker = walker
        self._texts: dict[str, str] = {}
        self._room = MAX_COPIED_CHARACTERS

    def get(self, path: str) -> str | None:
        return self._texts.get(path)

    def copy(self, files: Mapping[str, Stamp]) -> None:
        """These files are followed from now on, though nobody has changed them."""
        for path in sorted(files, key=self._walker.is_bulk):
            if files[path][SIZE] <= self._room:
                self._keep(path, self._read(path, files[path]))

    def forget(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._keep(path, None)

    def compare(self, stamps: Mapping[str, tuple[Stamp | None, Stamp | None]]) -> ScanResult:
        """*stamps* holds each suspect's earlier and present stamp. Past the limits, a file gets only an event."""
        events, changes, is_bulk = {}, dict[str, Change](), self._walker.is_bulk
        bulk, room = MAX_BULK_CHANGES, MAX_CHANGED_CHARACTERS
        for path in sorted(stamps, key=lambda path: (is_bulk(path), path.count("/"), "/index." not in path, path)):
            (then, now), before = stamps[path], self._texts.get(path)
            may_change = len(changes) < MAX_CHANGES and room > 0 and (bulk > 0 or not is_bulk(path))
            after = self._read(path, now) if now and (may_change or before is not None) else None
            self._keep(path, after)
            if then and now and (then == now if before is None else before == after):
                continue
            events[path] = FileEvent.between(bool(then), bool(now))
            known = before is not None or not then
            is_text = after is not None if now else before is not None or not is_bulk(path)
            if may_change and is_text:
                changes[path] = Change(path, before if known else "", after, known)
                bulk -= is_bulk(path)
                room -= len(before or "") + len(after or "")
        return ScanResult(events, changes=changes, unlisted=frozenset(events))

    def _read(self, path: str, stamp: Stamp) -> str | None:
        if not self._walker.wants_text(path) or (stamp[SIZE] > MAX_BULK_BYTES and self._walker.is_bulk(path)):
            return None
        return text_or_none(self._walker.prefix + path)

    def _keep(self, path: str, text: str | None) -> None:
        self._room += len(self._texts.pop(path, ""))
        if text is not None and len(text) <= self._room:
            self._texts[path] = text
            self._room -= len(text)
