"""The imports between scripts and components, and of JSON files, which lead to another server than the file's own."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from passive_lsp.catalog.markers import folders_above, marked, read_marker
from passive_lsp.catalog.resolved import ResolvedServer, Route
from passive_lsp.core.edits import Change
from passive_lsp.files.content import text_or_none
from passive_lsp.language import Links
from passive_lsp.languages import COMPONENTS, SCRIPTS
from passive_lsp.languages.node.components import Framework, framework_of
from passive_lsp.languages.node.packages import REQUIRED, declared_in, specifiers_in
from passive_lsp.languages.node.unseen_components import why_unseen


class ScriptLinks(Links):
    """The links of scripts, components and JSON files. Each kind is read when it is first asked about."""

    def readers_of(self, path: str) -> list[ResolvedServer]:
        if path.endswith((*SCRIPTS, *COMPONENTS)):
            return self._components.readers_of(path)
        routes = map(self.route_of, self._json_importers.get(path.rpartition("/")[2], ()))
        servers = {one.key: one for route in routes for one in route.resolved_servers}
        return [one for one in servers.values() if one.server.reach == "project" and one.server.depends_on(path)]

    def notes(self, edited: Sequence[str], changes: Mapping[str, Change]) -> Iterator[str]:
        if web_files := [path for path in edited if path.endswith((*SCRIPTS, *COMPONENTS))]:
            yield from self._components.notes(web_files)
        if any(self._has_unchecked_template(changes[path]) for path in web_files if path in changes):
            yield "Note: Angular templates are not checked. That takes the project's `ngc`, and an angular.json."

    def _has_unchecked_template(self, change: Change) -> bool:
        is_component = all(word in (change.after or "") for word in ("@angular/core", "@Component("))
        return is_component and not any(
            one.resolved and one.entry.name == "ngc" for one in self.route_of(change.path).checks
        )

    @cached_property
    def _components(self) -> "_ComponentLinks":
        return _ComponentLinks(self.workspace, self.listed, self.route_of)

    @cached_property
    def _json_importers(self) -> dict[str, list[str]]:
        """The scripts that import each JSON file, by its name alone. Most are imported by none, and start no server.

        An import that comes later is an edit to a script, which starts that one's server.
        """
        importers: dict[str, list[str]] = {}
        for path in self.listed:
            if path.endswith((*SCRIPTS, *COMPONENTS)) and ".json" in (
                text := text_or_none(self.workspace / path) or ""
            ):
                for specifier in specifiers_in(text):
                    importers.setdefault(specifier.rpartition("/")[2], []).append(path)
        return importers


class _ComponentLinks:
    """What the routes of a workspace's scripts and components say."""

    def __init__(self, workspace: Path, listed: Collection[str], route_of: Callable[[str], Route]) -> None:
        self._workspace = workspace
        components = [path for path in listed if path.endswith(COMPONENTS)]
        scripts = [path for path in listed if path.endswith(SCRIPTS)] if components else []
        servers = {one.key: one for path in (*components, *scripts) for one in route_of(path).resolved_servers}
        self._servers = [one for one in servers.values() if one.server.reach == "project"]
        self._obstacles: dict[tuple[Path, Framework], str] = {}
        for path in components:
            route = route_of(path)
            has_types_checked = any(one.server.reach == "project" for one in route.resolved_servers)
            if (obstacles := route.obstacles) and not has_types_checked and (framework := framework_of(path)):
                packages = marked(folders_above((workspace / path).parent, workspace), ["package.json"])
                self._obstacles[[*packages, workspace][0], framework] = obstacles[-1]  # The linters come first.

    def readers_of(self, path: str) -> list[ResolvedServer]:
        return [one for one in self._servers if one.server.depends_on(path) and self._may_import(one.root, path)]

    def notes(self, edited: Iterable[str]) -> Iterator[str]:
        """Say which files may use the edited ones, but are not checked against them."""
        for path in edited:
            if framework := framework_of(path):
                yield from self._on_scripts(path, framework)
                continue
            for (root, framework), obstacle in self._obstacles.items():
                if path.endswith(SCRIPTS) and self._may_import(root, path):
                    yield f"Note: {framework.suffix} files may use what changed, but {obstacle}."

    def _on_scripts(self, component: str, framework: Framework) -> Iterator[str]:
        for one in self._servers:
            is_blind = one.server.language_by_name("a.ts") and not one.server.depends_on(component)
            if is_blind and self._may_import(one.root, component) and self._has_exports(component):
                yield f"Note: {why_unseen(one, framework)} Scripts are not checked against them."

    def _has_exports(self, component: str) -> bool:
        return "export " in (text_or_none(self._workspace / component) or "")

    def _may_import(self, root: Path, path: str) -> bool:
        """Whether the file is under *root*, or in a package that the project there depends on."""
        above = folders_above((self._workspace / path).parent, self._workspace)
        names = (str(read_marker(folder, "package.json#name")) for folder in above)
        return root in above or not declared_in(root, REQUIRED).isdisjoint(names)
