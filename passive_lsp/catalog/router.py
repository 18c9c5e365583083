"""Decides which servers check a file, and at which root."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.advice import install_advice
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.component_links import ComponentLinks
from passive_lsp.catalog.components import COMPONENTS, SCRIPTS, Framework, framework_of, takes_plugins
from passive_lsp.catalog.locate import Located, Locator
from passive_lsp.catalog.markers import NameMatcher, file_of, folders_above, is_changed, marked
from passive_lsp.catalog.python.environment import EnvironmentSearch
from passive_lsp.catalog.python.environment_managers import CONDA_FILES
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.route import Route
from passive_lsp.catalog.scripts import Scripts
from passive_lsp.catalog.server import ServerConfig, endings_of
from passive_lsp.catalog.server_root import server_root
from passive_lsp.catalog.table import built_in
from passive_lsp.catalog.trust.approvals import TrustRequest
from passive_lsp.core.edits import Change
from passive_lsp.core.render import AWAITS_TRUST, TRUST_COMMAND, escaped
from passive_lsp.files.walker import entries_of
from passive_lsp.log import log

_PYTHON_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "pixi.toml", "requirements.txt")
_NEEDS_TSSERVER = (
    "that takes typescript-language-server, which `use` must allow, and a TypeScript up to 6 for it. "
    "`npm install -g typescript-language-server typescript@6` installs both, and leaves the project's own as it is"
)


class Router:
    """Owns the cache of routes and located programs, and knows when the project has outdated it."""

    def __init__(self, catalog: Catalog, *, trusted: bool | None = None) -> None:
        self._catalog = catalog
        self._workspace = catalog.root
        self._trusted = catalog.is_trusted() if trusted is None else trusted
        self._withheld = () if trusted else catalog.withheld()
        self._logged: set[str] = set()
        self._routes: dict[tuple[str, tuple[str, ...], Framework | None], Route] = {}
        self._located: dict[tuple[str, Path], tuple[ServerConfig, Located]] = {}
        self._by_kind: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._python_projects: list[str] | None = None
        self._component_links: ComponentLinks | None = None
        self._passed_over: dict[str, str] = {}
        """For each server that has never answered, by its key: how it failed."""
        self._has_passed_over = False
        self._scripts = Scripts(catalog.root)
        self._environments = EnvironmentSearch(catalog.root, catalog.python)
        self._take_servers()

    def wants_text(self, path: str) -> bool:
        """Whether any server may check this file or depend on it. The scanning thread may call this."""
        lower = path.lower()
        is_known_type = lower[lower.rfind(".") :] in self._kinds or lower.endswith(self._endings)
        return is_known_type or self.is_marker(path) or self._scripts.follows(path)

    def route(self, path: str) -> Route:
        route = self._route_by_type(path)
        if any(resolved.path_filter for resolved in route.resolved_servers):
            covering = [one for one in route.resolved_servers if not one.path_filter or one.path_filter.admits(path)]
            return evolve(route, resolved_servers=covering)
        return route

    def linked_to(self, path: str, listed: Collection[str]) -> list[ResolvedServer]:
        """The servers that import this file through an editable install, or between scripts and components.

        *listed* are the workspace's files.
        """
        if path.endswith((*SCRIPTS, *COMPONENTS)):
            return self._links(listed).readers_of(path)
        if not path.endswith((".py", ".pyi")):
            return []
        if self._python_projects is None:
            markers = (file for file in listed if file.endswith(_PYTHON_PROJECT_FILES))
            self._python_projects = sorted({"", *(file[: file.rfind("/") + 1] for file in markers)})
        routes = (self._route_by_type(f"{folder}__init__.py") for folder in self._python_projects)
        above = set((self._workspace / path).parents)
        return [one for route in routes for one in route.resolved_servers if not above.isdisjoint(one.editable)]

    def notes_on(self, edited: Collection[str], listed: Collection[str]) -> list[str]:
        """What the model should know of how these files, and those that use them, are checked."""
        notes = [note for path in edited for note in self.route(path).notes]
        web_files = [path for path in edited if path.endswith((*SCRIPTS, *COMPONENTS))]
        return list(dict.fromkeys([*notes, *(self._links(listed).notes(web_files) if web_files else ())]))

    def awaiting_trust(self, edited: Iterable[str]) -> list[str]:
        """What is not run for these files until the user approves it."""
        remarks = (remark for route in map(self.route, edited) for remark in (*route.obstacles, *route.notes))
        bare = (remark.removeprefix("Note: ").removesuffix(".") for remark in remarks)
        return list(dict.fromkeys(remark for remark in bare if remark.endswith(AWAITS_TRUST)))

    def _links(self, listed: Collection[str]) -> ComponentLinks:
        if self._component_links is None:
            self._component_links = ComponentLinks(self._workspace, listed, self._route_by_type)
        return self._component_links

    def is_out_of_scope(self, path: str) -> bool:
        """Whether the configuration of one of the file's checkers leaves it out."""
        return len(self.route(path).resolved_servers) < len(self._route_by_type(path).resolved_servers)

    def has_stand_in(self, resolved: ResolvedServer, path: str) -> bool:
        """Whether another server would check the file if this one were not there."""
        folder, name, names = self._kind_of(path)
        return self._route_without(resolved, self.route(path), self._workspace / folder, name, names) is not None

    def pass_over(self, resolved: ResolvedServer, cause: str) -> None:
        """From the next `refresh`, its files go to its stand-in, until a marker, a program or the trust changes."""
        self._passed_over[resolved.key], self._has_passed_over = cause, True

    def _route_by_type(self, path: str) -> Route:
        folder, name, names = self._kind_of(path)
        framework = framework_of(name)
        if (route := self._routes.get((folder, names, framework))) is None:
            route = self._choose_answering(self._workspace / folder, name, names)
            self._routes[folder, names, framework] = route
            if framework and framework.plugin_checks_from:
                self._add_type_checker(route, self._workspace / folder, framework)
        return route

    def _kind_of(self, path: str) -> tuple[str, str, tuple[str, ...]]:
        """The folder that decides the file's route, the file's name, and the servers that take such a name."""
        folder, _, name = (path + self._script_suffix(path)).rpartition("/")
        kind = tuple(filter(self._kinds.__contains__, endings_of(name.lower())))
        if (names := self._by_kind.get(kind)) is None:
            covering = [*self._servers.values(), *(server for server, _ in self._untrusted)]
            names = self._by_kind[kind] = tuple(dict.fromkeys(s.name for s in covering if s.language_by_name(name)))
        return self._nearest_marked(folder) if names or framework_of(name) else "", name, names

    def _script_suffix(self, path: str) -> str:
        suffix = self._scripts.suffix_of(path)
        return "" if suffix and path.rpartition("/")[2].lower() in self._kinds else suffix

    def _nearest_marked(self, folder: str) -> str:
        """The nearest folder that may hold a marker. All below it are routed alike."""
        passed = []
        while folder not in self._marked_folders:
            passed.append(folder)
            if any(name in self._marker_heads for name in entries_of(f"{self._workspace}/{folder}")):
                self._marked_folders[folder] = folder
            else:
                folder = folder.rpartition("/")[0]
        self._marked_folders |= dict.fromkeys(passed, self._marked_folders[folder])
        return self._marked_folders[folder]

    def is_marker(self, path: str) -> bool:
        return path.rpartition("/")[2] in self._marker_tails

    def refresh(self, changed: Collection[str], *, programs: bool = True) -> bool:
        """Look again at markers, trust and, if asked, programs. Returns whether routes may differ from now on."""
        located = self._located.items() if programs else ()
        self._environments = EnvironmentSearch(self._workspace, self._catalog.python)
        trusted, withheld = self._catalog.is_trusted(), self._catalog.withheld()
        outdated = (
            (trusted, withheld) != (self._trusted, self._withheld)
            or any(map(self.is_marker, changed))
            or any(map(self._scripts.take_change, changed))
            or any(self._search(server, root) != found for (_, root), (server, found) in located)
        )
        if outdated:
            self._passed_over.clear()
        outdated, self._has_passed_over = outdated or self._has_passed_over, False
        if outdated:
            self._trusted, self._withheld = trusted, withheld
            self._take_servers()
        return outdated

    def configured_by(self, change: Change) -> set[str]:
        """The names of the servers whose configuration this changes."""
        servers = self.servers() if self.is_marker(change.path) else ()
        return {server.name for server in servers if any(is_changed(marker, change) for marker in server.config)}

    def requests(self) -> list[TrustRequest]:
        """The repository's own programs that the routes so far have met."""
        met = (found for _, found in self._located.values())
        return list(dict.fromkeys(request for found in met for request in (*found.refused, *found.approved)))

    def is_rooted(self, server: ServerConfig, root: Path) -> bool:
        """Whether the project is evidently one for this server, rather than holding a stray file."""
        markers = (*server.roots, *server.outer_roots)
        return self._is_asked_for(server, root) or bool(marked([root], markers))

    def why(self, resolved: ResolvedServer) -> str:
        """The reason that this server was chosen, for `doctor`."""
        server = resolved.server
        if server.origin:
            return f"defined in {server.origin}"
        if self._is_named_in_use(server):
            return "named in `use`"
        for marker in server.chosen_by:
            if marked(folders_above(resolved.root, self._workspace), [marker]):
                return f"the project has {marker}"
        return "its command is set" if resolved.chosen else "the default for this language"

    def servers(self) -> Iterable[ServerConfig]:
        return self._servers.values()

    def _take_servers(self) -> None:
        catalog = self._catalog
        servers = catalog.servers(trusted=self._trusted, withheld=self._withheld)
        self._servers = {server.name: evolve(server, script_suffix=self._script_suffix) for server in servers}
        self._untrusted = catalog.untrusted(trusted=self._trusted, withheld=self._withheld)
        self._use = catalog.use(self._withheld) or ()
        self._routes.clear()
        self._located.clear()
        self._by_kind.clear()
        self._python_projects = self._component_links = None
        everyone = [*catalog.servers(trusted=True), *catalog.servers(trusted=False), *servers]
        markers = {file_of(m) for s in everyone for m in (*s.roots, *s.outer_roots, *s.chosen_by, *s.config)}
        markers.update(CONDA_FILES, (file_of(marker) for server in everyone for marker in server.root_encloses))
        endings = {key for server in everyone for key in (*server.languages, *server.reads)}
        endings.update(COMPONENTS if any(map(takes_plugins, everyone)) else ())
        self._kinds = {ending.lower() for ending in endings}
        self._endings = tuple(self._kinds)
        self._marker_heads = NameMatcher(marker.partition("/")[0] for marker in markers)
        self._marker_tails = NameMatcher(marker.rpartition("/")[2] for marker in markers)
        self._marked_folders = {"": ""}

    def _choose_answering(self, folder: Path, name: str, names: tuple[str, ...]) -> Route:
        route = self._choose(folder, name, names)
        for resolved in route.resolved_servers:
            cause = self._passed_over.get(resolved.key)
            if cause and (other := self._route_without(resolved, route, folder, name, names)):
                stand_in = next(one.server.name for one in other.resolved_servers if one not in route.resolved_servers)
                other.notes.append(f"Note: {stand_in} checks in place of {resolved.server.name}, which {cause}.")
                return other
        return route

    def _route_without(
        self, resolved: ResolvedServer, route: Route, folder: Path, name: str, names: tuple[str, ...]
    ) -> Route | None:
        """None unless another server then joins *route*."""
        other = self._choose_answering(folder, name, tuple(n for n in names if n != resolved.server.name))
        return other if any(one not in route.resolved_servers for one in other.resolved_servers) else None

    def _choose(self, folder: Path, name: str, names: tuple[str, ...]) -> Route:
        route = Route()
        covering = [self._servers[n] for n in names if n in self._servers and self._servers[n].language_by_name(name)]
        # A command answers no questions, and is mostly a linter, so it runs beside the built-in servers.
        if any(server.origin and not server.output for server in covering):
            covering = [server for server in covering if server.origin or self._is_named_in_use(server)]
        roles: dict[str, list[ServerConfig]] = {}
        for server in covering:
            alone = server.origin or self._is_named_in_use(server) or not server.role
            roles.setdefault(f"only {server.name}" if alone else server.role, []).append(server)
        for rivals in roles.values():
            self._choose_among(rivals, folder, route)
        for server, cause in self._untrusted:
            if server.name in names:
                (route.notes if route.resolved_servers else route.obstacles).append(self._held_for_trust(cause))
        route.notes = [f"Note: {note}." for note in route.notes]
        return route

    def _choose_among(self, rivals: list[ServerConfig], folder: Path, route: Route) -> None:
        rooted = [(server, self._root(server, folder)) for server in rivals]
        asked_for = [pair for pair in rooted if self._is_asked_for(*pair)]
        route.last_word = next((server for server, _ in asked_for if server.last_word_on), route.last_word)
        remarks: list[str] = []
        for server, root in [*asked_for, *(p for p in rooted if p[0].fallback and p not in asked_for)]:
            found = self._find(server, root)
            if found.lacks_trust_for and not asked_for:  # This one is installed, so trust is the shorter way.
                remarks.clear()
            remarks += [
                self._held_for_trust(
                    f"{server.name} is not run, since it would run the project's own code"
                    if request == found.lacks_trust_for
                    else request.refusal
                )
                for request in found.refused
            ]
            if found.resolved:
                route.resolved_servers.append(found.resolved)
                # Only a server that was asked for is worth a word when another one does the job.
                route.notes += remarks if asked_for or found.refused else []
                if (needed := server.syntax_only_without) and not marked([root], needed):
                    route.notes.append(f"{server.name} checks only syntax without {' or '.join(needed)}")
                if server.toolchain == "python" and (setting := self._catalog.python) and not setting.environment():
                    route.notes.append(escaped(setting.complaint))
                return
            if not remarks and self.is_rooted(server, root):
                advice = install_advice(server)
                remarks.append(f"{server.name} is not installed: {server.command[0]} was not found. {advice}")
        route.obstacles += remarks[:1]

    def _add_type_checker(self, route: Route, folder: Path, framework: Framework) -> None:
        """A component gets the TypeScript server too, if that has a plugin which checks it."""
        if any(one.server.reach == "project" and not one.server.output for one in route.resolved_servers):
            return
        refused: list[TrustRequest] = []
        for server in sorted(filter(takes_plugins, self.servers()), key=lambda server: not server.origin):
            found = self._find(server, self._root(server, folder))
            if found.resolved and framework.suffix in found.resolved.server.languages:
                route.resolved_servers.insert(0, found.resolved)
                route.notes += [f"Note: {obstacle}." for obstacle in route.obstacles]
                route.obstacles.clear()
                return
            refused += found.refused
        if any(framework.program in Path(one.server.command[0]).name for one in route.resolved_servers):
            cause = self._held_for_trust(refused[0].refusal) if refused else _NEEDS_TSSERVER
            route.obstacles.append(f"the types in components are not checked: {cause}")

    def _held_for_trust(self, cause: str) -> str:
        """The remark for the model. Only the log gets the command that approves."""
        if cause not in self._logged:
            self._logged.add(cause)
            log().info("trust.awaited", cause=cause, approve_with=TRUST_COMMAND)
        return f"{cause}. {AWAITS_TRUST}"

    def _find(self, server: ServerConfig, root: Path) -> Located:
        if (server.name, root) not in self._located:
            self._located[server.name, root] = server, self._search(server, root)
        return self._located[server.name, root][1]

    def _search(self, server: ServerConfig, root: Path) -> Located:
        program = Path(server.command[0])
        home = Path(server.plugin_root) if server.plugin_root else Path(program.anchor)
        vouched = (program.is_absolute() and program.is_relative_to(home)) or (
            self._trusted and server in self._catalog.requested and os.path.dirname(server.command[0]) != ""  # noqa: PTH120
        )
        locator = Locator(server, root, self._catalog.trust, self._environments)
        return locator.locate(chosen=self._is_asked_for(server, root), vouched=vouched)

    def _root(self, server: ServerConfig, folder: Path) -> Path:
        return server_root(server, folder, self.servers(), self._catalog.trust, self._environments)

    def _is_asked_for(self, server: ServerConfig, root: Path) -> bool:
        if server.origin or self._is_named_in_use(server) or server.command != built_in()[server.name].command:
            return True
        return bool(marked(folders_above(root, self._workspace), server.chosen_by))

    def _is_named_in_use(self, server: ServerConfig) -> bool:
        return server.name in self._use
