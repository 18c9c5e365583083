"""Reads how a C or C++ project compiles its files."""

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path

from attrs import frozen

from passive_lsp.files.content import Stamp, stamp_of

# In the order in which the compiler searches their folders.
_FOLDER_FLAGS = ("-iquote", "-I", "/I", "-isystem", "-idirafter")


@frozen(slots=False)
class CompileCommand:
    """The command for one source file. It is only ever read, or shown to a server, and never run."""

    directory: str
    line: str | tuple[str, ...]

    @cached_property
    def arguments(self) -> Sequence[str]:
        if not isinstance(self.line, str):
            return self.line
        try:
            return shlex.split(self.line.replace("\\", "\\\\") if os.name == "nt" else self.line)
        except ValueError:
            return self.line.split()

    @cached_property
    def include_folders(self) -> tuple[str, ...]:
        words = self._with_response_files()
        named = (
            word.removeprefix(flag) or following
            for flag in _FOLDER_FLAGS
            for word, following in zip(words, [*words[1:], ""], strict=False)
            if word.startswith(flag)
        )
        return tuple(os.path.normpath(Path(self.directory, folder)) for folder in named)

    def without_forced_includes(self) -> tuple[list[str], list[str]]:
        """The arguments without `-include` and precompiled headers, and the files that `-include` names."""
        kept: list[str] = []
        forced: list[str] = []
        words = iter(self._with_response_files())
        for word in words:
            if word not in ("-include", "-include-pch"):
                kept.append(word)
                continue
            if (file := next(words, "")) == "-Xclang":
                del kept[-1:]
                file = next(words, "")
            if word == "-include":
                forced.append(str(beside) if (beside := Path(self.directory, file)).is_file() else file)
        return kept, forced

    def _with_response_files(self) -> list[str]:
        words: list[str] = []
        for word in self.arguments:
            if word.startswith("@") and stamp_of(file := Path(self.directory, word[1:]), follow_links=True):
                words += CompileCommand(self.directory, file.read_text("utf-8-sig", errors="replace")).arguments
            else:
                words.append(word)
        return words


def read_commands(database: Path) -> Mapping[str, CompileCommand]:
    """The commands of a `compile_commands.json`, by the real path of each file. Empty if it cannot be read."""
    return _read(database, stamp) if (stamp := stamp_of(database, follow_links=True)) else {}


@lru_cache(maxsize=8)
def _read(database: Path, stamp: Stamp) -> Mapping[str, CompileCommand]:
    commands: dict[str, CompileCommand] = {}
    real = cache(os.path.realpath)
    try:
        for entry in json.loads(database.read_text("utf-8-sig", errors="replace")):
            directory = database.parent / entry["directory"]
            folder, name = os.path.split(directory / entry["file"])
            line = tuple(map(str, entry["arguments"])) if "arguments" in entry else str(entry["command"])
            commands.setdefault(f"{real(folder)}{os.sep}{name}", CompileCommand(str(directory), line))
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return {}
    return commands
