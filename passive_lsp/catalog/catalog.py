"""The configuration of one workspace. Servers that the project defines are kept separate until they are approved."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from passive_lsp.catalog.plugins import Plugins, load_claude_plugins, load_entry_points, load_plugins, merge
from passive_lsp.catalog.plugins.claude import claude_settings_files
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.settings import (
    PROJECT_FILE,
    Layer,
    combine,
    read_layers,
    trusted_folders,
    user_file,
    user_server_limit,
)
from passive_lsp.catalog.table import assemble, built_in
from passive_lsp.catalog.trust.record import Trust
from passive_lsp.catalog.trust.requests import ApprovalRequest, servers_request, use_request
from passive_lsp.discovery.entries import stop_check_entry
from passive_lsp.discovery.tools import known_tools
from passive_lsp.files.root import covers
from passive_lsp.language import EnvironmentSetting, Languages
from passive_lsp.migrations import trust as version_1
from passive_lsp.system.paths import is_home_or_top

_Table = Mapping[str, ServerConfig]


@frozen(kw_only=True)
class Permissions:
    """The user's answers to a project. The defaults allow everything."""

    untrusted_folder: Path | None = None
    """The top of the project, unless it is trusted."""
    has_project_servers: bool = True
    """Whether the project's own `servers` and `plugins` settings count."""
    withheld: tuple[str, ...] = ()
    """The servers that the project's `use` turns on against the user's own, while that is not approved."""


class Catalog:
    """The settings and server definitions of one workspace, read once at construction.

    It holds two server tables: one with the project's own server settings, and one without them, for use until the
    user has approved those.
    """

    def __init__(
        self, root: Path, languages: Languages, config: Mapping[str, Any] | None = None, plugins: Iterable[Path] = ()
    ) -> None:
        if not root.is_dir():
            raise NotADirectoryError(f"The workspace root {root} is not a folder. Give the project's top folder.")
        if is_home_or_top(root) and not (root / PROJECT_FILE).is_file():
            raise SettingsError(
                f"{root} is a home or top folder, not a project: every file in it would be scanned and indexed. "
                f"Give the project's own folder, or put an empty {PROJECT_FILE} here if this is one."
            )
        self.root, self.languages = root, languages
        layers = read_layers(root, config)
        self._trusted_folders = trusted_folders(layers)
        self.trust = Trust(root, self._trusted_folders)
        self.settings = combine(layers)
        self.user_server_limit = user_server_limit(layers)
        self.environment_settings = dict(_environment_settings(layers, root, languages))
        given, installed = list(plugins), load_entry_points(root)
        all_plugins = self._plugins_of(layers, given, installed)
        self.skipped = list(map(str, all_plugins.skipped))
        """Plugin entries and settings that could not be used, each with its file and reason."""
        self.skipped += [
            f"Skipped trusted in {layer.origin}: a project cannot trust itself. Move it to {user_file()}."
            for layer in layers
            if layer.from_project and "trusted" in layer.values
        ]
        self._with_project = assemble(all_plugins.servers, layers, languages)  # This validates, so it comes first.
        restricted = list(map(_restricted, layers))
        users_plugins = self._plugins_of(restricted, given, installed)
        self._without_project = _assemble_unapproved(users_plugins, restricted, languages, built_in())
        self._requested = _differing(self._with_project, self._without_project)
        """The servers that the project's own settings add or change."""
        self._stop_checks = {True: _stop_checks(layers), False: _stop_checks(restricted)}
        self._requested += [entry for entry in self._stop_checks[True] if entry not in self._stop_checks[False]]
        for name in self.settings.skip_checks:
            if name not in known_tools():
                origin = next(layer.origin for layer in reversed(layers) if "skip_checks" in layer.values)
                raise SettingsError(f"{origin}: skip_checks names {name!r}. Known tools: {', '.join(known_tools())}.")
        self._written = next((_naming_programs(layer) for layer in layers if layer.from_project), {})

        def lay_over(table: _Table) -> tuple[_Table, _Table]:
            unapproved = _assemble_unapproved(users_plugins, restricted, languages, table)
            return assemble(all_plugins.servers, layers, languages, table), unapproved

        self._earlier_digest = partial(version_1.servers_digest, root, lay_over)
        self._users_use = _overridden_use(layers)
        for name in self.settings.use or ():
            if name not in self._with_project and name not in known_tools():
                origin = next(layer.origin for layer in reversed(layers) if "use" in layer.values)
                known = ", ".join(self._with_project)
                hint = " ".join(self.skipped) or f"Known: {known}."  # It may be in a plugin that could not be read.
                raise SettingsError(f"{origin}: use names {name!r}, which is not a known server. {hint}")

    def sources(self) -> list[Path]:
        """Return the files from which the catalog was read. A change to one of them may change the catalog."""
        plugins = {Path(server.origin) for server in self._with_project.values() if server.plugin_root}
        claude = claude_settings_files(self.root) if self.settings.claude_plugins else []
        return [user_file(), self.root / PROJECT_FILE, self.root / "pyproject.toml", *plugins, *claude]

    def is_like(self, other: "Catalog") -> bool:
        return self._outcome() == other._outcome()

    def requests(self) -> list[ApprovalRequest]:
        """All that the project's own settings ask the user to approve: its servers, and its `use`."""
        return list(filter(None, [self._servers_request(), self._use_request()]))

    def approve_own_programs(self) -> None:
        """Approve the programs that the project's settings name now. Only the user can overrule their own `use`."""
        if (servers := self._servers_request()) and not self.trust.approves(servers):
            self.trust.approve([servers, *filter(self.trust.approves, self.requests())])

    def permissions(self) -> Permissions:
        """What the user allows at this moment."""
        servers, use = self._servers_request(), self._use_request()
        return Permissions(
            untrusted_folder=None if self.trust.is_trusted else self.trust.folder,
            has_project_servers=servers is None or self.trust.approves(servers),
            withheld=self._turned_on() if use and not self.trust.approves(use) else (),
        )

    def untrusted_clone(self, folder: Path) -> Path | None:
        """The repository inside the workspace that holds *folder*, if there is one and it is not trusted itself."""
        if not folder.is_relative_to(self.root) or covers(str(self.root), str(folder)):
            return None
        trust = Trust(folder, self._trusted_folders)
        return None if trust.is_trusted else trust.folder

    def use(self, permissions: Permissions) -> tuple[str, ...] | None:
        """The `use` in force. The user's own choice for a role takes the place of a server that is withheld."""
        if not ((withheld := permissions.withheld) and self.settings.use):
            return self.settings.use
        table, kept = self._with_project, [name for name in self.settings.use if name not in withheld]
        vacant = {table[name].role for name in withheld} - {table[name].role for name in kept if name in table} - {""}
        return (*kept, *(name for name in self._users_use or () if name in table and table[name].role in vacant))

    def servers(self, permissions: Permissions) -> list[ServerConfig]:
        return _used(self.table(permissions).values(), self.use(permissions))

    def stop_checks(self, permissions: Permissions) -> list[ServerConfig]:
        return self._stop_checks[permissions.has_project_servers]

    def stand_ins(self, permissions: Permissions) -> list[ServerConfig]:
        """The default servers that take over a role while its own server waits for trust, whatever `use` says."""
        table = self.table(permissions)
        defaults = [one for one in built_in().values() if one.role and one.fallback and not one.runs_project_code]
        entries = ((default, table[default.name]) for default in defaults)
        return [default if own.runs_project_code else own for default, own in entries if own.diagnostics]

    def unapproved(self, permissions: Permissions) -> list[tuple[ServerConfig, str]]:
        """The servers that do not run as the project asks, each with the cause."""
        changed = [] if permissions.has_project_servers else _used(self._requested, self.use(permissions))
        return [
            *((server, f"the project's own settings for {server.name} are not approved") for server in changed),
            *(
                (self._with_project[name], f"{name} is not run, since the user's own `use` leaves it out")
                for name in permissions.withheld
            ),
        ]

    def _outcome(self) -> tuple[object, ...]:
        tables = self._with_project, self._without_project
        return self.settings, self._trusted_folders, self._users_use, self._written, tables

    def table(self, permissions: Permissions) -> _Table:
        return self._with_project if permissions.has_project_servers else self._without_project

    def _turned_on(self) -> tuple[str, ...]:
        """The servers that the project's `use` names and the user's own `use` leaves out."""
        if self._users_use is None:
            return ()
        used = _used(self._with_project.values(), self.settings.use)
        return tuple(sorted(server.name for server in used if server.name not in self._users_use))

    def _servers_request(self) -> ApprovalRequest | None:
        if not self._requested:
            return None
        return servers_request(self.root, self._written, self._requested, self._earlier_digest)

    def _use_request(self) -> ApprovalRequest | None:
        """This is a request of its own, so that a change to `use` does not void the approval of the servers."""
        return use_request(names) if (names := self._turned_on()) else None

    def _plugins_of(self, layers: list[Layer], given: list[Path], installed: Plugins) -> Plugins:
        """Load the plugins that these layers name, besides those *given* as an argument and the *installed* ones."""
        folders = [
            layer.folder / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user
            for layer in layers
            for name in layer.values.get("plugins", ())
        ]
        sources = [load_plugins([*folders, *given], self.root), installed]
        if self.settings.claude_plugins and combine(layers).claude_plugins:
            sources.append(load_claude_plugins(self.root))
        return merge(*sources)


def _environment_settings(
    layers: list[Layer], root: Path, languages: Languages
) -> Iterator[tuple[str, EnvironmentSetting]]:
    """The settings that have a language's name."""
    for profile in languages:
        layer = next((layer for layer in reversed(layers) if profile.name in layer.values), None)
        if layer and (value := layer.values[profile.name]):
            path = os.path.normpath(root / os.path.expanduser(value))  # noqa: PTH111 - Path's can raise
            setting = EnvironmentSetting(Path(path), layer.origin)
            fault = profile.language.toolchain(root, setting).fault_in_setting()
            # A fresh checkout lacks the environment that the project names, which must not stop all checking.
            if fault and (setting.path.exists() or not layer.from_project):
                raise SettingsError(f"{fault}.")
            yield profile.name, setting


def _restricted(layer: Layer) -> Layer:
    """Until a project's settings are approved, only the server settings that start no program count."""
    if not layer.from_project:
        return layer
    entries = layer.values.get("servers", {})
    harmless = {name: {k: v for k, v in entry.items() if _starts_nothing(k, v)} for name, entry in entries.items()}
    return evolve(layer, values={"servers": harmless})


def _stop_checks(layers: list[Layer]) -> list[ServerConfig]:
    commands = next((one.values["stop_checks"] for one in reversed(layers) if "stop_checks" in one.values), ())
    return [stop_check_entry(command, number) for number, command in enumerate(commands, 1)]


def _naming_programs(layer: Layer) -> dict[str, Any]:
    """The part of a project's settings that needs approval, as the project wrote it."""
    entries = layer.values.get("servers", {}).items()
    servers = {name: {k: v for k, v in entry.items() if not _starts_nothing(k, v)} for name, entry in entries}
    plugins = {key: layer.values[key] for key in ("plugins", "claude_plugins", "stop_checks") if layer.values.get(key)}
    return {"servers": {name: entry for name, entry in servers.items() if entry}} | plugins


def _assemble_unapproved(plugins: Plugins, layers: list[Layer], languages: Languages, table: _Table) -> _Table:
    """An entry that only amends a server defined by the project is dropped, since that server is absent here."""
    known, kept = set(assemble(plugins.servers, [], languages, table)), []
    for layer in layers:
        entries = {
            name: entry
            for name, entry in layer.values.get("servers", {}).items()
            if name in known or {"command", "languages"} <= entry.keys()
        }
        known |= entries.keys()
        kept.append(evolve(layer, values={"servers": entries}))
    return assemble(plugins.servers, kept, languages, table)


def _overridden_use(layers: list[Layer]) -> tuple[str, ...] | None:
    """The user's own `use`, if it is the project's that takes its place."""
    setting = [layer for layer in layers if "use" in layer.values]
    return tuple(setting[-2].values["use"]) if len(setting) > 1 and setting[-1].from_project else None


def _used(servers: Iterable[ServerConfig], use: Collection[str] | None) -> list[ServerConfig]:
    return [server for server in servers if server.diagnostics and (use is None or server.name in use)]


def _starts_nothing(key: str, value: object) -> bool:
    return key == "severity" or (key == "diagnostics" and not value)


def _differing(with_project: _Table, without_project: _Table) -> list[ServerConfig]:
    return [server for name, server in with_project.items() if server != without_project.get(name)]
