"""One plugin. Invariant: an invalid declaration of servers does not hide the plugin's other declarations."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen
from platformdirs import user_data_path

from passive_lsp.catalog.plugins.documents import InvalidDocument, object_at, read_object, read_optional
from passive_lsp.catalog.plugins.entry import load_entries
from passive_lsp.catalog.plugins.result import Plugins, skip
from passive_lsp.catalog.plugins.variables import Variables

METADATA = ".claude-plugin"


@frozen
class Manifest:
    """An object that may have `lspServers` and `userConfig`: a manifest, or an entry in a marketplace."""

    origin: str = ""
    fields: Mapping[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class Plugin:
    """One plugin on disk: its folder, marketplace entry, data folder and the options that the user saved."""

    root: Path
    listing: Manifest = Manifest()
    """The plugin's entry in a marketplace."""
    data: Path | None = None
    saved_options: Mapping[str, Any] = field(factory=dict)

    def manifest(self) -> Manifest:
        if self.listing.fields.get("strict") is False:
            return Manifest()
        path = metadata_file(self.root, "plugin.json")
        return Manifest(str(path), read_optional(path))

    def variables(self, project: Path, manifest: Manifest) -> Variables:
        digest = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:8]
        own_data = user_data_path("passive-lsp") / "plugins" / folder_name(f"{self.root.name[:64]}-{digest}")
        declared = {**manifest.fields, **self.listing.fields}
        return Variables(
            root=self.root,
            data=self.data or own_data,
            project=project.absolute(),
            declared_options=object_at(declared, "userConfig"),
            saved_options=self.saved_options,
        )

    def load(self, project: Path) -> Plugins:
        """Load its servers. If a name is declared twice, the listing wins, then the manifest, then `.lsp.json`."""
        try:
            manifest, parts = self.manifest(), []
        except InvalidDocument as error:
            manifest, parts = Manifest(), [error.skipped]
        variables = self.variables(project, manifest)
        listed_alone = self.listing.fields.get("strict") is False and self.listing.fields.get("lspServers")
        if not listed_alone and (self.root / ".lsp.json").exists():
            parts.append(load_file(self.root / ".lsp.json", variables))
        for declaration in (manifest, self.listing):
            parts += _load_declared(declaration, variables)
        servers = {server.name: server for part in parts for server in part.servers}
        return Plugins(tuple(servers.values()), tuple(item for part in parts for item in part.skipped))


def metadata_file(root: Path, name: str) -> Path:
    usual, bare = root / METADATA / name, root / name
    return bare if bare.is_file() and not usual.exists() else usual


def folder_name(plugin_id: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", plugin_id)


def load_file(path: Path, variables: Variables) -> Plugins:
    try:
        return load_entries(read_object(path), str(path), variables)
    except InvalidDocument as error:
        return error.skipped


def _load_declared(declaration: Manifest, variables: Variables) -> Iterator[Plugins]:
    declared = declaration.fields.get("lspServers")
    for item in declared if isinstance(declared, list) else [declared]:
        if isinstance(item, dict):
            yield load_entries(item, declaration.origin, variables)
        elif isinstance(item, str):
            yield load_file(variables.root / item.removeprefix("${CLAUDE_PLUGIN_ROOT}/"), variables)
        elif item is not None:
            reason = '"lspServers" must be an object, the path of a JSON file, or a list of these.'
            yield skip(declaration.origin, str(declaration.fields.get("name", "")), reason)
