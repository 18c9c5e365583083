"""Tells the project's own Python modules from those that must be installed."""

import sys
from collections.abc import Iterator
from functools import cached_property

from passive_lsp.catalog.server import ServerConfig
from passive_lsp.files.scanner import Scanner


class PythonModules:
    """Owns the set of top-level names that the project's files provide."""

    def __init__(self, server: ServerConfig, scanner: Scanner) -> None:
        self._server, self._scanner = server, scanner
        # A module that was deleted stays the project's own, since no installation can bring it back.
        self._changed: set[str] = set()

    def note_change(self, path: str) -> None:
        if self._server.missing_module:
            self._changed.update(self._names_of(path))

    def is_third_party(self, module: str) -> bool:
        """*module* is a dotted name. One that starts with a dot is relative."""
        top = module.partition(".")[0]
        return bool(top) and not (top in sys.stdlib_module_names or top in self._changed or top in self._listed)

    @cached_property
    def _listed(self) -> set[str]:
        return {name for path in filter(self._server.depends_on, self._scanner.paths) for name in self._names_of(path)}

    def _names_of(self, path: str) -> Iterator[str]:
        """The file, or a folder above it, can be imported at top level if it is in no package."""
        while path:
            path, _, name = path.rpartition("/")
            if f"{path}/__init__.py" not in self._scanner.paths:
                yield name.partition(".")[0]
