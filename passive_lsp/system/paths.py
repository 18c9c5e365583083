"""Paths, URIs and program names. The `windows` arguments let tests on any system cover the behaviour of all."""

import ntpath
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from passive_lsp.system.spelling import real_path

StrPath = str | os.PathLike[str]
WINDOWS = os.name == "nt"
SCRIPTS, PYTHON = ("Scripts", "python.exe") if WINDOWS else ("bin", "python")

_DRIVE = re.compile(r"/?([a-zA-Z])[:|](?=[/\\]|$)")
_RUNNABLE = (".exe", ".com", ".cmd", ".bat")
_SHELL_SYNTAX = re.compile(r'["%!^&|<>\r\n]')


def uri_to_path(uri: str, *, windows: bool = WINDOWS) -> str | None:
    """Normalize a `file:` URI to a path.

    URIs cannot be compared, as servers differ in escaping and drive letter case.
    """
    if not uri.lower().startswith("file:"):
        return None
    host, path = "", unquote(uri[len("file:") :], errors="surrogateescape")
    if "\0" in path or not _is_encodable(path):
        return None
    if path.startswith("//"):
        host, _, path = path[2:].partition("/")
        path = f"/{path}"
    if not windows:
        return posixpath.normpath(path)
    if _DRIVE.fullmatch(host):  # file://C:/..., with a slash too few
        host, path = "", host + path
    if drive := _DRIVE.match(path):
        return ntpath.normpath(f"{drive[1].upper()}:/{path[drive.end() :]}")
    return ntpath.normpath(path if host.lower() in ("", "localhost") else f"//{host}{path}")


def _is_encodable(path: str) -> bool:
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        return False
    return True


def relative_name(path: str | Path, start: str | Path) -> str:
    """*path* as seen from *start*, with forward slashes. It stays absolute if it is on another drive."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return Path(path).as_posix()


def path_from_root(root: Path, path: StrPath) -> str | None:
    """Follow every link in *path*, and return it relative to *root*, which is itself `.`. None if it lies outside.

    A relative *path* counts from *root*. This raises ValueError for a name that no file can have.
    """
    file = Path(real_path(root / path))
    return file.relative_to(root).as_posix() if file.is_relative_to(root) else None


def program_files(name: str, *, windows: bool = WINDOWS) -> list[str]:
    """Return the file names to try. On Windows this skips the suffixless shell script that npm puts beside a `.cmd`."""
    if not windows or name.lower().endswith(_RUNNABLE):
        return [name]
    return [name + suffix for suffix in _RUNNABLE]


def search_folders(search_path: str, *, windows: bool = WINDOWS) -> list[str]:
    """Return the absolute folders in *search_path*. Relative ones are dropped, as they would point into the project."""
    if windows:
        folders = (folder.strip('"') for folder in search_path.split(";"))
        return [folder for folder in folders if ntpath.splitdrive(folder)[0] and ntpath.isabs(folder)]
    return [folder for folder in search_path.split(":") if folder.startswith("/")]


def programs_at(places: Iterable[str]) -> Iterator[Path]:
    """Yield the executables at *places*. `shutil.which` is avoided, as on Windows it searches the current folder."""
    files = (file for place in places for file in program_files(place))
    return (Path(file) for file in files if os.path.isfile(file) and os.access(file, os.X_OK))  # noqa: PTH113


def find_program(name: str, *, outside: Path | None = None) -> Path | None:
    folders = search_folders(os.environ.get("PATH", os.defpath))
    programs = programs_at(os.path.join(folder, name) for folder in folders)  # noqa: PTH118
    return next((program for program in programs if not (outside and is_inside(program, outside))), None)


def is_inside(path: StrPath, folder: Path) -> bool:
    """Whether *path* lies in the real *folder*, or a link in that folder leads to it, or it leads there."""
    steps = (Path(real_path(step)) for step in (path, *Path(path).parents))
    return any(step.is_relative_to(folder) for step in steps)


def check_arguments(command: Sequence[str], *, windows: bool = WINDOWS) -> None:
    """Reject shell syntax in the arguments of a `.cmd` or `.bat`, because cmd.exe has no safe quoting."""
    if windows and command[0].lower().endswith((".cmd", ".bat")):
        for word in filter(_SHELL_SYNTAX.search, command):
            raise ValueError(f"cmd.exe would interpret {word!r}. Name the program that {command[0]} runs instead.")


def is_home_or_top(folder: Path) -> bool:
    """Whether *folder* is the user's home, the parent of all homes, or the root of a drive."""
    home = Path(real_path(os.path.expanduser("~")))  # noqa: PTH111 - Path's raises where there is no home
    return folder in (home, Path(folder.anchor), Path(folder.anchor, "home"), Path(folder.anchor, "Users"))
