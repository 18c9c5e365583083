"""The choice among the servers for a type of file, by what the project asks for and what is installed and trusted."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.declared import is_worth_running, why_set_aside
from passive_lsp.catalog.install_hints import install_advice
from passive_lsp.catalog.locate import Located, Locator, Search
from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.catalog.resolved import FoundCheck, ResolvedServer, Route
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.settings_checks import checks_of, unparsed_settings
from passive_lsp.catalog.table import built_in
from passive_lsp.core.render import TRUST_COMMAND, escaped
from passive_lsp.discovery.checks import Declarations
from passive_lsp.log import log
from passive_lsp.system.paths import relative_name


class ServerChooser:
    """Owns the servers in use, the outcome of each search for one, and the list of those that have never answered."""

    def __init__(self, catalog: Catalog, script_suffix: Callable[[str], str], declarations: Declarations) -> None:
        self.declarations = declarations
        self._catalog, self._workspace, self._script_suffix = catalog, catalog.root, script_suffix
        self._permissions = catalog.permissions()
        self._search = Search(catalog)
        self._located: dict[tuple[object, tuple[str, ...], Path], tuple[ServerConfig, Located]] = {}
        self._passed_over: dict[str, str] = {}
        """For each server that has never answered, by its key: how it failed."""
        self._has_passed_over = False
        self._remarks_on_trust: set[str] = set()
        self._take_servers()

    def servers(self) -> Iterable[ServerConfig]:
        stand_ins = self._stand_ins.items() if self._permissions.untrusted_folder else ()
        return [*self._servers.values(), *(server for name, server in stand_ins if name not in self._servers)]

    def checks(self) -> Iterable[ServerConfig]:
        """The declared checks that are in force, or would be in a trusted folder."""
        return self._checks.values()

    def asking_for(self, server: ServerConfig, root: Path) -> list[ServerConfig]:
        """The checks that ask for this server, and run in its part of the project."""
        checks = () if self._permissions.untrusted_folder else self._checks.values()
        asking = (one for one in checks if one.declared and one.declared.asks_for == server.name)
        folders = ((one, self._workspace / one.workspace_folder) for one in asking)
        return [one for one, folder in folders if root.is_relative_to(folder) or folder.is_relative_to(root)]

    def found(self, entry: ServerConfig) -> FoundCheck:
        declared = entry.declared
        assert declared
        located = self._find(entry, self._root(entry, self._workspace))
        is_named = not (located.resolved or located.withheld or declared.is_implied or declared.asks_for)
        missing = f"`{declared.text}` is not run: {entry.command[0]} was not found. {install_advice(entry)}"
        resolved = located.resolved if is_worth_running(entry) else None
        return FoundCheck(entry, declared, resolved, escaped(missing) if is_named and not declared.may_fail else "")

    def names_for(self, file_name: str) -> tuple[str, ...]:
        """The servers and checks that take a file of this name, including those that wait for trust."""
        servers = [*self._servers.values(), *(server for server, _ in self._unapproved)]
        checks = (key for key, entry in self._checks.items() if entry.language_by_name(file_name))
        return (*dict.fromkeys(server.name for server in servers if server.language_by_name(file_name)), *checks)

    def route(self, folder: Path, name: str, names: tuple[str, ...]) -> Route:
        """Choose among the servers with these *names*, for a file with this *name* in *folder*."""
        route = self._choose_answering(folder, name, names)
        for profile in self._catalog.languages:
            if name.lower().endswith(profile.plugin_suffixes):
                profile.language.complete_route(route, name, self.servers(), partial(self._resolved_for, folder))
        readers = (self._servers[one] for one in names if one in self._servers)
        for file, fault in unparsed_settings(folders_above(folder, self._workspace), readers):
            place = f"{relative_name(file, self._workspace)}:{fault.line}"
            if file.name != name:  # A settings file's own fault is its result.
                route.obstacles.append(escaped(f"the checks that are set up in {place} cannot run: {fault.message}"))
        checks = self._checks_in(folder, names)
        if not self._permissions.untrusted_folder:
            route.checks = list(map(self.found, checks))
        elif any(entry.declared and not entry.declared.is_implied for entry in checks):
            route.awaiting_trust.append(remark := self._held_for_trust("the project's declared checks are not run"))
            route.notes.append(f"Note: {remark}.")
        return route

    def settings_checks(self, file: Path) -> list[ResolvedServer]:
        """Nothing is said of one whose program is missing, since its tool is then missing too."""
        found = (self._find(entry, file.parent).resolved for entry in checks_of(file, self._servers))
        return list(filter(None, found))

    def has_stand_in(
        self, resolved: ResolvedServer, route: Route, folder: Path, name: str, names: tuple[str, ...]
    ) -> bool:
        return not resolved.server.declared and self._route_without(resolved, route, folder, name, names) is not None

    def pass_over(self, resolved: ResolvedServer, cause: str) -> None:
        self._passed_over[resolved.key], self._has_passed_over = cause, True

    def refresh(self, *, has_project_changed: bool, programs: Callable[[Path], bool], for_stop: bool) -> bool:
        """Look again at the trust, and at some roots' programs. Returns whether choices may differ from now on."""
        due = ((root, *item) for (*_, root), item in self._located.items() if for_stop or not item[0].runs_at_stop)
        located = (item for item in due if programs(item[0]))
        self._search = Search(self._catalog)
        permissions = self._catalog.permissions()
        outdated = (
            has_project_changed
            or permissions != self._permissions
            or any(self._locate(server, root) != found for root, server, found in located)
        )
        if outdated:
            self._passed_over.clear()
        outdated, self._has_passed_over = outdated or self._has_passed_over, False
        if outdated:
            self._permissions = permissions
            self._take_servers()
        return outdated

    def is_rooted(self, server: ServerConfig, root: Path) -> bool:
        markers = (*server.roots, *server.outer_roots)
        # A located program would pass for a command that the user set.
        entry = server if server.declared else self._servers.get(server.name, server)
        return self._is_asked_for(entry, root) or bool(marked([root], markers))

    def why(self, resolved: ResolvedServer) -> str:
        server = resolved.server
        if server.origin:
            return f"defined in {server.origin}"
        if server.declared:
            return f"declared in {server.declared.place}"
        if self._is_named_in_use(server):
            return "named in `use`"
        if self._is_declared(server, resolved.root):
            return "the project declares its tool"
        for marker in server.chosen_by:
            if marked(folders_above(resolved.root, self._workspace), [marker]):
                return f"the project has {marker}"
        return "its command is set" if resolved.chosen else "the default for this language"

    def _take_servers(self) -> None:
        catalog, permissions = self._catalog, self._permissions
        self._servers = self._by_name(catalog.servers(permissions))
        self._stand_ins = self._by_name(catalog.stand_ins(permissions))
        self._unapproved = catalog.unapproved(permissions)
        self._use = catalog.use(permissions) or ()
        entries = (entry for entry in self.declarations.entries if not why_set_aside(entry, catalog, permissions))
        checks = enumerate([*entries, *catalog.stop_checks(permissions)])
        self._checks = {f"#{at}": evolve(entry, script_suffix=self._script_suffix) for at, entry in checks}
        self._located.clear()

    def _checks_in(self, folder: Path, names: Iterable[str]) -> list[ServerConfig]:
        entries = (self._checks[name] for name in names if name in self._checks)
        return [entry for entry in entries if folder.is_relative_to(self._workspace / entry.workspace_folder)]

    def _is_declared(self, server: ServerConfig, root: Path) -> bool:
        return bool(self.asking_for(server, root))

    def _by_name(self, servers: Iterable[ServerConfig]) -> dict[str, ServerConfig]:
        return {server.name: evolve(server, script_suffix=self._script_suffix) for server in servers}

    def _choose_answering(self, folder: Path, name: str, names: tuple[str, ...]) -> Route:
        """A server that has never answered is replaced by the next of its role, if there is one."""
        route = self._choose(folder, name, names)
        for resolved in route.resolved_servers:
            cause = resolved.server.name in names and self._passed_over.get(resolved.key)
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
        checks = () if self._permissions.untrusted_folder else self._checks_in(folder, names)
        replaced = {entry.declared.replaces for entry in checks if entry.declared}
        alone: list[ServerConfig] = []
        roles: dict[str, list[ServerConfig]] = {}
        for server in (one for one in covering if one.name not in replaced):
            is_declared = self._is_declared(server, self._root(server, folder))
            alone += [server] * is_declared
            is_alone = server.origin or self._is_named_in_use(server) or not server.role
            roles.setdefault(f"only {server.name}" if is_alone else server.role, []).extend(
                [server] * (not is_declared)
            )
        for server in alone:
            self._choose_among([server], folder, route)
        filled = {resolved.server.role for resolved in route.resolved_servers}
        for role, rivals in roles.items():  # Beside a declared server, its role needs no default.
            asked_for = [
                one for one in rivals if role not in filled or self._is_asked_for(one, self._root(one, folder))
            ]
            self._choose_among(asked_for, folder, route)
        if route.awaits_trust:
            self._add_stand_ins(route, folder, name)
        for server, cause in self._unapproved:
            if server.name in names:
                (route.notes if route.resolved_servers else route.obstacles).append(self._held_for_trust(cause))
        route.awaiting_trust = [one for one in (*route.obstacles, *route.notes) if one in self._remarks_on_trust]
        route.notes = [f"Note: {note}." for note in route.notes]
        return route

    def _choose_among(self, rivals: list[ServerConfig], folder: Path, route: Route) -> None:
        """Add to *route* the first of these alternatives that can run. Those that the project asks for come first."""
        rooted = [(server, self._root(server, folder)) for server in rivals]
        asked_for = [pair for pair in rooted if self._is_asked_for(*pair)]
        route.last_word = next((server for server, _ in asked_for if server.last_word_on), route.last_word)
        remarks: list[str] = []
        is_one_withheld = False
        for server, root in [*asked_for, *(p for p in rooted if p[0].fallback and p not in asked_for)]:
            found = self._find(server, root)
            if found.withheld:
                if not (asked_for or is_one_withheld):  # This one is installed, so trust is the shorter way.
                    remarks.clear()
                if asked_for or not is_one_withheld or found.resolved:
                    remarks.append(self._withheld_remark(server, root, found.withheld))
                route.awaits_trust = is_one_withheld = True
            if found.resolved:
                route.resolved_servers.append(found.resolved)
                # Only a server that was asked for is worth a word when another one does the job.
                route.notes += remarks if asked_for or found.withheld else []
                if (needed := server.syntax_only_without) and not marked([root], needed):
                    route.notes.append(f"{server.name} checks only syntax without {' or '.join(needed)}")
                if fault := self._search.toolchain(server.toolchain).fault_in_setting():
                    route.notes.append(escaped(fault))
                return
            if not remarks and self.is_rooted(server, root):
                program, advice = server.adapted or server.command[0], install_advice(server)
                remarks.append(f"{server.name} is not installed: {program} was not found. {advice}")
                route.missing.append(server)
        route.obstacles += remarks[:1]

    def _add_stand_ins(self, route: Route, folder: Path, name: str) -> None:
        """Fill the roles that have no server, in a file whose own server waits for trust."""
        for server in self._stand_ins.values():
            is_vacant = all(one.server.role != server.role for one in route.resolved_servers)
            is_needed = is_vacant and server.language_by_name(name)
            if is_needed and (resolved := self._resolved_for(folder, server)):
                route.resolved_servers.append(resolved)

    def _resolved_for(self, folder: Path, server: ServerConfig) -> ResolvedServer | None:
        return self._find(server, self._root(server, folder)).resolved

    def _withheld_remark(self, server: ServerConfig, root: Path, program: Path) -> str:
        clone = self._catalog.untrusted_clone(root)
        where = f" in the repository {escaped(relative_name(clone, self._workspace))}" if clone else ""
        if server.runs_project_code:
            return self._held_for_trust(f"{server.name} is not run{where}, since it can run the project's own code")
        return self._held_for_trust(f"the project's own {escaped(program.name)} is not run{where}")

    def _held_for_trust(self, cause: str) -> str:
        """The remark for the model. Only the log gets the command that approves."""
        if (remark := f"{cause}. That waits for the user's trust") not in self._remarks_on_trust:
            self._remarks_on_trust.add(remark)
            log().info("trust.awaited", cause=cause, approve_with=TRUST_COMMAND)
        return remark

    def _find(self, server: ServerConfig, root: Path) -> Located:
        if (
            key := ((server.name, server.declared and server.declared.number), server.command, root)
        ) not in self._located:
            self._located[key] = server, self._locate(server, root)
        return self._located[key][1]

    def _locate(self, server: ServerConfig, root: Path) -> Located:
        untrusted = self._permissions.untrusted_folder or self._catalog.untrusted_clone(root)
        locator = Locator(server, root, self._search, untrusted)
        return locator.locate(chosen=self._is_asked_for(server, root))

    def _root(self, server: ServerConfig, folder: Path) -> Path:
        return self._search.root(server, folder, self.servers())

    def _is_asked_for(self, server: ServerConfig, root: Path) -> bool:
        if server.settings_of:  # A declared check fails by itself, and may read other settings.
            declared = (entry.declared for entry in self._checks.values() if entry.declared)
            return not any(name in one.decides_for for one in declared for name in server.settings_of)
        if server.origin or server.declared or self._is_named_in_use(server) or self._is_declared(server, root):
            return True
        if server.command != built_in()[server.name].command:
            return True
        return bool(marked(folders_above(root, self._workspace), server.chosen_by))

    def _is_named_in_use(self, server: ServerConfig) -> bool:
        return server.name in self._use
