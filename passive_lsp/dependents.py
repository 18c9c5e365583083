"""The files that a change may affect, found by the words that they hold."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from passive_lsp.catalog.markers import NameMatcher
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.core.changed_symbols import (
    changed_definitions,
    changed_names,
    declared_names,
    definitions_built_on,
    imported_words,
    is_used_unnamed,
    module_names,
)
from passive_lsp.core.edits import Change
from passive_lsp.files.content import text_or_none
from passive_lsp.files.scanner import Scanner
from passive_lsp.files.text_changes import has_no_texts
from passive_lsp.files.word_index import WordIndex

_MOST_COMPARED = 64  # files


class AffectedFiles(NamedTuple):
    """Where some changes may show."""

    paths: list[str]
    """The files that name what changed."""
    may_go_further: bool
    """Whether other files may be affected too, which only a sweep would find."""


class Dependents:
    """Owns the word indexes of one server's sources and configuration. Its queries read files, and so may block.

    A language may override `importers`, `passes_through`, `select`, `names_changed_by` and `needs_import`.
    """

    def __init__(self, server: ServerConfig, scanner: Scanner, files: Sequence[str], config_names: NameMatcher) -> None:
        self._server, self._is_input = server, scanner.is_input
        self._root = scanner.root
        self.words = WordIndex(scanner.root, files)
        self._input_words = WordIndex(scanner.root, self.passes_through(scanner, files))
        self._config_names = config_names
        self._config_words = WordIndex(scanner.root, filter(self._is_config, scanner.paths))

    def take_change(self, path: str) -> None:
        if self._is_input(path):
            self._input_words.take_change(path)
        else:
            (self._config_words if self._is_config(path) else self.words).take_change(path)

    def of(self, changes: Sequence[Change]) -> AffectedFiles:
        if len(changes) > _MOST_COMPARED:  # Comparing their texts would take longer than checking what imports them.
            modules = set().union(*(module_names(change.path) for change in changes))
            return AffectedFiles(self.words.naming(modules, modules), may_go_further=True)
        spreading = [change for change in changes if not self._is_leaf(change)]
        modules = set().union(*(module_names(change.path) for change in spreading))
        names = set().union(*map(self.names_changed_by, spreading))
        return AffectedFiles(self.select(self.words.naming(names, modules), changes, spreading), bool(spreading))

    def importers(self, paths: Collection[str]) -> list[str]:
        """The files that may import *paths*, directly or not. The chain may pass through files of others."""
        found, asked = self.words.importers(paths), set(paths)
        while inputs := set(self._input_words.importers(asked.union(found))) - asked:
            asked |= inputs
            found = self.words.importers(asked)
        return found

    def reach_of(self, changes: Sequence[Change], edits: Sequence[Change]) -> set[str] | None:
        """The files in which *changes* can show, now or before the *edits*. None means that they can show anywhere."""
        if not all(has_no_texts(change) or self.needs_import(change) for change in changes):
            return None
        names = set().union(*(module_names(change.path) for change in changes))
        former_users = {
            edit.path for edit in edits if edit.before and not names.isdisjoint(imported_words(edit.before))
        }
        return former_users.union(self.importers(former_users.union(change.path for change in changes)))

    def likely_callers(self, path: str) -> list[str]:
        """The files that name what this one declares; first those with the rarest of its names, and the most."""
        return self.words.naming(declared_names(text_or_none(self._root / path) or ""))

    def passes_through(self, scanner: Scanner, files: Sequence[str]) -> list[str]:
        """The files that the server does not check, but through which a chain of imports may pass."""
        return [*filter(self._server.language_of, scanner.unlisted_inputs())]

    def select(self, naming: list[str], changes: Sequence[Change], spreading: Sequence[Change]) -> list[str]:
        """Given the files that name what changed, return those to check. *spreading* leaves out the leaves."""
        return naming

    def names_changed_by(self, change: Change) -> set[str]:
        """A stop finds the other users of a module by their imports. That fails for generated code and for globals."""
        if has_no_texts(change):
            return module_names(change.path)
        names = changed_names(change)
        if not (self._is_input(change.path) or self._declares_globals(change)):
            return names
        return names | definitions_built_on(change.after or "", changed_definitions(change))

    def needs_import(self, change: Change) -> bool:
        """Whether only the files that import this one can be affected by it."""
        return bool(self._server.module) and not (self._declares_globals(change) or is_used_unnamed(change.path))

    def _declares_globals(self, change: Change) -> bool:
        pattern = self._server.module if self._server.language_of(change.path) else ""
        return not all(re.search(pattern, text) for text in (change.before, change.after) if text)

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
