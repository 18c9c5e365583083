"""Tells a server where the project's interpreter, compiler or compile flags are, as its entry's `toolchain` asks."""

import os
import sys
from pathlib import Path
from typing import Any

from attrs import evolve

from passive_lsp.languages.c.compile_database import find_compile_database
from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.languages.node.components import (
    PLUGINS,
    Plugin,
    installed_plugins,
    leaves_types_to_plugin,
    spare_compiler_homes,
    takes_plugins,
    with_plugins,
)
from passive_lsp.languages.python.editable_installs import editable_installs
from passive_lsp.languages.python.environment import ACTIVATED_BY, PythonEnvironment
from passive_lsp.catalog.resolved import ResolvedServer

_PACKAGE = "${package_uri}"
_VARIABLES = {
    "${python}",
    "${venv}",
    "${tsserver}",
    "${tsdk}",
    "${compile_database}",
    "${untrusted}",
    _PACKAGE,
    PLUGINS,
}
_MARKUP_ONLY: dict[str, Any] = {"reach": "file", "reads": (), "warm_files": 0, "checks_copy": False}
_WithVariables = tuple[ResolvedServer, dict[str, str]]


def with_toolchain(resolved: ResolvedServer, environment: PythonEnvironment | None) -> ResolvedServer:
    """Fill in the variables of the server's entry."""
    toolchain = resolved.server.toolchain
    variables: dict[str, Any] = {}
    if toolchain == "python" and environment:
        resolved, variables = _with_python(resolved, environment)
    elif toolchain == "node":
        resolved, variables = _with_node(resolved)
    elif toolchain == "c":
        resolved, variables = _with_compile_database(resolved)
    if resolved.untrusted_folder:
        variables["untrusted"] = True
    if _PACKAGE in repr(resolved.server.settings):
        packages = marked(folders_above(resolved.root, resolved.workspace), ["package.json"])
        variables["package_uri"] = [*packages, resolved.root][0].as_uri()
    filled: dict[str, Any] = {
        key: _fill(getattr(resolved.server, key), variables) for key in ("env", "settings", "initialization_options")
    }
    return evolve(resolved, server=evolve(resolved.server, **filled))


def _with_python(resolved: ResolvedServer, environment: PythonEnvironment) -> _WithVariables:
    prefix = environment.prefix
    variables = {"python": str(environment.python), "venv": str(prefix)}
    if resolved.server.env.get("VIRTUAL_ENV") == "${venv}" and not environment.is_virtual:
        # That variable must name a folder with a `pyvenv.cfg`. It is emptied, since an inherited one would win.
        env = resolved.server.env | {"VIRTUAL_ENV": "", "CONDA_PREFIX": str(prefix)}
        resolved = evolve(resolved, server=evolve(resolved.server, env=env))
    # Our own environment says nothing about what the project needs, if it is merely activated.
    is_ours = environment.found_by in ACTIVATED_BY and prefix == Path(sys.prefix)
    if (is_ours and not prefix.is_relative_to(resolved.workspace)) or not (packages := environment.packages()):
        return resolved, variables
    installs = [one for one in editable_installs(packages) if one.folder.is_relative_to(resolved.workspace)]
    server, editable = resolved.server, tuple(one.folder for one in installs)
    hooked = [one.folder for one in installs if one.is_hooked and one.folder != resolved.root]
    if hooked and not server.is_command:  # A command must find just what it finds when the project runs it.
        # The root comes first, so that another package's `tests` does not shadow its own.
        search_path = [resolved.root, *hooked, *filter(None, [os.environ.get("PYTHONPATH")])]
        server = evolve(server, env={"PYTHONPATH": os.pathsep.join(map(str, search_path))} | server.env)
    return evolve(
        resolved, server=server, packages=tuple(packages), environment=environment, editable=editable
    ), variables


def _with_node(resolved: ResolvedServer) -> _WithVariables:
    server, program = resolved.server, Path(resolved.server.command[0])
    packages, variables = [folder / "node_modules" for folder in folders_above(resolved.root, resolved.workspace)], {}
    homes = [*packages, *(folder for folder in program.resolve().parents if folder.name == "node_modules")]
    if "${tsdk}" in repr(server):
        homes += spare_compiler_homes()
    compilers = (home / "typescript/lib/tsserver.js" for home in homes)
    if tsserver := next(filter(Path.is_file, compilers), None):
        variables = {"tsserver": str(tsserver), "tsdk": str(tsserver.parent)}
    if tsserver and takes_plugins(server) and (plugins := _plugins(resolved)):
        server = with_plugins(server, plugins)
    elif leaves_types_to_plugin(program):
        compiler = [f"--tsdk={variables['tsdk']}"] if "tsdk" in variables else []
        server = evolve(server, command=(*server.command, *compiler), **_MARKUP_ONLY)
    return evolve(resolved, server=server, packages=tuple(packages)), variables


def _plugins(resolved: ResolvedServer) -> list[Plugin]:
    """The best copy of each framework's plugin."""
    copies = installed_plugins(resolved.server, resolved.root, resolved.workspace)
    best = {one.framework: one for one in reversed(copies)}
    return [one for one in copies if best.get(one.framework) is one]


def _with_compile_database(resolved: ResolvedServer) -> _WithVariables:
    server = resolved.server
    if not (database := find_compile_database(server, resolved.root, resolved.workspace)):
        return resolved, {}
    if database.file.is_relative_to(resolved.root):  # It is then scanned even if it is ignored.
        server = evolve(server, config=(*server.config, database.file.relative_to(resolved.root).as_posix()))
    variables = {"compile_database": str(database.file.parent)} if database.is_ours_to_name else {}
    return evolve(resolved, server=server, chosen=True, compile_database=database), variables


def _fill(table: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
    """Put in the toolchain's paths. A key whose variable has no value is left out."""
    filled: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            filled[key] = _fill(value, variables)
        elif not (isinstance(value, str) and value in _VARIABLES):
            filled[key] = value
        elif value[2:-1] in variables:
            filled[key] = variables[value[2:-1]]
    return filled
