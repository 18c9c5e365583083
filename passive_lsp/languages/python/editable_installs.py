"""An environment's editable installs, and the projects that they join. Their files are parsed, and never run."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from attrs import frozen

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.content import MAX_SOURCE_BYTES, SIZE, stamp_of, text_or_none
from passive_lsp.language import Links
from passive_lsp.system.encoding import decode_native

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "pixi.toml", "requirements.txt")
_IMPORT = re.compile(r"\bfrom\s+(\w+)[\w.]*\s+import\b|\bimport\s+([\w., ]+)")
_MOST_READ = 200  # files. A larger project is taken to import another.


@frozen
class EditableInstall:
    """A folder from which Python imports a package's sources."""

    folder: Path
    is_hooked: bool
    """It is reached through setuptools' import hook, which no checker follows, rather than a line of a `.pth` file."""


class EditableLinks(Links):
    """The servers that import a file through an editable install."""

    def readers_of(self, path: str) -> list[ResolvedServer]:
        routes = (self.route_of(f"{folder}__init__.py") for folder in self._projects if not is_notebook(path))
        above = set((self.workspace / path).parents)
        return [one for route in routes for one in route.resolved_servers if not above.isdisjoint(one.editable)]

    @cached_property
    def _projects(self) -> list[str]:
        return _importing_projects(self.workspace, self.listed)


def editable_installs(packages: Iterable[Path]) -> list[EditableInstall]:
    found: list[EditableInstall] = []
    for folder in packages:
        with suppress(OSError):
            found += _read(folder, folder.stat().st_mtime_ns)
    return list(dict.fromkeys(found))


@lru_cache(maxsize=256)
def _read(packages: Path, modified: int) -> list[EditableInstall]:
    lines = (line for file in sorted(packages.glob("*.pth")) for line in pth_lines(file))
    listed = [packages / line for line in lines if not line.startswith(("#", "import ", "import\t"))]
    hooked = [folder for file in sorted(packages.glob("__editable___*_finder.py")) for folder in _mapped(_text(file))]
    return [EditableInstall(folder.resolve(), folder not in listed) for folder in (*listed, *hooked) if folder.is_dir()]


def pth_lines(file: str | Path) -> list[str]:
    """The lines of a `.pth` file that are not blank. Installers write it in the system's own encoding."""
    stamp = stamp_of(file, follow_links=True)
    try:
        data = Path(file).read_bytes() if stamp and stamp[SIZE] <= MAX_SOURCE_BYTES else b""
    except OSError:
        return []
    return [] if b"\0" in data else list(filter(None, map(str.strip, decode_native(data).splitlines())))


def _mapped(finder: str) -> Iterator[Path]:
    """A package that is mapped to a folder of another name cannot be put on a search path, and is left out."""
    with suppress(ValueError, SyntaxError, TypeError, AttributeError):
        for mapping in re.findall(r"(?m)^MAPPING\b[^=]*= *(\{.*\})", finder):
            for name, place in ast.literal_eval(mapping).items():
                parts, path = tuple(name.split(".")), Path(place)
                if path.with_suffix("").parts[-len(parts) :] == parts:
                    yield path.parents[len(parts) - 1]


def _text(file: Path) -> str:
    return text_or_none(file) or ""


def _importing_projects(workspace: Path, listed: Collection[str]) -> list[str]:
    """The top folder, and each project's folder with a file that imports a name from elsewhere in the workspace.

    Test fixtures can hold a hundred projects that see the same environment, and each would cost a server.
    """
    folders = {file[: file.rfind("/") + 1] for file in listed if file.endswith(_PROJECT_FILES)} - {""}
    sources = [file for file in listed if file.endswith((".py", ".pyi", ".ipynb"))] if folders else []
    homes: dict[str, list[str]] = {}
    inside: dict[str, list[str]] = {}
    for file in sources:
        parts = file.rpartition(".")[0].split("/")
        for depth, name in enumerate(parts):
            homes.setdefault(name, []).append(file)
            if (folder := "/".join([*parts[:depth], ""])) in folders:
                inside.setdefault(folder, []).append(file)

    def imports_from_elsewhere(folder: str, file: str) -> bool:
        found = _IMPORT.findall(text_or_none(workspace / file) or "")
        names = {name.strip().partition(" ")[0].partition(".")[0] for one in found for name in "".join(one).split(",")}
        return any(not home.startswith(folder) for name in names for home in homes.get(name, ()))

    importing = (
        folder
        for folder, files in inside.items()
        if len(files) > _MOST_READ or any(imports_from_elsewhere(folder, file) for file in files)
    )
    return ["", *sorted(importing)]
