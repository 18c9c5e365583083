"""Finds a server's program and the project's toolchain.

Invariant: nothing that came with the repository or an archive is run, or handed to a server to run, without approval.
"""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from passive_lsp.catalog.compile_database import CompileDatabase, find_compile_database
from passive_lsp.catalog.components import (
    PLUGINS,
    Plugin,
    installed_plugins,
    leaves_types_to_plugin,
    spare_compiler_homes,
    takes_plugins,
    with_plugins,
)
from passive_lsp.catalog.editable_installs import editable_installs
from passive_lsp.catalog.markers import folders_above, marked, read_marker
from passive_lsp.catalog.path_filter import PathFilter
from passive_lsp.catalog.project_code import project_code
from passive_lsp.catalog.python_environment import ACTIVATED_BY, MARKERS, EnvironmentSearch, PythonEnvironment
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.trust import Trust, TrustRequest
from passive_lsp.catalog.unpacked import has_copied_time, unpacked_installation
from passive_lsp.core.render import escaped
from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.files.git import came_with_repository
from passive_lsp.system.paths import programs_at, relative_name, search_folders


@frozen(kw_only=True)
class ResolvedServer:
    """One server at one root, ready to start. If the value for a key changes, the server is restarted."""

    server: ServerConfig
    """The table entry, with an absolute program and the toolchain's variables filled in."""
    workspace: Path
    root: Path
    chosen: bool
    """Whether the project or the user asked for this server, rather than getting it as the default."""
    packages: tuple[Path, ...] = ()
    """The folders of installed packages."""
    environment: PythonEnvironment | None = None
    """The Python environment that holds them."""
    editable: tuple[Path, ...] = ()
    """The workspace's folders from which that environment's editable installs are imported."""
    path_filter: PathFilter | None = None
    """The files that the checker's own configuration covers, if it says."""
    compile_database: CompileDatabase | None = None
    project_code: TrustRequest | None = None
    """The approved code of the project's that this command runs."""
    copy_of: "ResolvedServer | None" = None
    """If the workspace is a copy of the earlier project, this is the server on the real one."""
    cache: Path | None = None
    """The folder for its build output, if that is not the usual one."""
    key: str = field()

    @key.default
    def _name_and_root(self) -> str:
        folder = relative_name(self.root, self.workspace)
        return self.server.name if folder == "." else f"{self.server.name}@{folder}"


_WithVariables = tuple[ResolvedServer, dict[str, str]]


@frozen
class Located:
    """The outcome of one search for a server."""

    resolved: ResolvedServer | None
    refused: tuple[TrustRequest, ...]
    """The programs that were skipped for lack of trust."""
    approved: tuple[TrustRequest, ...]
    lacks_trust_for: TrustRequest | None = None
    """The program was found, but would run this code of the project's."""


class Locator:
    """One search, for one server at one root."""

    def __init__(self, server: ServerConfig, root: Path, trust: Trust, environments: EnvironmentSearch) -> None:
        self._server, self._root, self._trust, self._environments = server, root, trust, environments
        self._workspace = environments.workspace
        self._above = list(folders_above(root, self._workspace))
        self._requests: dict[TrustRequest, bool] = {}

    def locate(self, *, chosen: bool, vouched: bool) -> Located:
        """*vouched* means that the user has approved the very command, or wrote it."""
        environment = self.python_environment()
        program = next((p for p in self._programs(environment) if vouched or self._is_allowed(p)), None)
        code = project_code(self._server, self._root) if program else None
        may_run = code is None or self._asks(code)
        resolved = (
            evolve(self._resolve(program, environment, chosen), project_code=code) if program and may_run else None
        )
        refused = tuple(request for request, approved in self._requests.items() if not approved)
        approved = tuple(request for request in self._requests if request not in refused)
        return Located(resolved, refused, approved, lacks_trust_for=None if may_run else code)

    def _resolve(self, program: Path, environment: PythonEnvironment | None, chosen: bool) -> ResolvedServer:
        server = evolve(self._server, command=(str(program), *self._server.command[1:]))
        resolved = ResolvedServer(server=server, workspace=self._workspace, root=self._root, chosen=chosen)
        variables: dict[str, str] = {}
        if server.toolchain == "python" and environment:
            resolved, variables = self._with_python(resolved, environment)
        elif server.toolchain == "node":
            resolved, variables = self._with_node(resolved, program)
        elif server.toolchain == "c":
            resolved, variables = self._with_compile_database(resolved)
        filled: dict[str, Any] = {
            key: _fill(getattr(resolved.server, key), variables)
            for key in ("env", "settings", "initialization_options")
        }
        include, exclude = self._patterns(server.include), self._patterns(server.exclude)
        if server.skips_hidden_files and self._above:
            exclude += (f"{self._prefix(self._root)}**/.*",)
        path_filter = PathFilter(include, exclude) if include or exclude else None
        return evolve(resolved, server=evolve(resolved.server, **filled), path_filter=path_filter)

    def _with_python(self, resolved: ResolvedServer, environment: PythonEnvironment) -> _WithVariables:
        if not self._is_allowed(environment.python):
            # Some servers would find the refused interpreter by themselves, so they are given ours.
            return resolved, {"python": str(Path(sys.executable).resolve())}
        prefix = environment.prefix
        variables = {"python": str(environment.python), "venv": str(prefix)}
        if resolved.server.env.get("VIRTUAL_ENV") == "${venv}" and not environment.is_virtual:
            # That variable must name a folder with a `pyvenv.cfg`. It is emptied, since an inherited one would win.
            env = resolved.server.env | {"VIRTUAL_ENV": "", "CONDA_PREFIX": str(prefix)}
            resolved = evolve(resolved, server=evolve(resolved.server, env=env))
        # Our own environment says nothing about what the project needs, if it is merely activated.
        is_ours = environment.found_by in ACTIVATED_BY and prefix == Path(sys.prefix)
        if (is_ours and not prefix.is_relative_to(self._workspace)) or not (packages := environment.packages()):
            return resolved, variables
        installs = [one for one in editable_installs(packages) if one.folder.is_relative_to(self._workspace)]
        server, editable = resolved.server, tuple(one.folder for one in installs)
        hooked = [one.folder for one in installs if one.is_hooked and one.folder != self._root]
        if hooked and not server.output:  # A command must find just what it finds when the project runs it.
            # The root comes first, so that another package's `tests` does not shadow its own.
            search_path = [self._root, *hooked, *filter(None, [os.environ.get("PYTHONPATH")])]
            server = evolve(server, env={"PYTHONPATH": os.pathsep.join(map(str, search_path))} | server.env)
        return evolve(
            resolved, server=server, packages=tuple(packages), environment=environment, editable=editable
        ), variables

    def _with_node(self, resolved: ResolvedServer, program: Path) -> _WithVariables:
        packages, variables = [folder / "node_modules" for folder in self._above], {}
        homes = [*packages, *(folder for folder in program.resolve().parents if folder.name == "node_modules")]
        if "${tsdk}" in repr(self._server):
            homes += spare_compiler_homes()
        compilers = (home / "typescript/lib/tsserver.js" for home in homes)
        if tsserver := next((file for file in compilers if file.is_file() and self._is_allowed(file)), None):
            variables["tsserver"] = str(tsserver)
            # A server that is given the folder loads this file from it.
            if "${tsdk}" in repr(self._server) and self._is_allowed(tsserver.with_name("typescript.js")):
                variables["tsdk"] = str(tsserver.parent)
        elif not all(self._requests.values()) and "${tsserver}" in repr(self._server):
            variables["tsserver"] = os.devnull
        server = resolved.server
        if tsserver and takes_plugins(server) and (plugins := self._plugins()):
            server = with_plugins(server, plugins)
        elif leaves_types_to_plugin(program):
            compiler = [f"--tsdk={variables['tsdk']}"] if "tsdk" in variables else []
            server = evolve(server, command=(*server.command, *compiler), reach="file", reads=(), warm_files=0)
        return evolve(resolved, server=server, packages=tuple(packages)), variables

    def _plugins(self) -> list[Plugin]:
        """tsserver looks for each plugin wherever any of them is, so every copy must be allowed."""
        copies = installed_plugins(self._server, self._root, self._workspace)
        refused = {one.framework for one in copies if not self._is_allowed(*one.files)}
        best = {one.framework: one for one in reversed(copies) if one.framework not in refused}
        return [one for one in copies if best.get(one.framework) is one]

    def _with_compile_database(self, resolved: ResolvedServer) -> _WithVariables:
        server = resolved.server
        if not (database := find_compile_database(server, self._root, self._workspace)):
            return resolved, {}
        if database.file.is_relative_to(self._root):  # It is then scanned even if it is ignored.
            server = evolve(server, config=(*server.config, database.file.relative_to(self._root).as_posix()))
        variables = {"compile_database": str(database.file.parent)} if database.is_ours_to_name else {}
        return evolve(resolved, server=server, chosen=True, compile_database=database), variables

    def _programs(self, environment: PythonEnvironment | None) -> Iterator[Path]:
        name = os.path.expanduser(self._server.command[0])  # noqa: PTH111 - a Path would drop "./"
        if os.path.dirname(name):  # noqa: PTH120
            candidates: Iterable[str] = [str(self._workspace / name)]
        else:
            search_path = self._server.env.get("PATH", os.environ.get("PATH", os.defpath))
            folders = [  # Strings are quicker than paths, and this runs before every turn.
                *([str(environment.scripts)] if environment else []),
                *(f"{folder}/node_modules/.bin" for folder in self._above),
                *search_folders(search_path),
            ]
            candidates = (f"{folder}/{name}" for folder in chain(dict.fromkeys(folders), _own_script_folders()))
        for program in programs_at(candidates):
            if not (self._server.unless_beside and (program.resolve().parent / self._server.unless_beside).exists()):
                yield program

    def python_environment(self) -> PythonEnvironment | None:
        return next(filter(self._may_use, self._environments.candidates(self._root)), None)

    def _may_use(self, environment: PythonEnvironment) -> bool:
        """Inside the workspace, `_is_allowed` judges an environment. Outside, a repository could name any program."""
        if (file := environment.named_in) is None:
            return True
        is_inside = environment.prefix.resolve().is_relative_to(self._workspace) and not environment.interpreter
        if is_inside and (marked([environment.prefix], MARKERS) or not has_copied_time(file)):
            return True
        stamp = stamp_of(file, follow_links=True)
        if environment.project and not (_is_tracked(self._workspace, file, stamp) or has_copied_time(file)):
            return True
        choice = f"the choice of {environment.python} in {self._shown(file)}"
        request = TrustRequest.covering(escaped(choice), [environment.python])
        return self._asks(request) if self._server.toolchain == "python" else self._trust.approves(request)

    def _is_allowed(self, *files: Path) -> bool:
        """Several files are one program, which is named by the last."""
        is_tracked = any(_is_tracked(self._workspace, file, stamp_of(file, follow_links=True)) for file in files)
        if not (is_tracked or any(map(self._was_unpacked, files))):
            return True
        request = TrustRequest.covering(escaped(self._shown(files[-1])), files)
        return self._asks(request if is_tracked else evolve(request, came_with="an unpacked archive or a copy"))

    def _was_unpacked(self, file: Path) -> bool:
        installation = unpacked_installation(self._workspace, file)
        return installation is not None and not self._environments.is_users_choice(installation)

    def _asks(self, request: TrustRequest) -> bool:
        return self._requests.setdefault(request, self._trust.approves(request))

    def _shown(self, file: Path) -> str:
        return (file.relative_to(self._workspace) if file.is_relative_to(self._workspace) else file).as_posix()

    def _patterns(self, markers: tuple[str, ...]) -> tuple[str, ...]:
        """The first of these lists that the project has, as globs relative to the workspace."""
        for folder in self._above:
            for marker in markers:
                if isinstance(listed := read_marker(folder, marker), list):
                    return tuple(self._prefix(folder) + entry for entry in listed if isinstance(entry, str))
        return ()

    def _prefix(self, folder: Path) -> str:
        return "".join(f"{part}/" for part in folder.relative_to(self._workspace).parts)


def _own_script_folders() -> Iterator[str]:
    yield sysconfig.get_path("scripts")
    yield sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))


@lru_cache(maxsize=256)
def _is_tracked(workspace: Path, file: Path, stamp: Stamp | None) -> bool:
    return came_with_repository(workspace, file)


_TOOLCHAIN_VARIABLES = {"${python}", "${venv}", "${tsserver}", "${tsdk}", "${compile_database}", PLUGINS}


def _fill(table: dict[str, Any], variables: dict[str, str]) -> dict[str, Any]:
    """Put in the toolchain's paths. A key whose variable has no value is left out."""
    filled: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            filled[key] = _fill(value, variables)
        elif not (isinstance(value, str) and value in _TOOLCHAIN_VARIABLES):
            filled[key] = value
        elif value[2:-1] in variables:
            filled[key] = variables[value[2:-1]]
    return filled
