"""Reads as much of MSBuild's files as tells what `dotnet build` builds."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree as ET

from passive_lsp.files.content import Stamp, stamp_of, text_or_none
from passive_lsp.files.walker import entries_of

_SOLUTIONS, _PROJECTS = (".sln", ".slnx"), (".csproj", ".fsproj")
_IMPLICIT = (
    "Directory.Build.props", "Directory.Build.targets", "Directory.Build.rsp", "Directory.Packages.props",
    "Directory.Solution.props", "Directory.Solution.targets",
)  # fmt: skip
_LISTED_PROJECT = re.compile(r'"([^"\n]+\.\w+proj)"', re.IGNORECASE)


def targets_in(root: Path) -> list[Path]:
    """The solutions in this folder, or else its projects."""
    names = sorted(entries_of(str(root)))
    solutions, projects = ([root / n for n in names if n.lower().endswith(kind)] for kind in (_SOLUTIONS, _PROJECTS))
    return solutions or projects


def projects_of(root: Path) -> list[Path]:
    return [file for file in _build_files(root) if file.suffix.lower() in _PROJECTS]


def _build_files(root: Path) -> list[Path]:
    found: dict[Path, None] = {}
    waiting, folders = targets_in(root), set[Path]()
    while waiting:
        file = waiting.pop()
        if file not in found and (stamp := stamp_of(file, follow_links=True)):
            found[file] = None
            new_folders = set(file.parents) - folders
            folders |= new_folders
            waiting += [*_named_in(file, stamp), *(folder / name for folder in new_folders for name in _IMPLICIT)]
    return list(found)


@lru_cache(maxsize=4096)
def _named_in(file: Path, stamp: Stamp) -> tuple[Path, ...]:
    """The projects and other build files that this one names."""
    text = text_or_none(file) or ""
    if file.suffix.lower() in _SOLUTIONS:
        return _paths(file.parent, _LISTED_PROJECT.findall(text))
    try:
        project = ET.fromstring(text)
    except ET.ParseError:
        return ()
    named = [one.get("Project", "") for one in project.iterfind(".//{*}Import")]
    named += [one.get("Include", "") for one in project.iterfind(".//{*}ProjectReference")]
    return _paths(file.parent, ";".join(named).split(";"))


def _paths(folder: Path, names: Iterable[str]) -> tuple[Path, ...]:
    """A name with any other property in it is not followed."""
    plain = (re.sub(r"\$\(MSBuild(ThisFile|Project)Directory\)", "./", name).strip() for name in names)
    return tuple(Path(os.path.normpath(folder / name.replace("\\", "/"))) for name in plain if name)
