"""Finds a server's program: in the project's environment, then on PATH, then beside this package."""

import os
import sysconfig
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from attrs import evolve, frozen

from passive_lsp.catalog.markers import folders_above, read_marker
from passive_lsp.catalog.path_filter import PathFilter
from passive_lsp.catalog.python.environment import EnvironmentSearch, PythonEnvironment
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.toolchains import with_toolchain
from passive_lsp.catalog.trust.approvals import Trust, TrustRequest
from passive_lsp.catalog.trust.gate import TrustGate
from passive_lsp.catalog.trust.project_code import project_code
from passive_lsp.system.paths import programs_at, search_folders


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
        self._server, self._root, self._environments = server, root, environments
        self._workspace = environments.workspace
        self._above = list(folders_above(root, self._workspace))
        self._gate = TrustGate(trust, environments)

    def locate(self, *, chosen: bool, vouched: bool) -> Located:
        """*vouched* means that the user has approved the very command, or wrote it."""
        environment = self.python_environment()
        program = next((p for p in self._programs(environment) if vouched or self._gate.allows(p)), None)
        code = project_code(self._server, self._root) if program else None
        may_run = code is None or self._gate.approves(code)
        resolved = (
            evolve(self._resolve(program, environment, chosen), project_code=code) if program and may_run else None
        )
        return Located(resolved, self._gate.refused, self._gate.approved, lacks_trust_for=None if may_run else code)

    def _resolve(self, program: Path, environment: PythonEnvironment | None, chosen: bool) -> ResolvedServer:
        server = evolve(self._server, command=(str(program), *self._server.command[1:]))
        resolved = ResolvedServer(server=server, workspace=self._workspace, root=self._root, chosen=chosen)
        include, exclude = self._patterns(server.include), self._patterns(server.exclude)
        if server.skips_hidden_files and self._above:
            exclude += (f"{self._prefix(self._root)}**/.*",)
        path_filter = PathFilter(include, exclude) if include or exclude else None
        return evolve(with_toolchain(resolved, environment, self._gate), path_filter=path_filter)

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
        is_needed, candidates = self._server.toolchain == "python", self._environments.candidates(self._root)
        return next((one for one in candidates if self._gate.allows_environment(one, is_needed=is_needed)), None)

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
