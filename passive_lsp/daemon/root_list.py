"""The stored list of one conversation's roots. Every hook loads this module, so it keeps its imports to a minimum.

Invariant: a line is only ever appended, in one write, so overlapping hooks need no lock and lose nothing.
"""

import json
import os
from hashlib import blake2b

from passive_lsp.system.transport import open_to_append, state_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_VERSION = 1


def lists_folder() -> str:
    return os.path.join(state_home(), "passive-lsp", "roots")


def file_stem(name: str) -> str:
    return blake2b(ascii(name).encode(), digest_size=16).hexdigest()


def remove_lists_older_than(moment: float) -> None:
    """A list is as old as its conversation's last hook."""
    try:
        latest: dict[str, float] = {}
        for entry in (entries := list(os.scandir(lists_folder()))):
            name = entry.name.partition(".")[0]
            latest[name] = max(latest.get(name, 0), entry.stat().st_mtime)
        for entry in entries:
            if latest[entry.name.partition(".")[0]] < moment:
                os.unlink(entry)
    except OSError:  # There are none, or another daemon is removing them.
        return


class RootList:
    """Owns what is known of each root of one conversation. Later lines update the facts of earlier ones.

    | Fact | Meaning |
    | --- | --- |
    | `home` | the conversation began or was resumed here |
    | `began` | the time of its first hook |
    | `kept` | it began here, made this repository or has edited it. This is never taken back |
    | `present` | its shell is here, or a command has just named this root |
    | `since` | the time after which a change here may be its own, in nanoseconds |
    | `created` | when the repository was made, as first seen |
    | `recreated` | when a worktree was made again at the same path |
    | `failure` | it was said that this root's daemon gives no answer |

    If the list cannot be stored, a hook still serves the roots that its own payload names.
    """

    def __init__(self, conversation: str) -> None:
        name = file_stem(conversation)
        self._file = os.path.join(lists_folder(), f"{name}.jsonl")
        self.clock_file = os.path.join(lists_folder(), f"{name}.time")
        """Its time is that of the last hook, by the clock that also stamps the project's files."""
        self.roots: dict[str, dict[str, Any]] = {}
        self.home: str | None = None
        self.began = 0
        for line in self._read():
            self._apply(line)

    def has(self, root: str, fact: str) -> "Any":
        return self.roots.get(root, {}).get(fact)

    def update(self, root: str, **facts: object) -> None:
        if news := {name: value for name, value in facts.items() if (self.has(root, name) or None) != (value or None)}:
            self._apply(line := {"version": _VERSION, "root": root, **news})
            append_line(self._file, line)

    def clear(self) -> None:
        self.roots, self.home, self.began = {}, None, 0
        try:
            os.unlink(self._file)
        except OSError:
            return

    def last_hook(self) -> int:
        """Return the time of the last hook, or 0 if there was none."""
        try:
            return os.stat(self.clock_file).st_mtime_ns
        except OSError:
            return 0

    def stamp_hook(self) -> int:
        """Return the present time, or 0 if it cannot be stored."""
        try:
            os.utime(self.clock_file)
        except OSError:
            _append(self.clock_file, b"")
        return self.last_hook()

    def _apply(self, line: "dict[str, Any]") -> None:
        self.roots.setdefault(line["root"], {}).update(line)
        self.began = self.began or line.get("began", 0)
        if line.get("home"):
            if self.home and self.home != line["root"]:
                self.roots[self.home]["home"] = False
            self.home = line["root"]

    def _read(self) -> "list[dict[str, Any]]":
        lines = read_lines(self._file)
        return [line for line in lines if line.get("version") == _VERSION and isinstance(line.get("root"), str)]


def read_lines(file: str) -> "list[dict[str, Any]]":
    try:
        with open(file, "rb") as stored:
            return list(filter(None, map(_parse, stored.read().split(b"\n")[1:])))
    except OSError:
        return []


def append_line(file: str, line: "dict[str, Any]") -> None:
    _append(file, b"\n" + json.dumps(line).encode())  # The break comes first, in case a write was cut off.


def _parse(line: bytes) -> "dict[str, Any]":
    try:
        parsed = json.loads(line)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _append(file: str, data: bytes) -> None:
    folder = os.path.dirname(file)
    try:
        for step in (os.path.dirname(folder), folder):
            os.makedirs(step, mode=0o700, exist_ok=True)
        with open(open_to_append(file), "ab", buffering=0) as output:
            output.write(data)
    except OSError:
        return
