"""The search for a server's root, and for its program: in the project's environment, on PATH, and among our own.

Invariant: in a folder that is not trusted, it finds only servers that run none of the project's code, and only
programs from outside the folder.
"""

import os
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.declaration import Declaration
from passive_lsp.catalog.downloads import program_folders
from passive_lsp.catalog.markers import folders_above, marked, read_marker
from passive_lsp.catalog.path_filter import PathFilter
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.language import Toolchain
from passive_lsp.system.paths import is_inside, programs_at, search_folders

_WITH_VARIABLES = ("env", "settings", "initialization_options")


@frozen
class Located:
    """The outcome of one search for a server."""

    resolved: ResolvedServer | None
    withheld: Path | None = None
    """The program that would run if the folder were trusted, where that is another one or none runs."""


class Search:
    """One look at the disk. It owns each language's `Toolchain`, so a new one sees the environments made since."""

    def __init__(self, catalog: Catalog) -> None:
        self.workspace, self.languages, self._settings = catalog.root, catalog.languages, catalog.environment_settings
        self._toolchains: dict[str, Toolchain] = {}
        self._builds: dict[tuple[str, ...], ResolvedServer | None] = {}

    def build(self, entry: ServerConfig) -> ResolvedServer | None:
        """Many checks may rest on one build."""
        if (key := (entry.workspace_folder, *entry.command)) not in self._builds:
            locator = Locator(entry, self.root(entry, self.workspace, ()), self, None)
            self._builds[key] = locator.locate(chosen=True).resolved
        return self._builds[key]

    def toolchain(self, name: str) -> Toolchain:
        if name not in self._toolchains:
            self._toolchains[name] = self.languages.named(name).toolchain(self.workspace, self._settings.get(name))
        return self._toolchains[name]

    def root(self, server: ServerConfig, folder: Path, in_use: Iterable[ServerConfig]) -> Path:
        """The folder at which the server runs for the files of *folder*."""
        if server.workspace_folder:
            return Path(os.path.normpath(self.workspace / server.workspace_folder))
        above = folders_above(folder, self.workspace)
        if outer := marked(above, server.outer_roots):
            # A server reads its settings only at its root, so a member that has its own gets its own server.
            settings = [marker for marker in server.chosen_by if marker in server.config]
            return [*marked(above[: above.index(outer[0])], settings), outer[0]][0]
        if enclosed := marked(above, server.root_encloses):
            above = above[above.index(enclosed[0]) :]
        return self.toolchain(server.toolchain).root(server, above, in_use)


class Locator:
    """The search for one server at one root. *untrusted_folder* is the top of the project, unless that is trusted."""

    def __init__(self, server: ServerConfig, root: Path, search: Search, untrusted_folder: Path | None) -> None:
        self._server, self._root, self._untrusted_folder = server, root, untrusted_folder
        self._search, self._workspace, self._languages = search, search.workspace, search.languages
        self._above = list(folders_above(root, self._workspace))

    def locate(self, *, chosen: bool) -> Located:
        pinned = map(str, self._server.declared.program_folders if self._server.declared else ())
        program = best = next(self._programs([*pinned, *self._project_folders()]), None)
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
            language=self._languages.of_server(server),
            untrusted_folder=self._untrusted_folder,
        )
        include, exclude = self._patterns(server.include), self._patterns(server.exclude)
        if server.skips_hidden_files and self._above:
            exclude += (f"{self._prefix(self._root)}**/.*",)
        path_filter = PathFilter(include, exclude) if include or exclude else None
        resolved = evolve(self._configured(resolved), path_filter=path_filter)
        if program.stem == server.adapted and (adapter := resolved.language.adapter(program)):
            resolved = evolve(resolved, server=evolve(resolved.server, command=adapter))
        return self._as_declared(resolved, program, server.declared) if server.declared else resolved

    def _as_declared(self, resolved: ResolvedServer, program: Path, declared: Declaration) -> ResolvedServer:
        """It finds the project's other programs, as it does under `uv run` or `npm run`. Builds are all or nothing."""
        own = [str(program.parent)] * (program.parent in declared.program_folders) + self._project_folders()
        search_path = os.pathsep.join([*filter(os.path.isdir, own), os.environ.get("PATH", os.defpath)])
        builds = [self._search.build(entry) for entry in declared.builds]
        server = evolve(resolved.server, env={"PATH": search_path} | resolved.server.env)
        return evolve(resolved, server=server, builds=tuple(filter(None, builds)) if all(builds) else ())

    def _configured(self, resolved: ResolvedServer) -> ResolvedServer:
        """The server as its toolchain sets it up, with its entry's variables filled in."""
        resolved, values = self._search.toolchain(self._server.toolchain).configure(resolved)
        server, names = resolved.server, ["untrusted"]
        if self._untrusted_folder:
            values["untrusted"] = True
        for profile in self._languages:
            names += [*profile.variables, *profile.folder_variables]
            for name, marker in profile.folder_variables.items():
                if f"${{{name}}}" in repr(server.settings):
                    values[name] = [*marked(self._above, [marker]), self._root][0].as_uri()
        variables = {f"${{{name}}}": values.get(name) for name in names}
        filled: dict[str, Any] = {key: _fill(getattr(server, key), variables) for key in _WITH_VARIABLES}
        return evolve(resolved, server=evolve(server, **filled))

    def _project_folders(self) -> list[str]:
        """Strings are quicker than paths, and this runs before every turn."""
        toolchains = (
            self._search.toolchain(profile.name)
            for profile in self._languages
            if profile.has_programs_in_environment or profile.name == self._server.toolchain
        )
        scripts = [str(found.scripts) for toolchain in toolchains if (found := toolchain.environment(self._root))]
        names = [name for profile in self._languages for name in profile.program_folders]
        return [*scripts, *(f"{folder}/{name}" for folder in self._above for name in names)]

    def _programs(self, first_folders: Iterable[str]) -> Iterator[Path]:
        name = os.path.expanduser(self._server.command[0])  # noqa: PTH111 - a Path would drop "./"
        if os.path.dirname(name):  # noqa: PTH120
            candidates: Iterable[str] = [str(self._workspace / name)]
        else:
            search_path = self._server.env.get("PATH", os.environ.get("PATH", os.defpath))
            folders = dict.fromkeys([*first_folders, *search_folders(search_path)])
            candidates = (
                f"{folder}/{one}"
                for one in filter(None, [name, self._server.adapted])
                for folder in chain(folders, _own_script_folders(), program_folders(one))
            )
        for program in programs_at(candidates):
            is_another = self._server.unless_beside and self._is_beside(program, self._server.unless_beside)
            if not is_another and self._languages.of_server(self._server).can_serve(program):
                yield program

    def _is_beside(self, program: Path, name: str) -> bool:
        """A package manager may put a script in place of a link. The program's own package then lies next to it."""
        homes = [program.resolve().parent]
        if not program.is_symlink() and program.parent.name == ".bin":
            homes += (found.parent for found in program.parent.parent.glob(f"*/bin/{program.stem}"))
        return any((home / name).exists() for home in homes)

    def _patterns(self, markers: tuple[str, ...]) -> tuple[str, ...]:
        """The first of these lists that the project has, as globs relative to the workspace."""
        for folder in self._above:
            for marker in markers:
                if isinstance(listed := read_marker(folder, marker), list):
                    return tuple(self._prefix(folder) + entry for entry in listed if isinstance(entry, str))
        return ()

    def _prefix(self, folder: Path) -> str:
        return "".join(f"{part}/" for part in folder.relative_to(self._workspace).parts)


def _fill(table: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
    """A key whose variable has no value is left out."""
    filled: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            filled[key] = _fill(value, variables)
        elif not (isinstance(value, str) and value in variables):
            filled[key] = value
        elif variables[value] is not None:
            filled[key] = variables[value]
    return filled


def _own_script_folders() -> Iterator[str]:
    yield sysconfig.get_path("scripts")
    yield sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
