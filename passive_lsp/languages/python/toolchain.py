"""The toolchain of Python's servers: which environment serves a folder, where their root is, and what they are told."""

import os
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.files.walker import entries_of
from passive_lsp.language import Environment, EnvironmentSetting, Toolchain
from passive_lsp.languages import CONDA_FILES, places
from passive_lsp.languages.python.editable_installs import editable_installs
from passive_lsp.languages.python.environment_managers import TOOLS, tools_before_own_folder
from passive_lsp.system.paths import PYTHON, SCRIPTS

ACTIVATED_BY = ("VIRTUAL_ENV", "CONDA_PREFIX")
_FOLDER_NAMES = (".venv", "venv", "env", ".env")
MARKERS = places.PYTHON.environment_marks


@frozen
class PythonEnvironment(Environment):
    """A virtual environment, a conda environment, or an installation of Python."""

    project: Path | None = None
    """The folder that it belongs to. It is None if it serves the whole workspace."""
    interpreter: Path | None = None
    """An installation can hold several, so the setting's own is kept."""

    @property
    def python(self) -> Path:
        beside = self.prefix / PYTHON  # This is where conda puts it on Windows.
        return self.interpreter or (beside if PYTHON.endswith(".exe") and beside.is_file() else self.scripts / PYTHON)

    @property
    def scripts(self) -> Path:
        return self.prefix / SCRIPTS

    @property
    def is_virtual(self) -> bool:
        return (self.prefix / "pyvenv.cfg").is_file()

    def packages(self) -> list[Path]:
        """`Path.glob` is avoided, since this runs before every turn. Conda links `python3.1` to `python3.12`."""
        library = f"{self.prefix}/lib"
        versions = [f"{library}/{name}" for name, is_folder in sorted(entries_of(library).items()) if is_folder]
        places = (
            *(f"{version}/site-packages" for version in versions),
            f"{self.prefix}/Lib/site-packages",
            *(f"{version}/dist-packages" for version in versions),
        )
        return list(map(Path, filter(os.path.isdir, places)))


class PythonToolchain(Toolchain):
    """The search for environments, which only reads files. It owns those that it has found for each folder."""

    def __init__(self, workspace: Path, setting: EnvironmentSetting | None) -> None:
        super().__init__(workspace, setting)
        self._of_folder: dict[Path, list[PythonEnvironment]] = {}

    def root(self, server: ServerConfig, above: Sequence[Path], in_use: Iterable[ServerConfig]) -> Path:
        # A conda file often sits in `docs`, so it marks a root only where nothing else does.
        root = [*(marked(above, server.roots) or marked(above, CONDA_FILES)), self.workspace][0]
        environment = self.environment(root)
        if environment is None or (top := environment.project or self.workspace) == root:
            return root
        return top if _shares_server(root, top, environment.packages(), in_use) else root

    def environment(self, root: Path) -> PythonEnvironment | None:
        if self.setting:
            return _named_by(self.setting.path)
        for folder in folders_above(root, self.workspace):
            if folder not in self._of_folder:
                self._of_folder[folder] = self._find(folder)
            if found := self._of_folder[folder]:
                return found[0]
        return next(iter(self._activated), None)

    def configure(self, resolved: ResolvedServer) -> tuple[ResolvedServer, dict[str, Any]]:
        if not (environment := self.environment(resolved.root)):
            return resolved, {}
        variables = {"python": str(environment.python), "venv": str(environment.prefix)}
        return _in_environment(resolved, environment), variables

    def fault_in_setting(self) -> str:
        if not (setting := self.setting) or _named_by(setting.path):
            return ""
        fault = "is no Python interpreter or environment" if setting.path.exists() else "does not exist"
        advice = 'Create it, or give an environment\'s folder or interpreter, as in python = ".venv"'
        return f"{setting.origin}: python names {setting.path}, which {fault}. {advice}"

    def _find(self, folder: Path) -> list[PythonEnvironment]:
        if own := self._own(folder):
            return self._managed(folder, tools_before_own_folder(folder)) or own
        return self._managed(folder, TOOLS)

    def _own(self, folder: Path) -> list[PythonEnvironment]:
        found = next((prefix for name in _FOLDER_NAMES if marked([prefix := folder / name], MARKERS)), None)
        return [PythonEnvironment(found, "its place in the project", folder)] if found else []

    def _managed(self, folder: Path, tools: Iterable[str]) -> list[PythonEnvironment]:
        # Many people have conda's base environment activated all day, and ours says nothing about the project.
        active = next((one.prefix for one in self._activated if not _is_incidental(one.prefix)), None)
        found = [
            PythonEnvironment(prefix, tool, folder)
            for tool in tools
            for candidate in TOOLS[tool](folder)
            if marked([prefix := _prefix_of(Path(os.path.normpath(candidate.path)))], MARKERS)
            if candidate.is_binding or active is None or prefix.resolve() == active.resolve()
        ]
        return sorted(found, key=lambda one: active is None or one.prefix.resolve() != active.resolve())

    @cached_property
    def _activated(self) -> list[PythonEnvironment]:
        named = ((Path(os.environ.get(name, "")), name) for name in ACTIVATED_BY)
        return [PythonEnvironment(prefix, name) for prefix, name in named if prefix.is_absolute() and prefix.is_dir()]


def _named_by(path: Path) -> PythonEnvironment | None:
    found = PythonEnvironment(_prefix_of(path), "the `python` setting")
    if marked([found.prefix], MARKERS):
        return found
    if path.is_file() and (real := path.resolve()).name.lower().startswith(("python", "pypy")):
        found = evolve(found, prefix=_prefix_of(real), interpreter=real)
    return found if found.python.is_file() and found.packages() else None


def _in_environment(resolved: ResolvedServer, environment: PythonEnvironment) -> ResolvedServer:
    prefix = environment.prefix
    if resolved.server.env.get("VIRTUAL_ENV") == "${venv}" and not environment.is_virtual:
        # That variable must name a folder with a `pyvenv.cfg`. It is emptied, since an inherited one would win.
        env = resolved.server.env | {"VIRTUAL_ENV": "", "CONDA_PREFIX": str(prefix)}
        resolved = evolve(resolved, server=evolve(resolved.server, env=env))
    # Our own environment says nothing about what the project needs, if it is merely activated.
    is_ours = environment.found_by in ACTIVATED_BY and prefix == Path(sys.prefix)
    if (is_ours and not prefix.is_relative_to(resolved.workspace)) or not (packages := environment.packages()):
        return resolved
    installs = [one for one in editable_installs(packages) if one.folder.is_relative_to(resolved.workspace)]
    server, editable = resolved.server, tuple(one.folder for one in installs)
    hooked = [one.folder for one in installs if one.is_hooked and one.folder != resolved.root]
    if hooked and not server.is_command:  # A command must find just what it finds when the project runs it.
        # The root comes first, so that another package's `tests` does not shadow its own.
        search_path = [resolved.root, *hooked, *filter(None, [os.environ.get("PYTHONPATH")])]
        server = evolve(server, env={"PYTHONPATH": os.pathsep.join(map(str, search_path))} | server.env)
    return evolve(resolved, server=server, packages=tuple(packages), environment=environment, editable=editable)


def _shares_server(root: Path, top: Path, packages: list[Path], rivals: Iterable[ServerConfig]) -> bool:
    """Editable packages that share an environment share a server too, unless they configure a checker."""
    folders = [one.folder for one in editable_installs(packages) if one.folder.is_relative_to(top)]
    if {folder.is_relative_to(root) for folder in folders} != {True, False}:
        return False
    choices = [marker for rival in rivals if rival.toolchain == "python" for marker in rival.chosen_by]
    return not marked(folders_above(root, top)[:-1], choices)


def _is_incidental(prefix: Path) -> bool:
    return prefix == Path(sys.prefix) or (prefix / "condabin").is_dir()


def _prefix_of(path: Path) -> Path:
    """*path* is an environment or its interpreter. Links are not followed, since they lead out of a virtual one."""
    if not os.path.isfile(path):  # noqa: PTH113 - Path's raises for a name that is too long
        return path
    return path.parent.parent if path.parent.name == SCRIPTS else path.parent
