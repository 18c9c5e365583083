"""The routes of files: their servers and roots. The `ServerChooser` is asked once for files that are alike."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.catalog import Catalog, Permissions
from passive_lsp.catalog.chooser import ServerChooser
from passive_lsp.catalog.declared import OUT_OF_SCOPE, narrowed, standing_of, working_folders
from passive_lsp.catalog.markers import NameMatcher, file_of, is_changed, is_near
from passive_lsp.catalog.resolved import FoundCheck, ResolvedServer, Route
from passive_lsp.catalog.scripts import Scripts
from passive_lsp.catalog.server import ServerConfig, endings_of
from passive_lsp.catalog.settings_checks import settings_checks
from passive_lsp.core.diagnostic import Doubt
from passive_lsp.core.edits import Change
from passive_lsp.discovery.checks import Declarations, discover
from passive_lsp.files.walker import entries_of
from passive_lsp.language import Links, Profile
from passive_lsp.log import logging_internal_errors


class Router:
    """Owns the cache of routes, and knows when the project has outdated it."""

    def __init__(self, catalog: Catalog, declarations: Declarations | None = None) -> None:
        """Without *declarations* it reads the project's, which may take a while."""
        self._catalog = catalog
        self._workspace = catalog.root
        self._routes: dict[tuple[str, tuple[str, ...], str], Route] = {}
        self._narrowed: dict[tuple[int, object], Route] = {}
        self._by_kind: dict[tuple[str, ...], tuple[str, ...]] = {}
        self.languages = catalog.languages
        self._plugin_suffixes = {suffix for profile in self.languages for suffix in profile.plugin_suffixes}
        self._links: dict[str, Links] = {}
        self._settings_names = NameMatcher(file_of(name) for one in settings_checks().values() for name in one.roots)
        self._scripts = Scripts(catalog.root, self.languages)
        self._chooser = ServerChooser(catalog, self._script_suffix, declarations or self._discover())
        self._forget_routes()

    @property
    def declarations(self) -> Declarations:
        return self._chooser.declarations

    def checks(self) -> list[FoundCheck]:
        """The declared checks that are in force, or would be in a trusted folder."""
        return list(map(self._chooser.found, self._chooser.checks()))

    def wants_listed_text(self, path: str) -> bool:
        """Some declared checks read every file that is not ignored. The scanning thread may call this."""
        return self._reads_all_files or self.wants_text(path)

    def wants_text(self, path: str) -> bool:
        """Whether any server may check this file or depend on it. The scanning thread may call this."""
        lower = path.lower()
        is_known_type = lower[lower.rfind(".") :] in self._kinds or lower.endswith(self._endings)
        return is_known_type or self.is_marker(path) or self._scripts.follows(path)

    def route(self, path: str) -> Route:
        route = self._route_by_type(path)
        if route.checks:
            if (key := (id(route), standing := standing_of(path, route))) not in self._narrowed:
                self._narrowed[key] = narrowed(route, standing)
            route = self._narrowed[key]
        if path.rpartition("/")[2] in self._settings_names and self.is_marker(path):
            checks = self._chooser.settings_checks(self._workspace / path)
            route = evolve(route, resolved_servers=[*route.resolved_servers, *checks])
        if any(resolved.path_filter for resolved in route.resolved_servers):
            covering = [one for one in route.resolved_servers if not one.path_filter or one.path_filter.admits(path)]
            return evolve(route, resolved_servers=covering)
        return route

    def linked_to(self, path: str, listed: Collection[str]) -> list[ResolvedServer]:
        """The servers whose files may import this one. *listed* are the workspace's files."""
        is_data = not self.is_marker(path)
        profiles = (
            one for one in self.languages if path.endswith(one.suffixes) or (is_data and path.endswith(one.reads))
        )
        return [resolved for profile in profiles for resolved in self._links_of(profile, listed).readers_of(path)]

    def checks_concerned_by(self, change: Change) -> list[ResolvedServer]:
        """The declared checks whose settings this changes, and those of other folders that can read the file."""

        def is_concerned(entry: ServerConfig) -> bool:
            changed = (marker for marker in entry.config if is_changed(marker, change))
            top = self._workspace
            is_configured = any(is_near(marker, change.path, top, top / entry.workspace_folder) for marker in changed)
            return is_configured or (entry.reach == "project" and entry.depends_on(change.path))

        found = map(self._chooser.found, filter(is_concerned, self._chooser.checks()))
        return [check.resolved for check in found if check.resolved]

    def notes_on(self, edited: Collection[str], listed: Collection[str], changes: Mapping[str, Change]) -> list[str]:
        """What the model should know of how these files, and those that use them, are checked."""
        notes = [note for path in edited for note in self.route(path).notes]
        for profile in self.languages:
            if own := [path for path in edited if path.endswith(profile.suffixes)]:
                notes += self._links_of(profile, listed).notes(own, changes)
        return list(dict.fromkeys(notes))

    def awaiting_trust(self, edited: Iterable[str]) -> list[str]:
        """What is not run for these files until the user approves it."""
        return list(dict.fromkeys(remark for path in edited for remark in self.route(path).awaiting_trust))

    def _links_of(self, profile: Profile, listed: Collection[str]) -> Links:
        if profile.name not in self._links:
            self._links[profile.name] = profile.language.links(self._workspace, listed, self._route_by_type)
        return self._links[profile.name]

    def is_out_of_scope(self, path: str) -> bool:
        """Whether the configuration of one of the file's servers leaves it out. A declared tool's does so by intent."""
        filters = ((one.server.name, one.path_filter) for one in self._route_by_type(path).resolved_servers)
        return any(own and not own.admits(path) and name not in self.route(path).doubts for name, own in filters)

    def doubt_on(self, resolved: ResolvedServer, path: str) -> Doubt | None:
        """Why no declared check of this server's tool would fail on what it finds in the file."""
        if resolved.server.name in (doubts := self.route(path).doubts):
            return doubts[resolved.server.name]
        asking = self._chooser.asking_for(resolved.server, resolved.root)
        return OUT_OF_SCOPE if asking and not any(one.admits(path) for one in asking) else None

    def has_stand_in(self, resolved: ResolvedServer, path: str) -> bool:
        """Whether another server would check the file if this one were not there."""
        folder, name, names = self._kind_of(path)
        return self._chooser.has_stand_in(resolved, self.route(path), self._workspace / folder, name, names)

    def pass_over(self, resolved: ResolvedServer, cause: str) -> None:
        """From the next `refresh`, its files go to its stand-in, until a marker, a program or the trust changes."""
        self._chooser.pass_over(resolved, cause)

    def _route_by_type(self, path: str) -> Route:
        folder, name, names = self._kind_of(path)
        if (route := self._routes.get(key := (folder, names, self._plugin_suffix(name)))) is None:
            route = self._routes[key] = self._chooser.route(self._workspace / folder, name, names)
        return route

    def _kind_of(self, path: str) -> tuple[str, str, tuple[str, ...]]:
        """The folder that decides the file's route, the file's name, and the servers that take such a name."""
        folder, _, name = (path + self._script_suffix(path)).rpartition("/")
        kind = tuple(filter(self._kinds.__contains__, endings_of(name.lower())))
        if (names := self._by_kind.get(kind)) is None:
            names = self._by_kind[kind] = self._chooser.names_for(name)
        return self._nearest_marked(folder) if names or self._plugin_suffix(name) else "", name, names

    def _plugin_suffix(self, name: str) -> str:
        return suffix if (suffix := name[name.rfind(".") :].lower()) in self._plugin_suffixes else ""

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

    def refresh(
        self, changed: Collection[str], *, programs: Callable[[Path], bool] = lambda root: True, for_stop: bool = True
    ) -> bool:
        """Look again at markers and trust, and for programs at the roots that *programs* accepts.

        Returns whether routes may differ from now on.
        """
        has_changed = any(map(self.is_marker, changed)) or any(map(self._scripts.take_change, changed))
        if any(map(self.declarations.rest_on, changed)):
            earlier, found = self.declarations, self._discover()
            if set(found.faults) <= set(earlier.faults):  # A file that has just been broken turns no check off.
                self._chooser.declarations, has_changed = found, has_changed or earlier.entries != found.entries
        if outdated := self._chooser.refresh(has_project_changed=has_changed, programs=programs, for_stop=for_stop):
            self._forget_routes()
        return outdated

    def configured_by(self, change: Change) -> set[str]:
        """The names of the servers whose configuration this changes."""
        servers = self.servers() if self.is_marker(change.path) else ()
        return {server.name for server in servers if any(is_changed(marker, change) for marker in server.config)}

    def is_rooted(self, server: ServerConfig, root: Path) -> bool:
        """Whether the project is evidently one for this server, rather than holding a stray file."""
        return self._chooser.is_rooted(server, root)

    def why(self, resolved: ResolvedServer) -> str:
        """The reason that this server was chosen, for `doctor`."""
        return self._chooser.why(resolved)

    def servers(self) -> Iterable[ServerConfig]:
        return self._chooser.servers()

    def _discover(self) -> Declarations:
        with logging_internal_errors("reading the declared checks"):
            return discover(self._workspace, self._catalog.trust.folder)
        return Declarations(faults=("The declared checks were not read, after an internal error. See the log.",))

    def _forget_routes(self) -> None:
        catalog, checks = self._catalog, list(self._chooser.checks())
        self._reads_all_files = bool(catalog.settings.stop_checks) or any("*" in entry.languages for entry in checks)
        self._routes.clear()
        self._narrowed.clear()
        self._by_kind.clear()
        self._links.clear()
        tables = (catalog.servers(Permissions(has_project_servers=answer)) for answer in (True, False))
        everyone = [*chain.from_iterable(tables), *self.servers(), *checks]
        markers = {file_of(m) for s in everyone for m in (*s.roots, *s.outer_roots, *s.chosen_by, *s.config)}
        markers.update(file_of(marker) for server in everyone for marker in server.root_encloses)
        markers.update(marker for profile in self.languages for marker in profile.markers)
        endings = {key for server in everyone for key in (*server.languages, *server.reads)}
        toolchains = {server.toolchain for server in everyone}
        endings.update(*(profile.plugin_suffixes for profile in self.languages if profile.name in toolchains))
        self._kinds = {ending.lower() for ending in endings}
        self._endings = tuple(self._kinds)
        self._marker_heads = NameMatcher(marker.partition("/")[0] for marker in markers)
        self._marker_tails = NameMatcher(marker.rpartition("/")[2] for marker in markers)
        self._marked_folders = {folder: folder for folder in ("", *working_folders(checks))}
