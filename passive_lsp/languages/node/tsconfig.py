"""The compiler's configurations, which say whether a project sees another package's sources, or its build output."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import filter as matching
from pathlib import Path

from passive_lsp.catalog.markers import folders_above, marked, read_marker


def reads_sources(user: Path, name: str, package: Path, workspace: Path) -> bool:
    """`paths`, `customConditions` and `references` are the usual ways to lead a server past the build output."""
    above = folders_above(user, workspace)
    own = _configurations_in(marked(above, ["tsconfig.json"])[:1])
    # A configuration further up counts only if it is extended, since it may be one for the docs or the linter.
    if any(_leads_to_sources(file, name) for file in _with_bases(own or _configurations_in(above), workspace)):
        return True
    # References are not inherited, and those of the workspace's root only list what to build.
    return any(package in _referenced(file) for file in own)


def _configurations_in(folders: Iterable[Path]) -> list[Path]:
    return [file for folder in folders for file in folder.glob("tsconfig*.json")]


def _leads_to_sources(file: Path, name: str) -> bool:
    paths = _read(file, "compilerOptions.paths")
    is_mapped = isinstance(paths, dict) and any(matching([name], alias) for alias in paths if alias != "*")
    return is_mapped or bool(_read(file, "compilerOptions.customConditions"))


def _with_bases(files: Iterable[Path], workspace: Path) -> set[Path]:
    """The configurations, and all that they extend."""
    found, pending = set(), list(files)
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            bases = _read(file, "extends")
            for base in bases if isinstance(bases, list) else [bases]:
                pending += _find_base(base, file.parent, workspace) if isinstance(base, str) else []
    return found


def _find_base(base: str, folder: Path, workspace: Path) -> list[Path]:
    """A base is named by a path or by a package, and `.json` may be left out."""
    homes = [folder] if base.startswith(".") else [one / "node_modules" for one in folders_above(folder, workspace)]
    places = (f"{home / base}{ending}" for home in homes for ending in ("", ".json", "/tsconfig.json"))
    return [Path(os.path.realpath(place)) for place in filter(os.path.isfile, places)][:1]


def _referenced(file: Path) -> Iterator[Path]:
    """The folders of the projects that a configuration refers to."""
    entries = _read(file, "references")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and isinstance(path := entry.get("path"), str):
            target = Path(os.path.normpath(file.parent / path))
            yield target.parent if target.suffix == ".json" else target


def _read(file: Path, key: str) -> object:
    return read_marker(file.parent, f"{file.name}#{key}")
