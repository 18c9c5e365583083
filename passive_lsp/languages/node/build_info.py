"""Makes `tsc --build` on a copy as thorough as on a fresh checkout, and still quick.

It calls a project up to date if its own files and its references are older than its `.tsbuildinfo`. So it skips one
that only imports what has changed, such as a package of the workspace to which it has no reference.
"""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from passive_lsp.files.content import MODIFIED, stamp_of
from passive_lsp.files.walker import walk
from passive_lsp.language import BuildRecords
from passive_lsp.languages.node.tsconfig import is_incremental
from passive_lsp.system.links import is_link

_LONG_AGO = 10**9  # nanoseconds. With 0, the compiler would take the file for missing.


class BuildInfo(BuildRecords):
    """Owns the time at which each `.tsbuildinfo` got its content. The compiler also renews it without a check."""

    def __init__(self, folder: Path, workspace: Path) -> None:
        super().__init__(folder, workspace)
        self._written: dict[Path, tuple[bytes, int]] = {}
        self._began, self._has_looked = time.time_ns(), False

    def outdate(self) -> bool:
        modified, has_outdated = cache(self._modified), False
        for file in self._own_files():
            if file.suffix == ".tsbuildinfo":
                has_outdated |= self._outdate_if_stale(file, modified)
            elif (
                not self._has_looked
                and _is_configuration(file.relative_to(self.folder))
                and not is_incremental(file, self.workspace)
            ):
                os.utime(file)  # Nothing says what this project has read.
        self._has_looked = True
        return has_outdated

    def _modified(self, file: str) -> int:
        """A file that is gone, or dated in the future, outdates only the records of earlier checks."""
        stamp = stamp_of(file, follow_links=True)
        return stamp[MODIFIED] if stamp and stamp[MODIFIED] <= time.time_ns() else self._began

    def _own_files(self) -> Iterator[Path]:
        """A link may lead out of the copy."""
        for folder, entries in walk(f"{self.folder}/", [""], lambda level: level):
            named = (entry for name, entry in entries.items() if name.endswith((".tsbuildinfo", ".json")))
            yield from (self.folder / folder / entry.name for entry in named if entry.is_file() and not is_link(entry))

    def _outdate_if_stale(self, record: Path, modified: Callable[[str], int]) -> bool:
        content, stamped = record.read_bytes(), record.stat().st_mtime_ns
        earlier, at = self._written.pop(record, (None, 0))
        if stamped <= _LONG_AGO:
            return False
        written = at if content == earlier else stamped
        if any(modified(os.path.normpath(record.parent / name)) > written for name in _files_read(content)):
            os.utime(record, ns=(_LONG_AGO, _LONG_AGO))  # The check that follows is still an incremental one.
            return True
        self._written[record] = content, written
        return False


def _is_configuration(file: Path) -> bool:
    return fnmatch(file.name, "*[jt]sconfig*.json") and "node_modules" not in file.parts


def _files_read(content: bytes) -> list[str]:
    """Before TypeScript 5.6 the list is under `program`. From 7 on, the compiler's own files have no folder."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        record = json.loads(content)
        return [name for name in record.get("program", record)["fileNames"] if name.startswith(".")]
    return []
