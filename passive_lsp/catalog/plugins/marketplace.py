"""A `marketplace.json` and the plugins it lists. Invariant: nothing is fetched."""

import os
from pathlib import Path
from typing import Any

from attrs import frozen

from passive_lsp.catalog.plugins.documents import BAD_INPUT, InvalidDocument, object_at, read_object
from passive_lsp.catalog.plugins.plugin import METADATA, Manifest, Plugin
from passive_lsp.catalog.plugins.result import Plugins, merge, skip


@frozen
class Marketplace:
    """A parsed `marketplace.json`: its path and its plugin entries."""

    file: Path
    entries: list[Any]
    plugins_folder: str
    """The base folder for a `source` that is a bare name."""

    @classmethod
    def read(cls, file: Path) -> "Marketplace":
        document = read_object(file)
        if not isinstance(entries := document.get("plugins"), list):
            raise InvalidDocument(file, '"plugins" must be a list of plugin entries.')
        return cls(file, entries, str(object_at(document, "metadata").get("pluginRoot") or ""))

    def entry(self, name: str) -> dict[str, Any]:
        return next((entry for entry in self.entries if object_at(entry).get("name") == name), {})

    def folder_of(self, entry: Any) -> Path | None:
        """Return the plugin's local folder, or None if it lives in another repository or package."""
        if not isinstance(source := object_at(entry).get("source"), str) or "://" in source:
            return None
        base = "" if source.startswith(".") else self.plugins_folder
        return Path(os.path.normpath(root_of(self.file) / base / source))

    def load(self, project: Path) -> Plugins:
        return merge(*(self._load_entry(entry, project) for entry in self.entries))

    def _load_entry(self, entry: Any, project: Path) -> Plugins:
        if not isinstance(entry, dict):
            return skip(self.file, "", 'each item of "plugins" must be an object with "name" and "source".')
        name = str(entry.get("name", ""))
        if folder := self.folder_of(entry):
            try:
                return Plugin(root=folder, listing=Manifest(str(self.file), entry)).load(project)
            except BAD_INPUT as error:
                return skip(self.file, name, f'{error}. Check its "source".')
        if not entry.get("lspServers"):
            return Plugins()
        reason = 'its "source" is no local folder. Install it in Claude Code and set claude_plugins = true.'
        return skip(self.file, name, reason)


def root_of(file: Path) -> Path:
    return file.parent.parent if file.parent.name == METADATA else file.parent
