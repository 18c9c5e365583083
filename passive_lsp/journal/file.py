"""The journal on disk: one line of JSON for each turn, in two files. When the newer is full, it replaces the older."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from passive_lsp.system.state_dir import make_private, state_folder
from passive_lsp.system.transport import open_to_append

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 * 1024 * 1024
_KEPT_SECONDS = 30 * 24 * 3600


class JournalFile:
    """Owns one workspace's journal files."""

    def __init__(self, root: Path) -> None:
        self._newer = state_folder(root) / "journal.jsonl"
        self._older = self._newer.with_name("journal.older.jsonl")

    def append(self, turn: dict[str, Any]) -> None:
        """A single write keeps processes from mixing lines. It starts a new line, in case the last was cut short."""
        line = b"\n" + json.dumps({"version": FORMAT_VERSION, **turn}, separators=(",", ":"), default=str).encode()
        if not self._newer.exists():
            make_private(self._newer.parent)
            self._remove_expired()
        with os.fdopen(open_to_append(self._newer), "wb", buffering=0) as file:
            file.write(line)
            is_full = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
        if is_full:
            with suppress(PermissionError):  # On Windows a reader may have either open. The next turn tries again.
                self._newer.replace(self._older)

    def read(self) -> tuple[list[dict[str, Any]], int]:
        """The turns, oldest first, and how many lines could not be read."""
        lines: list[bytes] = []
        for file in (self._older, self._newer):
            with suppress(FileNotFoundError):
                lines += filter(None, file.read_bytes().splitlines())
        turns = []
        for line in lines:
            with suppress(ValueError, TypeError, KeyError):
                if (turn := json.loads(line))["version"] == FORMAT_VERSION:
                    turns.append(turn)
        return turns, len(lines) - len(turns)

    def _remove_expired(self) -> None:
        """This covers every workspace's journal, since a project that was deleted cannot remove its own."""
        for file in self._newer.parents[1].glob("*/journal*.jsonl"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()
