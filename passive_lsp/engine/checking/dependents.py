"""Finds the files that a change may affect, by the words that they hold."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from passive_lsp.catalog.c_includes import is_header
from passive_lsp.catalog.components import COMPONENTS, SCRIPTS
from passive_lsp.catalog.markers import NameMatcher
from passive_lsp.catalog.route_types import fed_by
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.changed_symbols import (
    WORD,
    changed_definitions,
    changed_names,
    declared_names,
    definitions_built_on,
    is_used_unnamed,
    module_names,
)
from passive_lsp.core.edits import Change
from passive_lsp.files.content import text_or_none
from passive_lsp.files.scanner import Scanner
from passive_lsp.files.text_changes import has_no_texts
from passive_lsp.files.word_index import WordIndex

_TYPE = re.compile(r"\b(?:interface|type)\s+(\w+)")


class AffectedFiles(NamedTuple):
    """Where some changes may show."""

    paths: list[str]
    """The files that name what changed."""
    may_go_further: bool
    """Whether other files may be affected too, which only a sweep would find."""


class Dependents:
    """Owns the word indexes of one server's sources and configuration. Its queries read files, and so may block."""

    def __init__(self, server: ServerConfig, scanner: Scanner, files: Sequence[str], config_names: NameMatcher) -> None:
        self._server, self._is_input = server, scanner.is_input
        self._root = scanner.root
        self._files = dict.fromkeys(files)
        self.words = WordIndex(scanner.root, files)
        links = [*filter(server.language_of, scanner.unlisted_inputs())]
        if not {*server.languages, *server.reads}.isdisjoint(COMPONENTS):
            others = set(scanner.paths).difference(files)
            links += [path for path in others if path.endswith((*SCRIPTS, *COMPONENTS)) and server.depends_on(path)]
        self._input_words = WordIndex(scanner.root, links)
        self._config_names = config_names
        self._config_words = WordIndex(scanner.root, filter(self._is_config, scanner.paths))

    def note_change(self, path: str) -> None:
        if self._is_input(path):
            self._input_words.note_change(path)
        else:
            (self._config_words if self._is_config(path) else self.words).note_change(path)
            self._files[path] = None

    def of(self, changes: Sequence[Change]) -> AffectedFiles:
        spreading = [change for change in changes if not self._is_leaf(change)]
        modules = set().union(*(module_names(change.path) for change in spreading))
        names = set().union(*map(self._names_changed_by, spreading))
        naming, changed = self.words.naming(names, modules), [change.path for change in spreading]
        if self._server.toolchain == "c" and all(self._server.language_of(p) and not is_header(p) for p in changed):
            # A source file is compiled apart from the others. Only a header can rely on what it defines.
            includers = set(self.importers(changed))
            naming = [path for path in naming if is_header(path) or path in includers]
        naming += fed_by((change.path for change in changes), tuple(self._files))
        if len(self._files) <= self._server.max_open and any(map(self._is_ambient, changed)):
            naming = list(dict.fromkeys([*naming, *self._files]))  # In a larger project the rest wait for the stop.
        return AffectedFiles(naming, bool(spreading))

    def importers(self, paths: Collection[str]) -> list[str]:
        """The files that may import *paths*, directly or not. The chain may pass through files of others."""
        if self._server.toolchain == "c":
            return self._includers(paths)
        if any(map(self._is_ambient, paths)):
            return list(self._files)
        found, asked = self.words.importers(paths), set(paths)
        while inputs := set(self._input_words.importers(asked.union(found))) - asked:
            asked |= inputs
            found = self.words.importers(asked)
        return [*found, *fed_by(asked.union(found), tuple(self._files))]

    def likely_callers(self, path: str) -> list[str]:
        """The files that name what this one declares; first those with the rarest of its names, and the most."""
        return self.words.naming(declared_names(text_or_none(self._root / path) or ""))

    def _includers(self, paths: Collection[str]) -> list[str]:
        found: dict[str, None] = {}
        waiting = list(paths)
        while waiting:  # An `#include` gives the whole name, which tells `hash.h` from `hash.c`.
            name = waiting.pop().rpartition("/")[2]
            named = re.compile(rf'["</\\]{re.escape(name)}[">]')
            others = (
                path for path in self.words.naming([max(WORD.findall(name), key=len, default="")]) if path not in found
            )
            includers = [path for path in others if named.search(text_or_none(self._root / path) or "")]
            found |= dict.fromkeys(includers)
            waiting += includers
        return list(found)

    def _names_changed_by(self, change: Change) -> set[str]:
        """A stop finds the other users of a module by their imports. That fails for generated code and for globals."""
        if has_no_texts(change):
            return module_names(change.path)
        names = changed_names(change) | (_names_of_typed(change) if self._server.toolchain == "node" else set())
        if not (self._is_input(change.path) or self._declares_globals(change)):
            return names
        return names | definitions_built_on(change.after or "", changed_definitions(change))

    def _declares_globals(self, change: Change) -> bool:
        pattern = self._server.module if self._server.language_of(change.path) else ""
        return not all(re.search(pattern, text) for text in (change.before, change.after) if text)

    def _is_ambient(self, path: str) -> bool:
        """Whether it is a declaration file that any file can use with no import, and without naming anything in it."""
        if not (self._server.module and self._server.sweep == "none" and path.endswith(".d.ts")):
            return False
        return not (self._is_input(path) or re.search(self._server.module, text_or_none(self._root / path) or ""))

    def _is_leaf(self, change: Change) -> bool:
        """Whether it is a module that nothing imports, not even by an alias that the configuration gives it."""
        pattern, names = self._server.module, module_names(change.path)
        if not (pattern and names and change.known and self._server.language_of(change.path)):
            return False
        if self._is_input(change.path) or is_used_unnamed(change.path) or self._config_words.naming(names):
            return False
        if self._declares_globals(change):
            return False
        # Imports are only guessed at, so a file that has both the module's name and a changed one counts too.
        users = set(self.words.naming(names)).intersection(self.words.naming(changed_names(change) - names))
        return not users.union(self.words.naming(names, names)) - {change.path}

    def _is_config(self, path: str) -> bool:
        """The folder does not matter, since another package's configuration may define an alias too."""
        return path.rpartition("/")[2] in self._config_names


def _names_of_typed(change: Change) -> set[str]:
    """A user of a function or a component seldom names the type of its arguments, and cannot name one that is new."""
    if change.path.endswith(COMPONENTS):
        return module_names(change.path)
    types = changed_definitions(change).intersection(_TYPE.findall(change.after or ""))
    return definitions_built_on(change.after or "", types) if types else set()
