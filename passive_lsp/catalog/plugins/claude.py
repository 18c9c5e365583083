"""The user's enabled Claude Code plugins.

Invariant: a repository can switch any plugin off, but switch on only one that the user installed for it.
"""

import os
from pathlib import Path
from typing import Any

from attrs import define, field

from passive_lsp.catalog.plugins.documents import BAD_INPUT, InvalidDocument, object_at, read_optional
from passive_lsp.catalog.plugins.marketplace import Marketplace
from passive_lsp.catalog.plugins.plugin import Manifest, Plugin, folder_name, metadata_file
from passive_lsp.catalog.plugins.result import Plugins, merge, skip

REINSTALL = "Reinstall or remove the plugin in Claude Code."


def load_claude_plugins(project: Path) -> Plugins:
    user_settings, index, *_ = claude_settings_files(project)
    try:
        # Without these two files we cannot know which plugins the user has enabled.
        settings = read_optional(user_settings)
        installed = object_at(read_optional(index), "plugins")
    except InvalidDocument as error:
        return error.skipped
    return _Store(index.parent, project, settings).load(installed)


def claude_settings_files(project: Path) -> list[Path]:
    """The files that say which plugins are installed and enabled."""
    config = _folder_from("CLAUDE_CONFIG_DIR", Path("~/.claude"))
    store = _folder_from("CLAUDE_CODE_PLUGIN_CACHE_DIR", config / "plugins")
    own = [project / ".claude" / name for name in ("settings.local.json", "settings.json")]
    return [config / "settings.json", store / "installed_plugins.json", *own]


def _folder_from(variable: str, default: Path) -> Path:
    # Unlike `Path.expanduser`, this does not raise when there is no home folder.
    return Path(os.path.expanduser(os.environ.get(variable) or default)).absolute()  # noqa: PTH111


@define
class _Store:
    """Claude Code's plugin folder, as one project sees it. It caches the files it reads and collects read errors."""

    folder: Path
    project: Path
    user_settings: dict[str, Any]
    _documents: dict[Path, dict[str, Any]] = field(factory=dict)
    _marketplaces: dict[Path, Marketplace | None] = field(factory=dict)
    _problems: list[Plugins] = field(factory=list)

    @property
    def index(self) -> Path:
        return self.folder / "installed_plugins.json"

    def load(self, installed: dict[str, Any]) -> Plugins:
        loaded = [self._load_plugin(plugin_id, installs) for plugin_id, installs in installed.items()]
        return merge(*self._problems, *loaded)

    def _load_plugin(self, plugin_id: str, installs: Any) -> Plugins:
        try:
            install = self._install_for_project(installs)
            if install is None or (enabled := self._enabled_setting(plugin_id, install)) is False:
                return Plugins()
            plugin = self._plugin(plugin_id, install)
            if not (enabled or _enabled_by_default(plugin)):
                return Plugins()
            if not (plugin.root.is_dir() or plugin.listing.fields.get("lspServers")):
                return skip(self.index, plugin_id, f"its folder {plugin.root} is gone. {REINSTALL}")
            return plugin.load(self.project)
        except InvalidDocument as error:
            return error.skipped
        except BAD_INPUT as error:
            return skip(self.index, plugin_id, f"{error}. {REINSTALL}")

    def _install_for_project(self, installs: Any) -> dict[str, Any] | None:
        if not isinstance(installs, list) or not all(
            isinstance(object_at(install).get("installPath"), str) for install in installs
        ):
            raise ValueError('expected a list of installs, each with an "installPath"')
        project = self.project.resolve()
        scoped = [install for install in installs if install.get("projectPath")]
        here = [install for install in scoped if Path(str(install["projectPath"])).resolve() == project]
        here.sort(key=lambda install: install.get("scope") != "local")
        everywhere = [install for install in installs if install not in scoped]
        return next(iter(here + everywhere), None)

    def _enabled_setting(self, plugin_id: str, install: dict[str, Any]) -> Any:
        """Return the effective `enabledPlugins` value for this plugin, or None if it is not set."""
        users = object_at(self.user_settings, "enabledPlugins").get(plugin_id)
        for name in ("settings.local.json", "settings.json"):
            projects = object_at(self._read(self.project / ".claude" / name), "enabledPlugins").get(plugin_id)
            if projects is not None:
                return projects if projects is False or install.get("projectPath") else users
        return users

    def _plugin(self, plugin_id: str, install: dict[str, Any]) -> Plugin:
        name, _, market = plugin_id.rpartition("@")
        known = object_at(self._read(self.folder / "known_marketplaces.json"), market)
        root = self.folder / install["installPath"]
        origin, entry = self.index, object_at(install, "entryDeclarations")
        if marketplace := self._marketplace(known):
            if "lspServers" not in entry:
                origin = marketplace.file
            entry = marketplace.entry(name) | entry
            if object_at(known, "source").get("source") == "directory":
                # Claude Code runs these from their source, not from the installed copy.
                root = marketplace.folder_of(entry) or root
        return Plugin(
            root=root.resolve(),
            listing=Manifest(str(origin), entry),
            data=self.folder / "data" / folder_name(plugin_id),
            saved_options=object_at(self.user_settings, "pluginConfigs", plugin_id, "options"),
        )

    def _marketplace(self, known: dict[str, Any]) -> Marketplace | None:
        if not isinstance(location := known.get("installLocation"), str):
            return None
        path = self.folder / location
        file = path if path.is_file() else metadata_file(path, "marketplace.json")
        if file not in self._marketplaces:
            try:
                self._marketplaces[file] = Marketplace.read(file)
            except InvalidDocument as error:
                self._marketplaces[file] = None
                self._problems.append(error.skipped)
        return self._marketplaces[file]

    def _read(self, file: Path) -> dict[str, Any]:
        if file not in self._documents:
            try:
                self._documents[file] = read_optional(file)
            except InvalidDocument as error:
                self._documents[file] = {}
                self._problems.append(error.skipped)
        return self._documents[file]


def _enabled_by_default(plugin: Plugin) -> bool:
    return {**plugin.manifest().fields, **plugin.listing.fields}.get("defaultEnabled") is not False
