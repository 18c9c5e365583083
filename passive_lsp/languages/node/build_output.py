"""Finds the workspace packages whose users read their build output, and so do not see an edit of their sources."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import filter as matching
from functools import cache, cached_property
from pathlib import Path

from passive_lsp.catalog.markers import folders_above, read_marker
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import escaped
from passive_lsp.files.content import MODIFIED, stamp_of, text_or_none
from passive_lsp.languages.node.packages import OPTIONAL, REQUIRED, declared_in, package_of, specifiers_in
from passive_lsp.languages.node.tsconfig import custom_conditions, reads_sources

_SOURCE = re.compile(r"\.([cm]?[jt]sx?|vue|svelte)$")
_NOT_BUILT = re.compile(r"\.(test|spec|config|stories)\.|(^|/)(tests?|__tests__)/")
_DEPENDENCIES = (*REQUIRED, *OPTIONAL)
_CONDITIONS = ("types", "import", "require", "node", "default")
# These are an undefined name, and an import of one of the project's files that is not there.
_NEEDS_NO_BUILD = re.compile(r"(2304|2552): |2307: [^']*'\.")


class BuiltPackages:
    """One look at a workspace's packages, as the disk is now. *listed* are the files that are not ignored.

    A package is named by its folder, relative to the workspace and with a slash.
    """

    def __init__(self, workspace: Path, listed: Collection[str]) -> None:
        self._workspace, self._listed = workspace, listed
        self._is_outdated = cache(self._compare_with_output)
        self._outdated_for = cache(self._find_outdated)
        self._conditions_of = cache(lambda user: {*_CONDITIONS, *custom_conditions(user, workspace)})

    def notes(self, edited: Iterable[str], diagnostics: Iterable[Diagnostic]) -> list[str]:
        """One remark for each package that has an *edited* source, or whose rebuild may mend one of *diagnostics*."""
        packages = {_package_folder(path, self._listed) for path in edited if _SOURCE.search(path)}
        used = {prefix for prefix in packages if prefix and self._output(prefix) and self._is_used_as_built(prefix)}
        used.update(*map(self.awaited_by, diagnostics))
        return [
            escaped(
                f"Note: other projects use {self._name(prefix)} through {self._output(prefix)}, "
                "so they are checked against its present sources only after it is rebuilt."
            )
            for prefix in sorted(used)
        ]

    def awaited_by(self, diagnostic: Diagnostic) -> frozenset[str]:
        """The packages whose outdated output may be the cause. The project's own checks would build them first."""
        is_type_error = diagnostic.is_plain and diagnostic.code.isdigit()
        if not (is_type_error and _SOURCE.search(diagnostic.path)):
            return frozenset()
        needs_no_build = _NEEDS_NO_BUILD.match(f"{diagnostic.code}: {diagnostic.message}")
        return frozenset() if needs_no_build else self._outdated_for(diagnostic.path)

    def _find_outdated(self, path: str) -> frozenset[str]:
        file = self._workspace / path
        names = set(map(package_of, specifiers_in(text_or_none(file) or "")))
        if any(not self._installed(file.parent, name) for name in names if not name.startswith("node:")):
            # One of the project's own files can pass on the types of any dependency.
            names |= self._declared(file.parent)
        pending = [(file.parent, name) for name in names]
        reached, outdated = set(), set()
        while pending:
            user, name = pending.pop()
            prefix = self._packages.get(self._installed(user, name))
            if prefix is None or prefix in reached:
                continue
            reached.add(prefix)
            package = self._workspace / prefix
            if self._is_outdated(prefix) and not self._reads_sources(user, name, prefix):
                outdated.add(prefix)
            pending += [(package, other) for other in declared_in(package, _DEPENDENCIES)]
        return frozenset(outdated)

    def _compare_with_output(self, prefix: str) -> bool:
        if not (output := self._output(prefix)):
            return False
        place = self._workspace / output
        built = [place, *(Path(folder, name) for folder, _, names in os.walk(place) for name in names)]
        inside = (path for path in self._listed if path.startswith(prefix) and _SOURCE.search(path))
        sources = (self._workspace / path for path in inside if _package_folder(path, self._listed) == prefix)
        return _last_written(sources) > _last_written(built)

    @cached_property
    def _packages(self) -> dict[Path | None, str]:
        manifests = (path for path in self._listed if path.endswith("/package.json"))
        return {(self._workspace / path).parent: path.removesuffix("package.json") for path in manifests}

    def _installed(self, user: Path, name: str) -> Path | None:
        """The real folder of the package that *user* gets by this name."""
        if not re.match(r"@?\w", name):
            return None
        links = (f"{folder}/node_modules/{name}" for folder in folders_above(user, self._workspace))
        return next((Path(link).resolve() for link in filter(os.path.isdir, links)), None)

    def _declared(self, user: Path) -> set[str]:
        """The workspace's root may depend on the very package that *user* belongs to, which is left out."""
        above = folders_above(user, self._workspace)
        names = {name for folder in above for name in declared_in(folder, _DEPENDENCIES)}
        return names - {self._name(self._packages[folder]) for folder in above if folder in self._packages}

    def _name(self, prefix: str) -> str:
        return str(read_marker(self._workspace / prefix, "package.json#name") or prefix)

    def _output(self, prefix: str, conditions: Collection[str] = _CONDITIONS) -> str:
        return _build_output(self._workspace / prefix, prefix, self._listed, conditions)

    def _reads_sources(self, user: Path, name: str, prefix: str) -> bool:
        if reads_sources(user, name, self._workspace / prefix, self._workspace):
            return True
        return not self._output(prefix, self._conditions_of(user))

    def _is_used_as_built(self, prefix: str) -> bool:
        workspace, package, name = self._workspace, self._workspace / prefix, self._name(prefix)
        others = [workspace / other for other in self._packages.values() if other != prefix]
        users = [folder for folder in (workspace, *others) if name in declared_in(folder, _DEPENDENCIES)]
        if not users and self._installed(workspace, name) == package:
            # npm and Yarn link every workspace package, so that one can be imported without being declared.
            users = others
        return not all(self._reads_sources(folder, name, prefix) for folder in (*users, *self._inner(prefix)))

    def _inner(self, prefix: str) -> set[Path]:
        """The projects inside a package that import it by its name, as its tests may."""
        name, inside = self._name(prefix), [path for path in self._listed if path.startswith(prefix)]
        folders = {path.removesuffix("tsconfig.json") for path in inside if path.endswith("/tsconfig.json")} - {prefix}
        return {
            self._workspace / folder
            for folder in folders
            if any(
                name in map(package_of, specifiers_in(text_or_none(self._workspace / path) or ""))
                for path in inside
                if path.startswith(folder) and _SOURCE.search(path)
            )
        }


def _last_written(files: Iterable[Path]) -> int:
    return max((stamp[MODIFIED] for stamp in map(stamp_of, files) if stamp), default=0)


def _package_folder(path: str, listed: Collection[str]) -> str:
    """The folder of the package that is built from this file, with a slash. It is empty if there is none."""
    folder = path
    while folder := posixpath.dirname(folder):
        if f"{folder}/package.json" in listed:
            return "" if _NOT_BUILT.search(path.removeprefix(folder)) else f"{folder}/"
    return ""


def _build_output(package: Path, prefix: str, listed: Collection[str], conditions: Collection[str]) -> str:
    """The ignored place where the compiler looks for the package's code. It is empty if there is none."""
    fields = (read_marker(package, f"package.json#{key}") for key in ("exports", "types", "typings", "main"))
    for entry in filter(_SOURCE.search, _entry_points(next(filter(None, fields), None), conditions)):
        target = posixpath.normpath(entry)
        # Where `x.js` is named, the compiler takes `x.ts` if that is there.
        stem = prefix + re.sub(r"(\.d)?\.\w+$", "", target)
        files = [f"{stem}.{suffix}" for suffix in ("ts", "tsx", "d.ts")] + [prefix + target]
        if not any(matching(listed, file) if "*" in file else file in listed for file in files):
            return prefix + "".join(target.partition("/")[:2])
    return ""


def _entry_points(value: object, conditions: Collection[str]) -> Iterator[str]:
    """For each path that a package exports, the file that the compiler would take."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from _entry_points(value[0] if value else None, conditions)
    elif isinstance(value, dict):
        paths = [key for key in value if key.startswith(".")]
        for key in paths or [key for key in value if key in conditions][:1]:
            yield from _entry_points(value[key], conditions)
