"""The packages of a JavaScript workspace, and which of them depend on which."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from wcmatch import glob

from passive_lsp.catalog.markers import folders_above

MANIFEST = "package.json"
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_OUTPUT = re.compile(r"""\.([cm]?js|d\.[cm]?ts)['"]""")
_TYPES = re.compile(r"""['"]([^'"]+\.d\.[cm]?ts)['"]""")
_MOST = 1000  # packages


class Packages:
    """Owns the `Workspace` of each folder. A package is named by its folder."""

    def __init__(self, top: Path, read: Callable[[Path], Mapping[str, Any]]) -> None:
        self._top, self._read = top, read
        self.manifest = cache(self._manifest)
        self.nearest = cache(self._nearest)
        self.workspace_of = cache(self._workspace_of)
        self._workspace_at = cache(lambda folder: Workspace(folder, self._patterns(folder), self))

    def name(self, folder: Path) -> str:
        return str(self.manifest(folder).get("name", ""))

    def scripts(self, folder: Path) -> dict[str, str]:
        scripts = self.manifest(folder).get("scripts")
        return {k: v for k, v in scripts.items() if isinstance(v, str)} if isinstance(scripts, Mapping) else {}

    def declared(self, package: Path) -> list[str]:
        tables = (self.manifest(package).get(key) for key in _DEPENDENCIES)
        return [name for names in tables if isinstance(names, Mapping) for name in names]

    def is_built(self, package: Path) -> bool:
        """Whether its entry points are the output of a `build` script."""
        return "build" in self.scripts(package) and bool(_OUTPUT.search(self._entry_points(package)))

    def type_entries(self, package: Path) -> list[Path]:
        """The declaration files that its manifest names."""
        return [Path(os.path.normpath(package / name)) for name in _TYPES.findall(self._entry_points(package))]

    def _entry_points(self, package: Path) -> str:
        return repr([self.manifest(package).get(key) for key in ("exports", "types", "typings", "main")])

    def _manifest(self, folder: Path) -> Mapping[str, Any]:
        return self._read(folder / MANIFEST)

    def _nearest(self, folder: Path) -> Path:
        return next(filter(self.manifest, folders_above(folder, self._top)), folder)

    def _workspace_of(self, folder: Path) -> "Workspace":
        tops = filter(self._patterns, folders_above(folder, self._top))
        return self._workspace_at(next(tops, self.nearest(folder)))

    def _patterns(self, folder: Path) -> list[str]:
        found = self._read(folder / "pnpm-workspace.yaml").get("packages") or self.manifest(folder).get("workspaces")
        found = found.get("packages") if isinstance(found, Mapping) else found
        return [pattern for pattern in found if isinstance(pattern, str)] if isinstance(found, list) else []


class Workspace:
    """The packages that one `workspaces` list names. Its top is none of them."""

    def __init__(self, top: Path, patterns: list[str], packages: Packages) -> None:
        self.top, self._packages = top, packages
        found = sorted(_matching(top, patterns) - {top})[:_MOST]
        named = {packages.name(one): one for one in found}
        self.dependencies = {one: [named[n] for n in packages.declared(one) if n in named] for one in (top, *found)}
        self.members = self.with_dependencies(found)
        """Each comes after those that it depends on."""
        self.read_by = cache(self._read_by)

    def with_dependencies(self, packages: Iterable[Path]) -> list[Path]:
        """These and all the members that they depend on, each after its own dependencies."""
        ordered, entered = [], set()

        def add(package: Path) -> None:
            if package not in entered:
                entered.add(package)
                for dependency in self.dependencies.get(package, ()):
                    add(dependency)
                ordered.append(package)

        for package in packages:
            add(package)
        return ordered

    @cached_property
    def used_as_built(self) -> set[Path]:
        """The members that others depend on, and that are built."""
        return set(filter(self._packages.is_built, {one for used in self.dependencies.values() for one in used}))

    def _read_by(self, folder: Path) -> list[Path]:
        """The members whose files a check in *folder* can read: those at or below it, and their dependencies."""
        related = (one for one in self.members if one.parts[: len(folder.parts)] == folder.parts[: len(one.parts)])
        return self.with_dependencies([*related, *self.dependencies[self.top]])


def _matching(top: Path, patterns: list[str]) -> set[Path]:
    """A `**` must not walk through installed packages, so it stands for up to three levels."""
    manifests = [re.sub(r"^(!?)\./", r"\1", one).rstrip("/") + f"/{MANIFEST}" for one in patterns]
    wanted = {one.replace("**/", "!(node_modules)/" * n) for one in manifests if one[0] != "!" for n in range(4)}
    excluded = [one[1:] for one in manifests if one[0] == "!"]
    flags = glob.BRACE | glob.GLOBSTAR | glob.EXTGLOB
    names = glob.glob(sorted(wanted), root_dir=top, flags=flags, exclude=excluded, limit=0) if wanted else []
    return {Path(os.path.normpath(top / name)).parent for name in names}
