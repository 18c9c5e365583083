"""The files that a change may affect among scripts and components, where some use others without naming them."""

import re
from collections.abc import Collection, Iterable, Sequence

from passive_lsp.catalog.markers import NameMatcher
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.changed_symbols import changed_definitions, definitions_built_on, module_names
from passive_lsp.core.edits import Change
from passive_lsp.dependents import Dependents
from passive_lsp.files.content import text_or_none
from passive_lsp.files.scanner import Scanner
from passive_lsp.files.text_changes import has_no_texts
from passive_lsp.languages import COMPONENTS, SCRIPTS

_TYPE = re.compile(r"\b(?:interface|type)\s+(\w+)")
_ROUTES = "src/routes/"
_LOADERS = [f"+{kind}{side}.{end}" for kind in ("layout", "page") for side in ("", ".server") for end in ("ts", "js")]


class ScriptDependents(Dependents):
    """It also follows global declarations, the data of routes, and the types of arguments."""

    def __init__(self, server: ServerConfig, scanner: Scanner, files: Sequence[str], config_names: NameMatcher) -> None:
        super().__init__(server, scanner, files, config_names)
        self._files = dict.fromkeys(files)

    def take_change(self, path: str) -> None:
        super().take_change(path)
        if not self._is_input(path):
            self._files[path] = None

    def importers(self, paths: Collection[str]) -> list[str]:
        if any(map(self._is_ambient, paths)):
            return list(self._files)
        found = super().importers(paths)
        return [*found, *_fed_by({*paths, *found, *self._input_words.importers({*paths, *found})}, tuple(self._files))]

    def passes_through(self, scanner: Scanner, files: Sequence[str]) -> list[str]:
        server, links = self._server, super().passes_through(scanner, files)
        if {*server.languages, *server.reads}.isdisjoint(COMPONENTS):
            return links
        others = set(scanner.paths).difference(files)
        return links + [path for path in others if path.endswith((*SCRIPTS, *COMPONENTS)) and server.depends_on(path)]

    def select(self, naming: list[str], changes: Sequence[Change], spreading: Sequence[Change]) -> list[str]:
        if len(self._files) <= self._server.max_open and any(self._is_ambient(change.path) for change in spreading):
            return list(dict.fromkeys([*naming, *self._files]))  # In a larger project the rest wait for the stop.
        return [*naming, *_fed_by((change.path for change in changes), tuple(self._files))]

    def names_changed_by(self, change: Change) -> set[str]:
        return super().names_changed_by(change) | (set() if has_no_texts(change) else _names_of_typed(change))

    def _is_ambient(self, path: str) -> bool:
        """Whether it is a declaration file that any file can use with no import, and without naming anything in it."""
        if not (self._server.module and self._server.sweep == "none" and path.endswith(".d.ts")):
            return False
        return not (self._is_input(path) or re.search(self._server.module, text_or_none(self._root / path) or ""))


def _names_of_typed(change: Change) -> set[str]:
    """A user of a function or a component seldom names the type of its arguments, and cannot name one that is new."""
    if change.path.endswith(COMPONENTS):
        return module_names(change.path)
    types = changed_definitions(change).intersection(_TYPE.findall(change.after or ""))
    return definitions_built_on(change.after or "", types) if types else set()


def _fed_by(changed: Iterable[str], files: Iterable[str]) -> list[str]:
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
