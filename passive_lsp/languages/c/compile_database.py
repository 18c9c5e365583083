"""The file that gives a C or C++ project's flags, and the commands in it. The search runs before every turn."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import dropwhile
from pathlib import Path

from attrs import frozen

from passive_lsp.catalog.markers import folders_above
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.user_config import native_config_file
from passive_lsp.files.content import MODIFIED, Stamp, stamp_of, text_or_none
from passive_lsp.languages.c.cmake_presets import preset_build_folders

# In the order in which the compiler searches their folders.
_FOLDER_FLAGS = ("-iquote", "-I", "/I", "-isystem", "-idirafter")
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_GCC = re.compile(r"(.*-)?(gcc|g\+\+|gnu-c\+\+)(-[\w.]+)*(\.exe)?", re.IGNORECASE)
DATABASE = "compile_commands.json"
FLAGS = "compile_flags.txt"
_HOLDS_BUILDS = re.compile(r"build|^out$", re.IGNORECASE)
_SETTING = re.compile(r"""^[^#\n]*\bCompilationDatabase["']?:\s*(?:"(.*?)"|'(.*?)'|([^#,}\r\n]*))""", re.MULTILINE)
_ARGUMENT = re.compile(r"--?compile-commands-dir(?:=(.*))?")


@frozen(slots=False)
class CompileCommand:
    """The command for one source file."""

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
    def is_gcc(self) -> bool:
        """Whether the compiler has GCC's name, or is a link to it, as `cc` often is. Apple's `gcc` is Clang."""
        named = next((word for word in self.arguments if Path(word).stem not in _LAUNCHERS), "")
        program = Path(shutil.which(named) or named)
        is_apples = sys.platform == "darwin" and program.parent == Path("/usr/bin")
        return not is_apples and any(_GCC.fullmatch(Path(one).name) for one in (named, os.path.realpath(program)))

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

    def compiler_words(self) -> list[str]:
        """The compiler and all of its arguments, without a launcher such as ccache."""
        return list(dropwhile(lambda word: Path(word).stem in _LAUNCHERS, self._with_response_files()))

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


@frozen
class CompileDatabase:
    """A `compile_commands.json`, or a `compile_flags.txt`."""

    file: Path
    is_ours_to_name: bool = False
    """The server would not find it unless told."""
    stamp: Stamp | None = None
    """Set for a file outside the root. No scan sees that change, so a new stamp is what restarts the server."""

    def uses_gcc(self, file: Path) -> bool:
        """Whether GCC compiles this file. For one that has no command, such as a header, the first command speaks."""
        commands = read_commands(self.file) if self.file.name == DATABASE else {}
        command = commands.get(os.path.realpath(file)) or next(iter(commands.values()), None)
        return command is not None and command.is_gcc


def find_compile_database(server: ServerConfig, root: Path, workspace: Path) -> CompileDatabase | None:
    above = folders_above(root, workspace)
    named = _named_in_command(server.command, root) or _named_in_options(server, root) or _named_in_settings(above)
    file = _file_in(named) if named else next(filter(None, map(_of_project, above)), None)
    if file is None:
        return None
    stamp = None if file.is_relative_to(root) else stamp_of(file, follow_links=True)
    return CompileDatabase(file, not named and file.parent not in above, stamp)


def _named_in_command(command: Sequence[str], root: Path) -> Path | None:
    for word, following in zip(command, [*command[1:], ""], strict=True):
        if argument := _ARGUMENT.fullmatch(word):
            return Path(os.path.normpath(root / (argument[1] or following)))
    return None


def _named_in_options(server: ServerConfig, root: Path) -> Path | None:
    named = server.initialization_options.get("compilationDatabasePath")
    return root / named if isinstance(named, str) and named != "${compile_database}" else None


def _named_in_settings(above: Sequence[Path]) -> Path | None:
    """The user's own configuration wins over the project's, as it does in clangd."""
    for file in (native_config_file("clangd/config.yaml"), *(folder / ".clangd" for folder in above)):
        for setting in _SETTING.finditer(text_or_none(file) or ""):
            value = "".join(filter(None, setting.groups())).strip()
            folder = Path(os.path.normpath(file.parent / value))
            # The user's file serves all projects, so a database that it names may be another's.
            if value != "Ancestors" and (file.name == ".clangd" or _is_of(above[-1], folder / DATABASE)):
                return folder
    return None


def _file_in(folder: Path) -> Path | None:
    return next((folder / name for name in (DATABASE, FLAGS) if stamp_of(folder / name, follow_links=True)), None)


def _of_project(project: Path) -> Path | None:
    """Of several builds, the one that was configured last knows the most of today's files."""
    if own := _file_in(project):
        return own
    files = (f"{folder}/{DATABASE}" for folder in (*preset_build_folders(project), *_build_folders(str(project))))
    found = sorted((stamp[MODIFIED], file) for file in files if (stamp := stamp_of(file, follow_links=True)))
    newest = (Path(file) for _, file in reversed(found) if _is_of(project, Path(file)))
    return next(newest, None) or _file_in(project / "build")


def _build_folders(parent: str, depth: int = 3) -> Iterator[str]:
    """Every folder in *parent*, and those inside the ones that are named for builds, as in `out/build/debug`."""
    try:
        with os.scandir(parent) as entries:
            folders = [entry for entry in entries if entry.is_dir()]
    except OSError:
        return
    for folder in folders:
        yield folder.path
        if depth > 1 and _HOLDS_BUILDS.search(folder.name):
            yield from _build_folders(folder.path, depth - 1)


def _is_of(project: Path, database: Path) -> bool:
    return _compiles_files_of(project, database, stamp_of(database, follow_links=True))


@lru_cache(maxsize=256)
def _compiles_files_of(project: Path, database: Path, stamp: Stamp | None) -> bool:
    """A dependency that is built inside the project has a database too, of files in the same top folder as that."""
    inside = os.path.realpath(project) + os.sep
    top = database.relative_to(project).parts[0] if database.is_relative_to(project) else None
    files = (file.removeprefix(inside) for file in read_commands(database) if file.startswith(inside))
    return any(file.partition(os.sep)[0] != top for file in files) or _is_configured_from(project, database.parent)


def _is_configured_from(project: Path, build: Path) -> bool:
    """A unity build compiles only files that it has made."""
    home = re.search(r"^CMAKE_HOME_DIRECTORY:INTERNAL=([^\r\n]+)", text_or_none(build / "CMakeCache.txt") or "", re.M)
    return home is not None and os.path.realpath(home[1]) == os.path.realpath(project)
