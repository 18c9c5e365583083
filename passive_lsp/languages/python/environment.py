"""Finds the Python environment of a folder, by reading files alone."""

import os
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from attrs import evolve, frozen

from passive_lsp.catalog.markers import folders_above, marked
from passive_lsp.languages.python.environment_managers import TOOLS
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.catalog.settings import Layer
from passive_lsp.files.walker import entries_of
from passive_lsp.system.paths import PYTHON, SCRIPTS

ACTIVATED_BY = ("VIRTUAL_ENV", "CONDA_PREFIX")
_FOLDER_NAMES = (".venv", "venv", "env", ".env")
MARKERS = ("pyvenv.cfg", "conda-meta")


@frozen
class PythonEnvironment:
    """A virtual environment, a conda environment, or an installation of Python."""

    prefix: Path
    found_by: str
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


@frozen
class PythonSetting:
    """The `python` setting, and where it was made."""

    path: Path
    origin: str

    @classmethod
    def read(cls, layers: list[Layer], workspace: Path) -> "PythonSetting | None":
        layer = next((layer for layer in reversed(layers) if "python" in layer.values), None)
        if not (layer and layer.values["python"]):
            return None
        path = os.path.normpath(workspace / os.path.expanduser(layer.values["python"]))  # noqa: PTH111
        setting = cls(Path(path), layer.origin)
        # A fresh checkout lacks the environment that the project names, which must not stop all checking.
        if not setting.environment() and (setting.path.exists() or not layer.from_project):
            raise SettingsError(f"{setting.complaint}.")
        return setting

    @property
    def complaint(self) -> str:
        fault = "is no Python interpreter or environment" if self.path.exists() else "does not exist"
        advice = 'Create it, or give an environment\'s folder or interpreter, as in python = ".venv"'
        return f"{self.origin}: python names {self.path}, which {fault}. {advice}"

    def environment(self) -> PythonEnvironment | None:
        found = PythonEnvironment(_prefix_of(self.path), "the `python` setting")
        if marked([found.prefix], MARKERS):
            return found
        if self.path.is_file() and (real := self.path.resolve()).name.lower().startswith(("python", "pypy")):
            found = evolve(found, prefix=_prefix_of(real), interpreter=real)
        return found if found.python.is_file() and found.packages() else None


class EnvironmentSearch:
    """Owns what one look at the disk has found. A new search sees the environments that were made since."""

    def __init__(self, workspace: Path, setting: PythonSetting | None) -> None:
        self.workspace, self._setting = workspace, setting
        self._of_folder: dict[Path, list[PythonEnvironment]] = {}

    def candidates(self, root: Path) -> Iterator[PythonEnvironment]:
        """The environments that could serve *root*, the best first."""
        if self._setting:
            if (named := self._setting.environment()) is None:
                return
            yield named
        for folder in folders_above(root, self.workspace):
            if folder not in self._of_folder:
                self._of_folder[folder] = self._own(folder) or self._managed(folder)
            yield from self._of_folder[folder]
        yield from self._activated

    def _own(self, folder: Path) -> list[PythonEnvironment]:
        found = next((prefix for name in _FOLDER_NAMES if marked([prefix := folder / name], MARKERS)), None)
        return [PythonEnvironment(found, "its place in the project", folder)] if found else []

    def _managed(self, folder: Path) -> list[PythonEnvironment]:
        # Many people have conda's base environment activated all day, and ours says nothing about the project.
        active = next((one.prefix for one in self._activated if not _is_incidental(one.prefix)), None)
        found = [
            PythonEnvironment(prefix, tool, folder)
            for tool, candidates in TOOLS.items()
            for candidate in candidates(folder)
            if marked([prefix := _prefix_of(Path(os.path.normpath(candidate.path)))], MARKERS)
            if candidate.is_binding or active is None or prefix.resolve() == active.resolve()
        ]
        return sorted(found, key=lambda one: active is None or one.prefix.resolve() != active.resolve())

    @cached_property
    def _activated(self) -> list[PythonEnvironment]:
        named = ((Path(os.environ.get(name, "")), name) for name in ACTIVATED_BY)
        return [PythonEnvironment(prefix, name) for prefix, name in named if prefix.is_absolute() and prefix.is_dir()]


def _is_incidental(prefix: Path) -> bool:
    return prefix == Path(sys.prefix) or (prefix / "condabin").is_dir()


def _prefix_of(path: Path) -> Path:
    """*path* is an environment or its interpreter. Links are not followed, since they lead out of a virtual one."""
    if not os.path.isfile(path):  # noqa: PTH113 - Path's raises for a name that is too long
        return path
    return path.parent.parent if path.parent.name == SCRIPTS else path.parent
