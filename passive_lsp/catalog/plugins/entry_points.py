"""Servers that installed Python packages offer. Invariant: one package's failure does not affect the others."""

import inspect
from collections.abc import Mapping
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from os import PathLike
from pathlib import Path

from passive_lsp.catalog.plugins.entry import load_entries
from passive_lsp.catalog.plugins.paths import load_plugins
from passive_lsp.catalog.plugins.plugin import Declaration, Plugin
from passive_lsp.catalog.plugins.result import Plugins, merge, skip

GROUP = "passive_lsp.servers"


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
            return load_entries(offered, origin, Plugin(root=folder).variables(project, Declaration()))
    except (Exception, SystemExit) as error:
        return skip(origin, point.name, f"it raised {error!r}. Upgrade or uninstall its package.")
    return skip(origin, point.name, f"it gave {type(offered).__name__}. Give a mapping of servers or a path.")
