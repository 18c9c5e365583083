"""Finds a server's program: in the project's environment, then on PATH, then beside this package.

Invariant: in a folder that is not trusted, it finds only servers that run none of the project's code, and only
programs from outside the folder.
"""

import os
import sysconfig
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from attrs import evolve, frozen

from passive_lsp.catalog.markers import folders_above, read_marker
from passive_lsp.catalog.path_filter import PathFilter
from passive_lsp.languages.python.environment import EnvironmentSearch
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.toolchains import with_toolchain
from passive_lsp.system.paths import is_inside, programs_at, search_folders


@frozen
class Located:
    """The outcome of one search for a server."""

    resolved: ResolvedServer | None
    withheld: Path | None = None
    """The program that would run if the folder were trusted, where that is another one or none runs."""


class Locator:
    """One search, for one server at one root. *untrusted_folder* is the top of the project, unless that is trusted."""

    def __init__(
        self, server: ServerConfig, root: Path, environments: EnvironmentSearch, untrusted_folder: Path | None
    ) -> None:
        self._server, self._root, self._untrusted_folder = server, root, untrusted_folder
        self._workspace = environments.workspace
        self._above = list(folders_above(root, self._workspace))
        self._environment = next(environments.candidates(root), None)

    def locate(self, *, chosen: bool) -> Located:
        program = best = next(self._programs(self._project_folders()), None)
        if best and (folder := self._untrusted_folder):
            program = None if self._server.runs_project_code else self._program_outside(folder)
        return Located(self._resolve(program, chosen) if program else None, withheld=None if program == best else best)

    def _program_outside(self, folder: Path) -> Path | None:
        """What lies beside this package counts as outside, since passive-lsp itself is running from there."""
        own = set(map(Path, _own_script_folders()))
        return next((one for one in self._programs(()) if one.parent in own or not is_inside(one, folder)), None)

    def _resolve(self, program: Path, chosen: bool) -> ResolvedServer:
        server = evolve(self._server, command=(str(program), *self._server.command[1:]))
        resolved = ResolvedServer(
            server=server,
            workspace=self._workspace,
            root=self._root,
            chosen=chosen,
            untrusted_folder=self._untrusted_folder,
        )
        include, exclude = self._patterns(server.include), self._patterns(server.exclude)
        if server.skips_hidden_files and self._above:
            exclude += (f"{self._prefix(self._root)}**/.*",)
        path_filter = PathFilter(include, exclude) if include or exclude else None
        return evolve(with_toolchain(resolved, self._environment), path_filter=path_filter)

    def _project_folders(self) -> list[str]:
        """Strings are quicker than paths, and this runs before every turn."""
        scripts = [str(self._environment.scripts)] if self._environment else []
        return [*scripts, *(f"{folder}/node_modules/.bin" for folder in self._above)]

    def _programs(self, first_folders: Iterable[str]) -> Iterator[Path]:
        name = os.path.expanduser(self._server.command[0])  # noqa: PTH111 - a Path would drop "./"
        if os.path.dirname(name):  # noqa: PTH120
            candidates: Iterable[str] = [str(self._workspace / name)]
        else:
            search_path = self._server.env.get("PATH", os.environ.get("PATH", os.defpath))
            folders = dict.fromkeys([*first_folders, *search_folders(search_path)])
            candidates = (f"{folder}/{name}" for folder in chain(folders, _own_script_folders()))
        for program in programs_at(candidates):
            if not (self._server.unless_beside and (program.resolve().parent / self._server.unless_beside).exists()):
                yield program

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
