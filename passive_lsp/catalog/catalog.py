"""The configuration of one workspace. Servers that the project defines are kept separate until it is trusted."""

import json
import os
import shlex
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import asdict, evolve

from passive_lsp.catalog.plugins import Plugins, load_claude_plugins, load_entry_points, load_plugins, merge
from passive_lsp.catalog.plugins.claude import claude_settings_files
from passive_lsp.catalog.python.environment import PythonSetting
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.settings import PROJECT_FILE, Layer, combine, read_layers, user_file, user_server_limit
from passive_lsp.catalog.table import assemble, built_in, table_for_approvals
from passive_lsp.catalog.trust.approvals import Trust, TrustRequest
from passive_lsp.core.render import escaped
from passive_lsp.system.paths import is_home_or_top

_Table = Mapping[str, ServerConfig]
_SHOWN_FOR_TRUST = ("env", "settings", "initialization_options", "workspace_folder")


class Catalog:
    """The settings and server definitions of one workspace, read once at construction.

    It holds two server tables: one with the project's own server settings, and one without them, for use while the
    project is not trusted.
    """

    def __init__(self, root: Path, config: Mapping[str, Any] | None = None, plugins: Iterable[Path] = ()) -> None:
        if not root.is_dir():
            raise NotADirectoryError(f"The workspace root {root} is not a folder. Give the project's top folder.")
        if is_home_or_top(root) and not (root / PROJECT_FILE).is_file():
            raise SettingsError(
                f"{root} is a home or top folder, not a project: every file in it would be scanned and indexed. "
                f"Give the project's own folder, or put an empty {PROJECT_FILE} here if this is one."
            )
        self.root = root
        self.trust = Trust(root)
        layers = read_layers(root, config)
        self.settings = combine(layers)
        self.user_server_limit = user_server_limit(layers)
        self.python = PythonSetting.read(layers, root)
        given, installed = list(plugins), load_entry_points(root)
        all_plugins = self._plugins_of(layers, given, installed)
        self.skipped = list(map(str, all_plugins.skipped))
        """Plugin entries that could not be loaded, each with its file and reason."""
        self._with_project = assemble(all_plugins.servers, layers)  # This validates the entries, so it comes first.
        restricted = list(map(_restricted, layers))
        users_plugins = self._plugins_of(restricted, given, installed)
        self._without_project = _assemble_untrusted(users_plugins, restricted, built_in())
        self.requested = _differing(self._with_project, self._without_project)
        """The servers that the project's own settings add or change."""
        self._for_approval: tuple[_Table, _Table] = {}, {}
        if self.requested:
            self._for_approval = (
                assemble(all_plugins.servers, layers, table_for_approvals()),
                _assemble_untrusted(users_plugins, restricted, table_for_approvals()),
            )
        self._users_use = _overridden_use(layers)
        for name in self.settings.use or ():
            if name not in self._with_project:
                origin = next(layer.origin for layer in reversed(layers) if "use" in layer.values)
                known = ", ".join(self._with_project)
                raise SettingsError(f"{origin}: use names {name!r}, which is not a known server. Known: {known}.")

    def sources(self) -> list[Path]:
        """Return the files from which the catalog was read. A change to one of them may change the catalog."""
        plugins = {Path(server.origin) for server in self._with_project.values() if server.plugin_root}
        claude = claude_settings_files(self.root) if self.settings.claude_plugins else []
        return [user_file(), self.root / PROJECT_FILE, self.root / "pyproject.toml", *plugins, *claude]

    def is_like(self, other: "Catalog") -> bool:
        mine, theirs = ((c.settings, c._users_use, c._with_project, c._without_project) for c in (self, other))
        return mine == theirs

    def requests(self) -> list[TrustRequest]:
        """All that the project's own settings ask the user to approve: its servers, and its `use`."""
        return list(filter(None, [self.request(), self._use_request()]))

    def request(self) -> TrustRequest | None:
        """What `passive-lsp trust` must approve before the project's own servers run."""
        if not self.requested:
            return None
        with_project, without_project = self._for_approval
        requested = _differing(with_project, without_project)
        files = [
            file
            for server in requested
            for word in server.command
            for file in {self.root / word, self.root / server.workspace_folder / word}
            if file.is_relative_to(self.root)
        ]
        programs = TrustRequest.covering("\n".join(map(_describe, requested)), sorted(files))
        # The digest also covers the fields that are not shown, so a change to any field voids the approval.
        own_fields = [_own_fields(server, without_project.get(server.name)) for server in requested]
        digest = TrustRequest.covering(programs.digest + json.dumps(own_fields, sort_keys=True, default=str), ()).digest
        return TrustRequest("\n".join(map(_describe, self.requested)), digest)

    def is_trusted(self) -> bool:
        request = self.request()
        return request is None or self.trust.approves(request)

    def withheld(self) -> tuple[str, ...]:
        """The servers that the project's `use` turns on against the user's own, while that is not approved."""
        request = self._use_request()
        return self._turned_on() if request and not self.trust.approves(request) else ()

    def use(self, withheld: Collection[str]) -> tuple[str, ...] | None:
        """The `use` in force. The user's own choice for a role takes the place of a server that is withheld."""
        if not (withheld and self.settings.use):
            return self.settings.use
        table, kept = self._with_project, [name for name in self.settings.use if name not in withheld]
        vacant = {table[name].role for name in withheld} - {table[name].role for name in kept} - {""}
        return (*kept, *(name for name in self._users_use or () if name in table and table[name].role in vacant))

    def servers(self, *, trusted: bool, withheld: Collection[str] = ()) -> list[ServerConfig]:
        return _used((self._with_project if trusted else self._without_project).values(), self.use(withheld))

    def untrusted(self, *, trusted: bool, withheld: Collection[str]) -> list[tuple[ServerConfig, str]]:
        """The servers that do not run as the project asks, each with the cause."""
        changed = [] if trusted else _used(self.requested, self.use(withheld))
        return [
            *((server, f"the project's own settings for {server.name} are not trusted") for server in changed),
            *(
                (self._with_project[name], f"{name} is not run, since the user's own `use` leaves it out")
                for name in withheld
            ),
        ]

    def _turned_on(self) -> tuple[str, ...]:
        """The servers that the project's `use` names and the user's own `use` leaves out."""
        if self._users_use is None:
            return ()
        used = _used(self._with_project.values(), self.settings.use)
        return tuple(sorted(server.name for server in used if server.name not in self._users_use))

    def _use_request(self) -> TrustRequest | None:
        """This is separate from `request`, so that a change to `use` does not void the approval of the servers."""
        if not (names := self._turned_on()):
            return None
        return TrustRequest.covering(escaped(f"{', '.join(names)}, which your own `use` leaves out"), ())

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


def _restricted(layer: Layer) -> Layer:
    """Of a project that is not trusted, only the server settings that start no program count."""
    if not layer.from_project:
        return layer
    entries = layer.values.get("servers", {})
    harmless = {name: {k: v for k, v in entry.items() if _starts_nothing(k, v)} for name, entry in entries.items()}
    return evolve(layer, values={"servers": harmless})


def _assemble_untrusted(plugins: Plugins, layers: list[Layer], table: _Table) -> _Table:
    """An entry that only amends a server defined by the project is dropped, since that server is absent here."""
    known, kept = set(assemble(plugins.servers, [], table)), []
    for layer in layers:
        entries = {
            name: entry
            for name, entry in layer.values.get("servers", {}).items()
            if name in known or {"command", "languages"} <= entry.keys()
        }
        known |= entries.keys()
        kept.append(evolve(layer, values={"servers": entries}))
    return assemble(plugins.servers, kept, table)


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


def _own_fields(server: ServerConfig, plain: ServerConfig | None) -> dict[str, Any]:
    usual = asdict(plain or ServerConfig(name="", command=(), languages={}))
    return {key: value for key, value in asdict(server).items() if value != usual[key]}


def _describe(server: ServerConfig) -> str:
    lines = [f"{server.name}: {shlex.join(server.command)}", f"  for {', '.join(server.languages)}"]
    lines += [
        f"  {key} = {json.dumps(value, default=str)}" for key in _SHOWN_FOR_TRUST if (value := getattr(server, key))
    ]
    return "\n".join(map(escaped, lines))
