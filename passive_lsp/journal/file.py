"""The journal on disk: one line of JSON for each turn, in two files. When the newer is full, it replaces the older."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from passive_lsp.system.state_dir import make_private, state_folder, user_state_folder, write_private
from passive_lsp.system.transport import open_to_append

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 * 1024 * 1024
KEPT_DAYS = 30
DAY = 86400  # seconds


class JournalFile:
    """Owns one workspace's journal files."""

    def __init__(self, root: Path) -> None:
        self._newer = state_folder(root) / "journal.jsonl"
        self._older = self._newer.with_name("journal.older.jsonl")
        self._mark = self._newer.with_name("journal.redacted")

    @property
    def is_redacted(self) -> bool:
        """False for a journal that was begun by a release that kept the values of ignored files in it."""
        return self._mark.exists() or not (self._newer.exists() or self._older.exists())

    def append(self, turn: dict[str, Any]) -> None:
        """A single write keeps processes from mixing lines. It starts a new line, in case the last was cut short."""
        line = _line({"version": FORMAT_VERSION, **turn})
        if not self._newer.exists():
            make_private(self._newer.parent)
            remove_expired_everywhere("journal*.jsonl")
            if self.is_redacted:
                write_private(self._mark, b"")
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

    def rewrite(self, redact: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        """Redact each turn. A line that cannot be read is dropped, since nobody can tell what it holds."""
        for file in filter(Path.exists, (self._older, self._newer)):
            status, lines = file.stat(), []
            for line in file.read_bytes().splitlines():
                with suppress(ValueError, TypeError, KeyError):
                    turn = json.loads(line)
                    lines.append(_line(redact(turn) if turn["version"] == FORMAT_VERSION else turn))
            write_private(file, b"".join(lines))
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))  # It expires when it would have.
        write_private(self._mark, b"")


def remove_expired_everywhere(pattern: str) -> None:
    """This covers every workspace's files, since a project that was deleted cannot remove its own."""
    for file in user_state_folder().glob(f"*/{pattern}"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - KEPT_DAYS * DAY:
                file.unlink()


def _line(turn: dict[str, Any]) -> bytes:
    return b"\n" + json.dumps(turn, separators=(",", ":"), default=str).encode()
