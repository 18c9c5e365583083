"""The language of a file without a suffix from its `#!` line."""

import os
import re
import stat
import time
from collections.abc import Iterable
from pathlib import Path

from passive_lsp.language import Languages
from passive_lsp.system.file_times import changed_at

_SHEBANG = re.compile(
    r"""\#! \s* (?: \S*/env \s+ (?: -[uC]\s+\S+\s+ | -i?S\s* | --split-string= | -\S*\s+ | \w+=\S*\s+ )* )?
    (?:\S*/)? (?P<program>\S+)""",
    re.VERBOSE,
)
_LONGEST_LINE = 256  # Linux reads no more of it.
_MOST_READ = 2000  # files


class Scripts:
    """Owns the suffix that each of a workspace's scripts stands for. The scanning thread may use it too."""

    def __init__(self, workspace: Path, languages: Languages) -> None:
        self._workspace = workspace
        self._interpreters = [pair for profile in languages for pair in profile.interpreters.items()]
        self._began = time.time_ns()
        self._suffixes: dict[str, str] = {}
        self._followed: set[str] = set()
        self._changed: set[str] = set()

    def suffix_of(self, path: str) -> str:
        """For example `.py`. It is empty unless the file was a script without a suffix when it was last seen."""
        if _has_suffix(path):
            return ""
        if path not in self._suffixes:
            self._read(path)
        return self._suffixes.get(path, "")

    def follows(self, path: str) -> bool:
        """Look at the file again. Returns whether it is or was a script, or was empty and so may become one."""
        if not _has_suffix(path):
            self._read(path)
        return path in self._followed

    def take_change(self, path: str) -> bool:
        """Whether the file's language has changed since this was last asked."""
        has_changed = path in self._changed
        self._changed.discard(path)
        return has_changed

    def _read(self, path: str) -> None:
        file = f"{self._workspace}/{path}"
        try:
            status = os.stat(file)  # noqa: PTH116 - this may run for every file
            if not stat.S_ISREG(status.st_mode):
                return
            # A project may hold any number of data files, so only the likely scripts are read past the limit.
            is_likely = status.st_mode & stat.S_IXUSR or changed_at(status) >= self._began or path in self._followed
            if not is_likely and len(self._suffixes) >= _MOST_READ:
                self._suffixes.setdefault(path, "")
                return
            with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
                head = stream.read(_LONGEST_LINE)
        except (OSError, ValueError):
            return  # A deleted script keeps its language, so that its server hears of the deletion.
        suffix = _suffix_for(head.decode("utf-8-sig", "replace").partition("\n")[0], self._interpreters)
        if suffix != self._suffixes.get(path, suffix):
            self._changed.add(path)
        self._suffixes[path] = suffix
        if suffix or not head:
            self._followed.add(path)


def _has_suffix(path: str) -> bool:
    return path.rfind(".") > path.rfind("/")


def _suffix_for(line: str, interpreters: Iterable[tuple[str, str]]) -> str:
    program = found["program"] if (found := _SHEBANG.match(line)) else ""
    return next((suffix for suffix, programs in interpreters if re.fullmatch(programs, program)), "")
