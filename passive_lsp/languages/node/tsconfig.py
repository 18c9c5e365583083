"""The compiler's configurations, which say whether a project sees another package's sources, or its build output."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import filter as matching
from pathlib import Path

from passive_lsp.catalog.markers import folders_above, marked, read_marker


def custom_conditions(user: Path, workspace: Path) -> set[str]:
    """The conditions, beside the usual ones, by which the compiler follows a package's `exports`."""
    lists = (_read(file, "compilerOptions.customConditions") for file in _in_force(user, workspace))
    return {name for names in lists if isinstance(names, list) for name in names if isinstance(name, str)}


def is_incremental(file: Path, workspace: Path) -> bool:
    """Whether the project surely lists the files that it has read, in its `.tsbuildinfo`."""
    chain = _with_bases([file], workspace)
    values = [_read(one, f"compilerOptions.{name}") for one in chain for name in ("composite", "incremental")]
    return True in values and False not in values


def reads_sources(user: Path, name: str, package: Path, workspace: Path) -> bool:
    """Whether `paths` or `references` lead a server past the build output."""
    if any(_maps(file, name) for file in _in_force(user, workspace)):
        return True
    # References are not inherited, and those of the workspace's root only list what to build.
    return any(package in _referenced(file) for file in _own(user, workspace))


def _own(user: Path, workspace: Path) -> list[Path]:
    return _configurations_in(marked(folders_above(user, workspace), ["tsconfig.json"])[:1])


def _in_force(user: Path, workspace: Path) -> set[Path]:
    """A configuration further up counts only if it is extended, since it may be one for the docs or the linter."""
    return _with_bases(_own(user, workspace) or _configurations_in(folders_above(user, workspace)), workspace)


def _configurations_in(folders: Iterable[Path]) -> list[Path]:
    return [file for folder in folders for file in folder.glob("tsconfig*.json")]


def _maps(file: Path, name: str) -> bool:
    paths = _read(file, "compilerOptions.paths")
    return isinstance(paths, dict) and any(matching([name], alias) for alias in paths if alias != "*")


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
