"""Follows the files that are open in an editor: their hashes, and the texts that a scan does not keep.

Invariant: what it says of a file describes the same version as the last accepted scan.
"""

import time
from collections.abc import Callable, Collection, Mapping
from hashlib import sha256

from attrs import field, frozen

from passive_lsp.core.edits import Change
from passive_lsp.files.content import SIZE, Stamp, decode_or_none, is_racy, stamp_of
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.files.scanner import PendingScan, Scanner

_MOST_KEPT_BYTES = 1024 * 1024


@frozen
class OpenFile:
    """One version of a file. It has no hash or text if it is missing, ignored or too large."""

    stamp: Stamp | None = None
    is_listed: bool = False
    is_racy: bool = False
    sha256: str | None = None
    text: str | None = field(default=None, repr=False)


class OpenFiles:
    """Owns the last version that was read of each open file. `read` may run on a worker, while nothing scans."""

    def __init__(self, scanner: Scanner, wants_text: Callable[[str], bool]) -> None:
        self._scanner, self._wants_text = scanner, wants_text
        self._files: dict[str, OpenFile] = {}

    def get(self, path: str) -> OpenFile:
        file = self._files.get(path)
        return file if file and file.stamp == self._scanner.stamp(path) else OpenFile()

    def is_listed(self, path: str) -> bool:
        return path in self._files and self._files[path].is_listed

    def outdated(self, paths: Collection[str], scan: PendingScan) -> dict[str, Stamp | None]:
        """Those of *paths* that must be read, each with the stamp that the scan found."""
        has_new_rules = bool(paths) and any(path.endswith(".gitignore") for path in scan.stamps)
        stamps = {path: scan.stamps.get(path, self._scanner.stamp(path)) for path in paths}
        return {
            path: stamp
            for path, stamp in stamps.items()
            if has_new_rules or not (file := self._files.get(path)) or file.stamp != stamp or file.is_racy
        }

    def read(self, stamps: Mapping[str, Stamp | None]) -> dict[str, OpenFile]:
        """A file that has changed again since the scan is left for the next."""
        listed = self._scanner.not_ignored([path for path, stamp in stamps.items() if stamp])
        found = {}
        for path, stamp in stamps.items():
            if not stamp or path not in listed or stamp[SIZE] > _MOST_KEPT_BYTES:
                found[path] = OpenFile(stamp, path in listed)
                continue
            began, file = time.time_ns(), self._scanner.root / path
            try:
                data = file.read_bytes()
            except OSError:
                found[path] = OpenFile(stamp, is_listed=True)
                continue
            if stamp_of(file) == stamp:
                digest, text = sha256(data).hexdigest(), decode_or_none(data, path)
                found[path] = OpenFile(stamp, True, is_racy(stamp, began), digest, text)
        return found

    def accept(self, paths: Collection[str], read: Mapping[str, OpenFile], scan: ScanResult) -> dict[str, Change]:
        """Follow *paths* from now on. Returns the changes to them that the scan has passed over."""
        earlier, known = self._files, {**self._files, **read}
        self._files = {path: known[path] for path in paths if path in known}
        if scan.has_brought_changes:
            return {}  # Git may have brought them, and is asked only about the files that a scan reads.
        changes = {}
        for path, now in read.items():
            then, event = earlier.get(path), scan.events.get(path)
            if self._wants_text(path) or (now.stamp and now.text is None) or not (then or event):
                continue
            if then and then.text is not None:
                changes[path] = Change(path, then.text, now.text)
            elif event is FileEvent.CREATED:
                changes[path] = Change(path, None, now.text)
            elif event is FileEvent.CHANGED:
                changes[path] = Change(path, "", now.text, known=False)
        return {path: change for path, change in changes.items() if change.before != change.after}
