"""The layout of `node_modules`, and what manifests and lock files say about its packages."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from passive_lsp.files.content import Stamp, stamp_of, text_or_none
from passive_lsp.files.places import PackageLayout, Placement, Requirements
from passive_lsp.files.walker import Entries, entries_in, is_folder
from passive_lsp.languages.places import NODE
from passive_lsp.system.links import is_link

_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_STORES, _CACHES = (".pnpm", ".store", ".bun", ".deno"), (".cache", ".tmp", ".vite", ".vite-temp")
_MOST_DECLARED, _MOST_UNDECLARED = 60, 10  # packages
_NAME = r"(?:@[\w.-]+/)?\w[\w.-]*"
_IMPORTED = re.compile(rf"""\b(?:from|import|require)[\s(]{{0,9}}["']({_NAME})["'/]""")
_LOCKED = {
    "yarn.lock": rf"""(?m)^"?({_NAME})@.*:\r?\n  version:? "?([\w.+-]+)""",
    "pnpm-lock.yaml": rf"""(?m)^  '?/?({_NAME})[@/](\d[\w.+-]*)""",
    "bun.lock": rf"""\["({_NAME})@(\d[\w.+-]*)""",
}
_RANGE = re.compile(r"(\^|~|>=|=|)\s*v?(\d+(?:\.\d+){0,2})(?:\.[x*])*")


class NodeModules(PackageLayout):
    """The layouts of npm, pnpm, Yarn and Bun."""

    declarations = NODE.declarations

    def records(self, folder: Path) -> list[str]:
        return [f"{folder}/{name}" for name in _RECORDS]

    def groups(self, folder: Path) -> list[str]:
        return [entry.path for name, entry in entries_in(folder).items() if name.startswith("@")]

    def versions(self, folder: Path) -> dict[str, str]:
        """A linked package has none, since its files are followed."""
        manifests = ((name, f"{entry.path}/package.json", entry) for name, entry in _packages_in(folder).items())
        return {
            name: "" if _is_linked(entry) else _version_in(manifest, stamp_of(manifest))
            for name, manifest, entry in manifests
        }

    def modules(self, folder: Path, name: str) -> Iterable[str]:
        scope, _, own = name.rpartition("/")
        return [f"{scope}/{own.rpartition('__')[2]}.d.ts" if scope == "@types" else f"{name}.d.ts"]

    def requirements(self, file_name: str, text: str) -> Requirements:
        if file_name == "package.json":
            ranges = _ranges_in(text)
            return lambda name, version: _satisfies(version, ranges[name]) if name in ranges else None
        locked = defaultdict(set)
        for name, version in re.findall(_LOCKED[file_name], text) if file_name in _LOCKED else _locked_by_npm(text):
            locked[name].add(version)
        return lambda name, version: version in locked.get(name, ()) if locked else None

    def imported(self, text: str) -> Iterable[str]:
        return _IMPORTED.findall(text)

    def changeable(self, folder: Path, imported: Collection[str]) -> Iterable[str]:
        packages, declared = _packages_in(folder), {}
        with suppress(ValueError):
            declared = _ranges_in(text_or_none(folder.parent / "package.json") or "")
        newest = sorted(packages, key=lambda name: -_modified(packages[name]))
        names = [
            *[name for name in newest if _is_linked(packages[name])],
            *filter(packages.__contains__, imported),
            *[name for name in newest if name in declared][:_MOST_DECLARED],
            *[name for name in newest if name not in declared][:_MOST_UNDECLARED],
        ]
        chosen = [packages[name].path for name in names]
        # pnpm keeps each package in a `node_modules` of its own, and Prisma generates its client beside it.
        homes = dict.fromkeys([str(folder), *filter(None, map(_home_of, chosen))])
        hidden = (entry for home in homes for name, entry in entries_in(home).items() if name.startswith("."))
        return [*(entry.path for entry in hidden if is_folder(entry)), *chosen]

    def in_copy(self, path: str, real: os.DirEntry[str]) -> Placement | None:
        """Hidden folders in `node_modules` hold what tools generate, unless they are a package manager's store."""
        above, parent, name = ["", "", *path.split("/")][-3:]
        if name == "node_modules" or (parent == "node_modules" and name.startswith("@") and not is_link(real)):
            return Placement.MIRRORED if real.is_dir() else None
        if parent == "node_modules" and name in _CACHES:
            return Placement.EMPTY
        if parent == "node_modules":
            is_package = not name.startswith(".") or name in _STORES
        else:
            is_package = above == "node_modules" and (parent.startswith("@") or parent in _STORES)
        return Placement.SHARED if is_package and real.is_dir() else None


def _packages_in(folder: Path) -> Entries:
    entries = {name: entry for name, entry in entries_in(folder).items() if not name.startswith(".")}
    for scope in [name for name in entries if name.startswith("@")]:
        entries |= {f"{scope}/{name}": entry for name, entry in entries_in(entries.pop(scope)).items()}
    return entries


@lru_cache(maxsize=8192)
def _version_in(manifest: str, stamp: Stamp | None) -> str:
    with suppress(ValueError):
        return str(_object(text_or_none(manifest) or "").get("version", ""))
    return ""


def _object(text: str) -> dict[str, Any]:
    with suppress(RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    raise ValueError("it is not a JSON object")


def _table(parent: Any, key: str) -> dict[str, Any]:
    return table if isinstance(parent, dict) and isinstance(table := parent.get(key), dict) else {}


def _ranges_in(manifest: str) -> dict[str, str]:
    parsed = _object(manifest)
    tables = (_table(parsed, key) for key in ("dependencies", "devDependencies"))
    return {name: str(wanted) for table in tables for name, wanted in table.items()}


def _locked_by_npm(text: str) -> Iterator[tuple[str, str]]:
    """The first format has only `dependencies`. The copies that are nested in other packages are left out."""
    parsed = _object(text)
    for place, entry in (_table(parsed, "packages") or _table(parsed, "dependencies")).items():
        if place and place.count("node_modules/") <= 1 and isinstance(entry, dict):
            yield place.rpartition("node_modules/")[2], str(entry.get("version", ""))


def _satisfies(version: str, wanted: str) -> bool | None:
    """It is None for a range that is not one of the usual few, such as a tag, an address or a catalog's entry."""
    if wanted in ("*", version):
        return True
    found, installed = _RANGE.fullmatch(wanted), _RANGE.fullmatch(version)
    if not (found and installed):
        return None
    least, have = ([int(part) for part in match[2].split(".")] for match in (found, installed))
    leading = next((index for index, part in enumerate(least, 1) if part), len(least))
    fixed = least[: {"^": leading, "~": 2, ">=": 0}.get(found[1], 3)]
    return have >= least and have[: len(fixed)] == fixed


def _is_linked(entry: os.DirEntry[str]) -> bool:
    """Whether it leads to a folder that no package manager fills."""
    return is_link(entry) and not _home_of(entry.path)


def _home_of(package: str) -> str:
    above, found, _ = os.path.realpath(package).rpartition(f"{os.sep}node_modules{os.sep}")
    return above + found.rstrip(os.sep) if found else ""


def _modified(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat(follow_symlinks=False).st_mtime_ns
    except OSError:
        return 0
