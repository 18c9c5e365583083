"""Finds the workspace packages whose users read their build output, and so do not see an edit of their sources."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import filter as matching
from pathlib import Path

from passive_lsp.catalog.markers import folders_above, read_marker
from passive_lsp.catalog.node_packages import OPTIONAL, REQUIRED, declared_in
from passive_lsp.core.render import escaped

_SOURCE = re.compile(r"\.([cm]?[jt]sx?|vue|svelte)$")
_NOT_BUILT = re.compile(r"\.(test|spec|config|stories)\.|(^|/)(tests?|__tests__)/")
_CONDITIONS = ("types", "import", "require", "node", "default")


def rebuild_notes(workspace: Path, edited: Iterable[str], listed: Collection[str]) -> list[str]:
    """One remark for each such package that has an *edited* source. *listed* are the files that are not ignored."""
    packages = {_package_folder(path, listed) for path in edited if _SOURCE.search(path)}
    notes = []
    for prefix in sorted(filter(None, packages)):
        name = read_marker(workspace / prefix, "package.json#name")
        output = _build_output(workspace / prefix, prefix, listed)
        if isinstance(name, str) and output and _is_used_as_built(workspace, prefix, name, listed):
            remark = f"Note: other packages use {name} through {output}, so they are checked against its edits"
            notes.append(escaped(f"{remark} only after it is rebuilt."))
    return notes


def _package_folder(path: str, listed: Collection[str]) -> str:
    """The folder of the package that is built from this file, with a slash. It is empty if there is none."""
    folder = path
    while folder := posixpath.dirname(folder):
        if f"{folder}/package.json" in listed:
            return "" if _NOT_BUILT.search(path.removeprefix(folder)) else f"{folder}/"
    return ""


def _build_output(package: Path, prefix: str, listed: Collection[str]) -> str:
    """The ignored place where the compiler looks for the package's code. It is empty if there is none."""
    fields = (read_marker(package, f"package.json#{key}") for key in ("exports", "types", "typings", "main"))
    for entry in filter(_SOURCE.search, _entry_points(next(filter(None, fields), None))):
        target = posixpath.normpath(entry)
        # Where `x.js` is named, the compiler takes `x.ts` if that is there.
        stem = prefix + re.sub(r"(\.d)?\.\w+$", "", target)
        files = [f"{stem}.{suffix}" for suffix in ("ts", "tsx", "d.ts")] + [prefix + target]
        if not any(matching(listed, file) if "*" in file else file in listed for file in files):
            return prefix + "".join(target.partition("/")[:2])
    return ""


def _entry_points(value: object) -> Iterator[str]:
    """For each path that a package exports, the file that the compiler would take."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from _entry_points(value[0] if value else None)
    elif isinstance(value, dict):
        paths = [key for key in value if key.startswith(".")]
        for key in paths or [key for key in value if key in _CONDITIONS][:1]:
            yield from _entry_points(value[key])


def _is_used_as_built(workspace: Path, prefix: str, name: str, listed: Collection[str]) -> bool:
    package = workspace / prefix
    others = [(workspace / path).parent for path in listed if path.endswith("package.json")]
    users = [folder for folder in others if name in declared_in(folder, (*REQUIRED, *OPTIONAL))]
    if not users and (workspace / "node_modules" / name).resolve() == package.resolve():
        # npm and Yarn link every workspace package, so that one can be imported without being declared.
        users = [folder for folder in others if folder not in (package, workspace)]
    return not all(_reads_sources(folder, name, workspace) for folder in users)


def _reads_sources(user: Path, name: str, workspace: Path) -> bool:
    """`paths` and `customConditions` are the usual ways to lead the compiler past the build output."""
    for file in (file for folder in folders_above(user, workspace) for file in folder.glob("tsconfig*.json")):
        paths = read_marker(file.parent, f"{file.name}#compilerOptions.paths")
        is_mapped = isinstance(paths, dict) and any(matching([name], alias) for alias in paths if alias != "*")
        if is_mapped or read_marker(file.parent, f"{file.name}#compilerOptions.customConditions"):
            return True
    return False
