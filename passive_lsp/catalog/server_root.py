"""Finds the folder at which a server runs for the files of a folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.languages.jvm.maven_modules import top_of_build
from passive_lsp.languages.python.editable_installs import editable_installs
from passive_lsp.languages.python.environment import EnvironmentSearch
from passive_lsp.languages.python.environment_managers import CONDA_FILES
from passive_lsp.catalog.server import ServerConfig


def server_root(
    server: ServerConfig, folder: Path, rivals: Iterable[ServerConfig], environments: EnvironmentSearch
) -> Path:
    """*rivals* are all the servers in use."""
    workspace = environments.workspace
    if server.workspace_folder:
        return Path(os.path.normpath(workspace / server.workspace_folder))
    above = list(folders_above(folder, workspace))
    if outer := marked(above, server.outer_roots):
        return outer[0]
    if enclosed := marked(above, server.root_encloses):
        above = above[above.index(enclosed[0]) :]
    if server.toolchain == "jvm" and (modules := marked(above, server.roots)):
        return top_of_build(modules[0], above[above.index(modules[0]) :])
    if server.toolchain != "python":
        return [*marked(above, server.roots), workspace][0]
    # A conda file often sits in `docs`, so it marks a root only where nothing else does.
    root = [*(marked(above, server.roots) or marked(above, CONDA_FILES)), workspace][0]
    environment = next(environments.candidates(root), None)
    if environment is None or (top := environment.project or workspace) == root:
        return root
    return top if _shares_server(root, top, environment.packages(), rivals) else root


def _shares_server(root: Path, top: Path, packages: list[Path], rivals: Iterable[ServerConfig]) -> bool:
    """Editable packages that share an environment share a server too, unless they configure a checker."""
    folders = [one.folder for one in editable_installs(packages) if one.folder.is_relative_to(top)]
    if {folder.is_relative_to(root) for folder in folders} != {True, False}:
        return False
    choices = [marker for rival in rivals if rival.toolchain == "python" for marker in rival.chosen_by]
    return not marked(folders_above(root, top)[:-1], choices)
