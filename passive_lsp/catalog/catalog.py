"""The configuration of one workspace. Servers that the project defines are kept separate until it is trusted."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import asdict, evolve

from passive_lsp.catalog.plugins import load_claude_plugins, load_entry_points, load_plugins, merge
from passive_lsp.catalog.plugins.claude import claude_settings_files
from passive_lsp.catalog.python_environment import PythonSetting
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.settings import PROJECT_FILE, Layer, combine, read_layers, user_file
from passive_lsp.catalog.table import assemble, built_in, table_for_approvals
from passive_lsp.catalog.trust import Trust, TrustRequest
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
        self._plugins = list(plugins)
        layers = read_layers(root, config)
        self.settings = combine(layers)
        self.python = PythonSetting.read(layers, root)
        self.skipped: list[str] = []
        """Plugin entries that could not be loaded, each with its file and reason."""
        self._with_project, self._without_project = self._load_both(layers, built_in())
        self.requested = _differing(self._with_project, self._without_project)
        """The servers that the project's own settings add or change."""
        self._for_approval = self._load_both(layers, table_for_approvals()) if self.requested else ({}, {})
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
        mine, theirs = ((one.settings, one._with_project, one._without_project) for one in (self, other))
        return mine == theirs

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

    def servers(self, *, trusted: bool) -> list[ServerConfig]:
        servers = self._with_project if trusted else self._without_project
        return [server for server in servers.values() if self.is_used(server)]

    def is_used(self, server: ServerConfig) -> bool:
        return server.diagnostics and (self.settings.use is None or server.name in self.settings.use)

    def _load_both(self, layers: list[Layer], table: _Table) -> tuple[_Table, _Table]:
        """The servers with the project's own settings, and without them."""
        return self._load(layers, table), self._load(list(map(self._restricted, layers)), table, untrusted=True)

    def _load(self, layers: list[Layer], table: _Table, *, untrusted: bool = False) -> _Table:
        folders = [
            layer.folder / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user
            for layer in layers
            for name in layer.values.get("plugins", ())
        ]
        sources = [load_plugins([*folders, *self._plugins], self.root), load_entry_points(self.root)]
        if self.settings.claude_plugins and combine(layers).claude_plugins:
            sources.append(load_claude_plugins(self.root))
        plugins = merge(*sources)
        if not untrusted:
            self.skipped = list(map(str, plugins.skipped))
            return assemble(plugins.servers, layers, table)
        known = set(assemble(plugins.servers, [], table))
        for number, layer in enumerate(layers):
            # Drop an entry that only amends a server defined by the project, since that server is absent here.
            entries = {
                name: entry
                for name, entry in layer.values.get("servers", {}).items()
                if name in known or {"command", "languages"} <= entry.keys()
            }
            known |= entries.keys()
            layers[number] = evolve(layer, values={"servers": entries})
        return assemble(plugins.servers, layers, table)

    @staticmethod
    def _restricted(layer: Layer) -> Layer:
        if not layer.from_project:
            return layer
        entries = layer.values.get("servers", {})
        harmless = {name: {k: v for k, v in entry.items() if _starts_nothing(k, v)} for name, entry in entries.items()}
        return evolve(layer, values={"servers": harmless})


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
