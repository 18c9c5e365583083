"""Finds the workspace's Python projects that may use another's code through an editable install."""

import re
from collections.abc import Collection
from pathlib import Path

from passive_lsp.files.content import text_or_none

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "pixi.toml", "requirements.txt")
_IMPORT = re.compile(r"\bfrom\s+(\w+)[\w.]*\s+import\b|\bimport\s+([\w., ]+)")
_MOST_READ = 200  # files. A larger project is taken to import another.


def importing_projects(workspace: Path, listed: Collection[str]) -> list[str]:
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
