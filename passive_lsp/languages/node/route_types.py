"""Finds the routes whose types SvelteKit has yet to generate again. The project's own check does that first."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.files.content import MODIFIED, stamp_of, text_or_none
from passive_lsp.languages.node.packages import may_follow_from_missing_types

_ROUTES = "src/routes/"
_LOADERS = [f"+{kind}{side}.{end}" for kind in ("layout", "page") for side in ("", ".server") for end in ("ts", "js")]
_EXPORTED = re.compile(r"\bexport\s+(?:const|let|(?:async\s+)?function)\s+(load|actions)\b")
_NAMES_ROUTES = re.compile(r"""["']\$app/(paths|state|stores|types|navigation)["']""")
_NO_OVERLAP = "2367"
_NOTE = (
    "Note: the generated types of the routes are out of date. "
    "Their users are checked against the present routes only after `svelte-kit sync`."
)


class RouteTypes:
    """One look at the disk as it is now. *listed* are the files that are not ignored."""

    def __init__(self, workspace: Path, listed: Collection[str]) -> None:
        self._workspace, self._listed = workspace, listed

    def notes(self, edited: Iterable[str], diagnostics: Iterable[Diagnostic]) -> list[str]:
        loaders = (path for path in edited if path.rpartition("/")[2] in _LOADERS)
        return [_NOTE] if any(map(self._has_outdated_data, loaders)) or any(map(self.may_mend, diagnostics)) else []

    def may_mend(self, diagnostic: Diagnostic) -> bool:
        """Whether the error may go when the types are generated."""
        is_about_types = may_follow_from_missing_types(diagnostic) or diagnostic.code == _NO_OVERLAP
        if not (diagnostic.is_plain and is_about_types):
            return False
        if any(map(self._has_outdated_data, _loaders_for(diagnostic.path))):
            return True
        return bool(_NAMES_ROUTES.search(self._text(diagnostic.path))) and self._lacks_a_route

    def _has_outdated_data(self, loader: str) -> bool:
        """The types import a loader itself. But if it has annotations, they import a copy without those."""
        if not (types := self._types_of(loader)):
            return False
        source, generated = stamp_of(self._workspace / loader), stamp_of(self._workspace / types)
        if not (source and generated) or source[MODIFIED] <= generated[MODIFIED]:
            return False
        module, text = loader.rpartition("/")[2].rpartition(".")[0], self._text(types)
        return any(f"/{module}.js').{name}" not in text for name in _EXPORTED.findall(self._text(loader)))

    @cached_property
    def _lacks_a_route(self) -> bool:
        routes = (path for path in self._listed if "/+" in path)
        return any(not (self._workspace / types).exists() for types in map(self._types_of, routes) if types)

    def _types_of(self, path: str) -> str:
        """The file with the types of the route that *path* belongs to. It is empty if SvelteKit generates none."""
        project, routes, rest = path.partition(_ROUTES)
        output = f"{project}.svelte-kit/types/"
        if not (routes and (self._workspace / output).is_dir()):
            return ""
        return f"{output}{routes}{rest[: rest.rfind('/') + 1]}$types.d.ts"

    def _text(self, path: str) -> str:
        return text_or_none(self._workspace / path) or ""


def fed_by(changed: Iterable[str], files: Iterable[str]) -> list[str]:
    """Those of *files* that get data from a changed loader. Only generated code joins them, so they do not name it."""
    loaders = {path for path in changed if path.rpartition("/")[2] in _LOADERS}
    return [path for path in files if not loaders.isdisjoint(_loaders_for(path))] if loaders else []


def _loaders_for(path: str) -> list[str]:
    """The files from which a route's file can get data: the other loaders beside it, and the layouts above it."""
    folder, _, name = path.rpartition("/")
    if not name.startswith("+"):
        return []
    found = [f"{folder}/{loader}" for loader in _LOADERS if loader != name]
    while _ROUTES in folder:
        folder = folder.rpartition("/")[0]
        found += [f"{folder}/{loader}" for loader in _LOADERS if loader.startswith("+layout")]
    return found
