"""Chooses among the servers for a type of file, by what the project asks for and what is installed and trusted."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.install_hints import install_advice
from passive_lsp.catalog.locate import Located, Locator
from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.catalog.node.components import Framework, framework_of, takes_plugins
from passive_lsp.catalog.python.environment import EnvironmentSearch
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.route import Route
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.server_root import server_root
from passive_lsp.catalog.table import built_in
from passive_lsp.catalog.trust.approvals import TrustRequest
from passive_lsp.core.render import AWAITS_TRUST, TRUST_COMMAND, escaped
from passive_lsp.log import log

_NEEDS_TSSERVER = (
    "that takes typescript-language-server, which `use` must allow, and a TypeScript up to 6 for it. "
    "`npm install -g typescript-language-server typescript@6` installs both, and leaves the project's own as it is"
)


class ServerChooser:
    """Owns the servers in use, the outcome of each search for one, and the list of those that have never answered."""

    def __init__(self, catalog: Catalog, script_suffix: Callable[[str], str], *, trusted: bool | None) -> None:
        self._catalog, self._workspace, self._script_suffix = catalog, catalog.root, script_suffix
        self._trusted = catalog.is_trusted() if trusted is None else trusted
        self._withheld = () if trusted else catalog.withheld()
        self._environments = EnvironmentSearch(catalog.root, catalog.python)
        self._located: dict[tuple[str, Path], tuple[ServerConfig, Located]] = {}
        self._passed_over: dict[str, str] = {}
        """For each server that has never answered, by its key: how it failed."""
        self._has_passed_over = False
        self._logged: set[str] = set()
        self._take_servers()

    def servers(self) -> Iterable[ServerConfig]:
        return self._servers.values()

    def names_for(self, file_name: str) -> tuple[str, ...]:
        """The servers that take a file of this name, including those that wait for trust."""
        servers = [*self._servers.values(), *(server for server, _ in self._untrusted)]
        return tuple(dict.fromkeys(server.name for server in servers if server.language_by_name(file_name)))

    def route(self, folder: Path, name: str, names: tuple[str, ...]) -> Route:
        """Choose among the servers with these *names*, for a file with this *name* in *folder*."""
        route = self._choose_answering(folder, name, names)
        if (framework := framework_of(name)) and framework.plugin_checks_from:
            self._add_type_checker(route, folder, framework)
        return route

    def has_stand_in(
        self, resolved: ResolvedServer, route: Route, folder: Path, name: str, names: tuple[str, ...]
    ) -> bool:
        return self._route_without(resolved, route, folder, name, names) is not None

    def pass_over(self, resolved: ResolvedServer, cause: str) -> None:
        self._passed_over[resolved.key], self._has_passed_over = cause, True

    def refresh(self, *, has_project_changed: bool, programs: Callable[[Path], bool]) -> bool:
        """Look again at the trust, and at some roots' programs. Returns whether choices may differ from now on."""
        located = (item for item in self._located.items() if programs(item[0][1]))
        self._environments = EnvironmentSearch(self._workspace, self._catalog.python)
        trusted, withheld = self._catalog.is_trusted(), self._catalog.withheld()
        outdated = (
            has_project_changed
            or (trusted, withheld) != (self._trusted, self._withheld)
            or any(self._search(server, root) != found for (_, root), (server, found) in located)
        )
        if outdated:
            self._passed_over.clear()
        outdated, self._has_passed_over = outdated or self._has_passed_over, False
        if outdated:
            self._trusted, self._withheld = trusted, withheld
            self._take_servers()
        return outdated

    def requests(self) -> list[TrustRequest]:
        met = (found for _, found in self._located.values())
        return list(dict.fromkeys(request for found in met for request in (*found.refused, *found.approved)))

    def is_rooted(self, server: ServerConfig, root: Path) -> bool:
        markers = (*server.roots, *server.outer_roots)
        entry = self._servers.get(server.name, server)  # A located program would pass for a command that the user set.
        return self._is_asked_for(entry, root) or bool(marked([root], markers))

    def why(self, resolved: ResolvedServer) -> str:
        server = resolved.server
        if server.origin:
            return f"defined in {server.origin}"
        if self._is_named_in_use(server):
            return "named in `use`"
        for marker in server.chosen_by:
            if marked(folders_above(resolved.root, self._workspace), [marker]):
                return f"the project has {marker}"
        return "its command is set" if resolved.chosen else "the default for this language"

    def _take_servers(self) -> None:
        catalog = self._catalog
        servers = catalog.servers(trusted=self._trusted, withheld=self._withheld)
        self._servers = {server.name: evolve(server, script_suffix=self._script_suffix) for server in servers}
        self._untrusted = catalog.untrusted(trusted=self._trusted, withheld=self._withheld)
        self._use = catalog.use(self._withheld) or ()
        self._located.clear()

    def _choose_answering(self, folder: Path, name: str, names: tuple[str, ...]) -> Route:
        """A server that has never answered is replaced by the next of its role, if there is one."""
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
        """The route that the file would have without this server. It is None unless another server joins *route*."""
        other = self._choose_answering(folder, name, tuple(n for n in names if n != resolved.server.name))
        return other if any(one not in route.resolved_servers for one in other.resolved_servers) else None

    def _choose(self, folder: Path, name: str, names: tuple[str, ...]) -> Route:
        route = Route()
        covering = [self._servers[n] for n in names if n in self._servers and self._servers[n].language_by_name(name)]
        # A command answers no questions, and is mostly a linter, so it runs beside the built-in servers.
        if any(server.origin and not server.is_command for server in covering):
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
        """Add to *route* the first of these alternatives that can run. Those that the project asks for come first."""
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
        if any(one.server.reach == "project" and not one.server.is_command for one in route.resolved_servers):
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
        # The user has either written this path, or approved the project's entry that gives it.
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
