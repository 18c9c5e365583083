"""Finds a server's program and the project's toolchain.

Invariant: nothing that came with the repository is run, or handed to a server to run, without approval.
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

from passive_lsp.catalog.compile_database import find_compile_database
from passive_lsp.catalog.markers import folders_above, marked, read_marker
from passive_lsp.catalog.path_filter import PathFilter
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.trust import Trust, TrustRequest
from passive_lsp.core.render import escaped
from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.files.git import came_with_repository
from passive_lsp.system.paths import PYTHON, SCRIPTS, programs_at, search_folders

_ENVIRONMENT_NAMES = (".venv", "venv", "env", ".env")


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
    path_filter: PathFilter | None = None
    """The files that the checker's own configuration covers, if it says."""
    key: str = field()

    @key.default
    def _name_and_root(self) -> str:
        folder = os.path.relpath(self.root, self.workspace).replace(os.sep, "/")
        return self.server.name if folder == "." else f"{self.server.name}@{folder}"


@frozen
class Located:
    """The outcome of one search for a server."""

    resolved: ResolvedServer | None
    refused: tuple[TrustRequest, ...]
    """The programs that were skipped for lack of trust."""
    approved: tuple[TrustRequest, ...]


class Locator:
    """One search, for one server at one root."""

    def __init__(self, server: ServerConfig, root: Path, workspace: Path, trust: Trust) -> None:
        self._server, self._root, self._workspace, self._trust = server, root, workspace, trust
        self._above = list(folders_above(root, workspace))
        self._requests: dict[TrustRequest, bool] = {}

    def locate(self, *, chosen: bool, vouched: bool) -> Located:
        """*vouched* means that the user has approved the very command, or wrote it."""
        environment = self._python_environment()
        program = next((p for p in self._programs(environment) if vouched or self._is_allowed(p)), None)
        resolved = self._resolve(program, environment, chosen) if program else None
        refused = tuple(request for request, approved in self._requests.items() if not approved)
        return Located(resolved, refused, tuple(request for request in self._requests if request not in refused))

    def _resolve(self, program: Path, environment: Path | None, chosen: bool) -> ResolvedServer:
        server = self._server
        packages: list[Path] = []
        variables: dict[str, str] = {}
        if server.toolchain == "python":
            if environment and not self._is_allowed(environment / SCRIPTS / PYTHON):
                # Some servers would find the refused interpreter by themselves, so they are given ours.
                variables["python"] = str(Path(sys.executable).resolve())
            elif environment:
                variables = {"python": str(environment / SCRIPTS / PYTHON), "venv": str(environment)}
                # Our own environment says nothing about what the project needs.
                if environment.is_relative_to(self._workspace) or environment != Path(sys.prefix):
                    packages = [
                        *environment.glob("lib/*/site-packages"),
                        *environment.glob("Lib/site-packages"),
                    ]
        elif server.toolchain == "node":
            packages = [folder / "node_modules" for folder in self._above]
            homes = [
                *packages,
                *(folder for folder in program.resolve().parents if folder.name == "node_modules"),
            ]
            compilers = (home / "typescript/lib/tsserver.js" for home in homes)
            if tsserver := next((file for file in compilers if file.is_file() and self._is_allowed(file)), None):
                variables["tsserver"] = str(tsserver)
                # A server that is given the folder loads this file from it.
                if "${tsdk}" in repr(server) and self._is_allowed(tsserver.with_name("typescript.js")):
                    variables["tsdk"] = str(tsserver.parent)
            elif not all(self._requests.values()) and "${tsserver}" in repr(server):
                variables["tsserver"] = os.devnull
        elif server.toolchain == "c" and (database := find_compile_database(self._root, self._workspace)):
            variables["compile_database"], chosen = str(database), True
        filled: dict[str, Any] = {
            key: _fill(getattr(server, key), variables) for key in ("env", "settings", "initialization_options")
        }
        include, exclude = self._patterns(server.include), self._patterns(server.exclude)
        return ResolvedServer(
            server=evolve(server, command=(str(program), *server.command[1:]), **filled),
            workspace=self._workspace,
            root=self._root,
            chosen=chosen,
            packages=tuple(packages),
            path_filter=PathFilter(include, exclude) if include or exclude else None,
        )

    def _programs(self, environment: Path | None) -> Iterator[Path]:
        name = os.path.expanduser(self._server.command[0])  # noqa: PTH111 - a Path would drop "./"
        if os.path.dirname(name):  # noqa: PTH120
            candidates: Iterable[str] = [str(self._workspace / name)]
        else:
            search_path = self._server.env.get("PATH", os.environ.get("PATH", os.defpath))
            folders = [  # Strings are quicker than paths, and this runs before every turn.
                *([f"{environment}/{SCRIPTS}"] if environment else []),
                *(f"{folder}/node_modules/.bin" for folder in self._above),
                *search_folders(search_path),
            ]
            candidates = (f"{folder}/{name}" for folder in chain(dict.fromkeys(folders), _own_script_folders()))
        for program in programs_at(candidates):
            if not (self._server.unless_beside and (program.resolve().parent / self._server.unless_beside).exists()):
                yield program

    def _python_environment(self) -> Path | None:
        own = (folder / name for folder in self._above for name in _ENVIRONMENT_NAMES)
        if found := marked(own, ("pyvenv.cfg", "conda-meta")):
            return found[0]
        active = (Path(os.environ.get(name, "")) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
        return next((folder for folder in active if folder.is_absolute() and folder.is_dir()), None)

    def _is_allowed(self, file: Path) -> bool:
        if not _is_tracked(self._workspace, file, stamp_of(file, follow_links=True)):
            return True
        name = file.relative_to(self._workspace) if file.is_relative_to(self._workspace) else file
        request = TrustRequest.covering(escaped(name.as_posix()), [file])
        return self._requests.setdefault(request, self._trust.approves(request))

    def _patterns(self, markers: tuple[str, ...]) -> tuple[str, ...]:
        """The first of these lists that the project has, as globs relative to the workspace."""
        for folder in self._above:
            for marker in markers:
                if isinstance(listed := read_marker(folder, marker), list):
                    base = "".join(f"{part}/" for part in folder.relative_to(self._workspace).parts)
                    return tuple(base + entry for entry in listed if isinstance(entry, str))
        return ()


def _own_script_folders() -> Iterator[str]:
    yield sysconfig.get_path("scripts")
    yield sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))


@lru_cache(maxsize=256)
def _is_tracked(workspace: Path, file: Path, stamp: Stamp | None) -> bool:
    return came_with_repository(workspace, file)


_TOOLCHAIN_VARIABLES = {"${python}", "${venv}", "${tsserver}", "${tsdk}", "${compile_database}"}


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
