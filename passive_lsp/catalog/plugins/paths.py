"""The plugins that a user names by path, and those that installed packages offer.

Invariants: a path that yields no server is reported with a reason, and one package's failure does not affect others.
"""

import inspect
from collections.abc import Iterable, Mapping
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from os import PathLike
from pathlib import Path

from passive_lsp.catalog.plugins.documents import BAD_INPUT, InvalidDocument
from passive_lsp.catalog.plugins.entry import load_entries
from passive_lsp.catalog.plugins.marketplace import Marketplace, root_of
from passive_lsp.catalog.plugins.plugin import Manifest, Plugin, load_file, metadata_file
from passive_lsp.catalog.plugins.result import Plugins, merge, skip

NO_SERVERS = 'it defines no language server. Name a plugin with a .lsp.json, or "lspServers" in its manifest.'
GROUP = "passive_lsp.servers"


def load_plugins(paths: Iterable[Path], project: Path) -> Plugins:
    """Each path is a plugin's folder, a marketplace's folder, or one JSON file."""
    return merge(*(_load_path(path, project) for path in paths))


def _load_path(path: Path, project: Path) -> Plugins:
    try:
        path = path.expanduser()
        if path.is_dir():
            loaded = _load_folder(path.resolve(), project)
        elif path.is_file():
            # The file may be a link into a dotfiles repository. The link's own name and folder identify it.
            loaded = _load_json(path.parent.resolve() / path.name, project)
        else:
            return skip(path, "", "there is no such folder or file. Correct the path, or remove it.")
    except BAD_INPUT as error:
        return skip(path, "", f"{error}. Check the path and its permissions.")
    return loaded if loaded.servers or loaded.skipped else skip(path, "", NO_SERVERS)


def _load_folder(folder: Path, project: Path) -> Plugins:
    itself = Plugin(root=folder)
    if not (file := metadata_file(folder, "marketplace.json")).exists():
        return itself.load(project)
    try:
        marketplace = Marketplace.read(file)
    except InvalidDocument as error:
        return merge(error.skipped, itself.load(project))
    if folder in map(marketplace.folder_of, marketplace.entries):
        return marketplace.load(project)
    return merge(itself.load(project), marketplace.load(project))


def _load_json(file: Path, project: Path) -> Plugins:
    plugin = Plugin(root=root_of(file))
    if file.name == "plugin.json":
        return plugin.load(project)
    if file.name == "marketplace.json":
        try:
            return Marketplace.read(file).load(project)
        except InvalidDocument as error:
            return error.skipped
    try:
        manifest, problems = plugin.manifest(), Plugins()
    except InvalidDocument as error:
        manifest, problems = Manifest(), error.skipped
    return merge(problems, load_file(file, plugin.variables(project, manifest)))


def load_entry_points(project: Path) -> Plugins:
    points = sorted(entry_points(group=GROUP), key=lambda point: (point.name, point.value))
    return merge(*(_load(point, project) for point in points))


def _load(point: EntryPoint, project: Path) -> Plugins:
    origin = f"entry point {point.value}"
    try:
        offered = point.load()
        if callable(offered):
            offered = offered()
        # Paths are relative to the package. The working directory is the repository, which must not choose a program.
        folder = Path(inspect.getfile(import_module(point.module))).resolve().parent
        if isinstance(offered, str | PathLike):
            return load_plugins([folder / offered], project)
        if isinstance(offered, Mapping):
            return load_entries(offered, origin, Plugin(root=folder).variables(project, Manifest()))
    except (Exception, SystemExit) as error:
        return skip(origin, point.name, f"it raised {error!r}. Upgrade or uninstall its package.")
    return skip(origin, point.name, f"it gave {type(offered).__name__}. Give a mapping of servers or a path.")
