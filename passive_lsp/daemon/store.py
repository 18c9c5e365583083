"""The stored conversations in the user's state folder.

Invariant: a record is replaced atomically, and only after every part that it names is on disk.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from passive_lsp.engine import DamagedRecord
from passive_lsp.files.secrets import Secrets
from passive_lsp.system.sharing import when_free
from passive_lsp.system.state_dir import state_folder, write_private

CHANGE_LOG = "change log"
"""The name of the one record that is no conversation's. Theirs begin with a host and a colon."""
KEPT_DAYS = 30
KEPT_CONVERSATIONS = 500
_PARTS_BETWEEN_CLEANUPS = 500
_USUAL_PART_BYTES = 64 * 2**10  # A larger part counts as several.
_PART_NAME = re.compile(r"[0-9a-f]{32}\.(?:txt|json)")

_T = TypeVar("_T")


class BlobWriter:
    """Names one record's large values by their hashes, and owns the bytes of those that may not be on disk yet.

    It reuses the names from the *previous* record's writer, since few values are new.
    """

    def __init__(self, secrets: Secrets, previous: "BlobWriter | None" = None) -> None:
        self.secrets = secrets
        self._earlier = previous._names if previous else {}
        self._names: dict[int, tuple[object, str]] = {}
        self.new: dict[str, bytes] = {}

    def text(self, text: str | None) -> str | None:
        return None if text is None else self._name(text, "txt", text.encode)

    def part(self, value: _T, encode: Callable[[_T], object]) -> str:
        return self._name(value, "json", lambda: json.dumps(encode(value)).encode())

    def _name(self, value: object, suffix: str, content: Callable[[], bytes]) -> str:
        if (known := self._names.get(id(value)) or self._earlier.get(id(value))) is None:
            data = content()
            known = value, f"{_digest(data)}.{suffix}"  # Holding the value keeps its id from being reused.
            self.new[known[1]] = data
        self._names[id(value)] = known
        return known[1]


class ConversationStore:
    """Owns one workspace's records and their parts on disk. Its methods block, and calls must not overlap."""

    def __init__(self, root: Path) -> None:
        self._records = state_folder(root) / "conversations"
        self._parts = state_folder(root) / "parts"
        self._written = 0

    def save(self, name: str, record: bytes, writer: BlobWriter) -> None:
        for part, data in writer.new.items():
            if not (self._parts / part).exists():
                write_private(self._parts / part, data)
                self._written += 1 + len(data) // _USUAL_PART_BYTES
        writer.new.clear()
        write_private(self._file(name), record)
        if self._written > _PARTS_BETWEEN_CLEANUPS:
            self.tidy()

    def replace(self, name: str, record: bytes, writer: BlobWriter) -> None:
        """Like `save`, but the record expires when it would have."""
        status = self._file(name).stat()
        self._written = 0
        self.save(name, record, writer)
        os.utime(self._file(name), ns=(status.st_atime_ns, status.st_mtime_ns))

    def older_than(self, version: int) -> Iterator[tuple[str, Any]]:
        """The conversations whose records are of an earlier format, each with its name."""
        for file in self._records.glob("*.json"):
            with suppress(OSError, ValueError, RecursionError, LookupError, TypeError):
                if not (data := file.read_bytes()).startswith(b'{"version": %d,' % version):
                    record = json.loads(data)
                    if record["version"] < version and self._file(record["name"]) == file:
                        yield record["name"], record

    def load(self, name: str) -> Any:
        """Returns None if there is no such conversation. Raises `DamagedRecord`."""
        try:
            return json.loads(self._file(name).read_bytes()) if self._file(name).exists() else None
        except (OSError, ValueError, RecursionError) as error:
            raise DamagedRecord(str(error)) from error

    def text(self, name: str | None) -> str | None:
        return None if name is None else self._read(name).decode()

    def part(self, name: str) -> Any:
        return json.loads(self._read(name))

    def set_aside(self, name: str) -> Path:
        """Moves a damaged record out of the way. Damaged parts go too, or the next record would name them."""
        for part in self._parts.glob("*.*"):
            with suppress(OSError):
                if _digest(part.read_bytes()) != part.stem:
                    part.unlink()
        aside = self._file(name).with_suffix(".damaged")
        with suppress(OSError):
            when_free(self._file(name).replace, aside)
        return aside

    def count(self) -> int:
        return len(set(self._records.glob("*.json")) - {self._file(CHANGE_LOG)})

    def tidy(self) -> None:
        """Remove expired conversations, and then the parts that no record names."""
        self._written = 0
        with suppress(OSError):
            newest_first = sorted(self._records.iterdir(), key=lambda file: -file.stat().st_mtime)
            for rank, file in enumerate(newest_first):
                if rank >= KEPT_CONVERSATIONS or file.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                    file.unlink()
            named: set[str] = set()
            unread = list(self._records.glob("*.json"))
            while unread:
                with suppress(FileNotFoundError):
                    found = set(_PART_NAME.findall(unread.pop().read_text(errors="replace"))) - named
                    named |= found
                    unread += [self._parts / part for part in found if part.endswith(".json")]
            for part in self._parts.iterdir():
                if part.name not in named:
                    part.unlink()

    def _file(self, name: str) -> Path:
        return self._records / f"{_digest(ascii(name).encode())}.json"

    def _read(self, name: str) -> bytes:
        if not _PART_NAME.fullmatch(name) or _digest(data := (self._parts / name).read_bytes()) != Path(name).stem:
            raise ValueError(f"its part {name} is damaged")
        return data


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
