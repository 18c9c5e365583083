"""Finds the servers that an edit to a JSON file concerns."""

from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from passive_lsp.languages.node.components import COMPONENTS, SCRIPTS
from passive_lsp.languages.node.packages import specifiers_in
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.route import Route
from passive_lsp.files.content import text_or_none


class JsonLinks:
    """The scripts that import each JSON file, by its name alone. Most are imported by none, and start no server.

    It reads the scripts once. An import that comes later is an edit to a script, which starts that one's server.
    """

    def __init__(self, workspace: Path, listed: Collection[str], route_of: Callable[[str], Route]) -> None:
        self._route_of = route_of
        self._importers: defaultdict[str, list[str]] = defaultdict(list)
        for path in listed:
            if path.endswith((*SCRIPTS, *COMPONENTS)) and ".json" in (text := text_or_none(workspace / path) or ""):
                for specifier in specifiers_in(text):
                    self._importers[_name(specifier)].append(path)

    def readers_of(self, path: str) -> list[ResolvedServer]:
        routes = map(self._route_of, self._importers.get(_name(path), ()))
        servers = {one.key: one for route in routes for one in route.resolved_servers}
        return [one for one in servers.values() if one.server.reach == "project" and one.server.depends_on(path)]


def _name(path: str) -> str:
    return path.rpartition("/")[2]
