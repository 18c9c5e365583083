"""Finds the `compile_commands.json` that gives a C or C++ project's flags."""

from pathlib import Path

from passive_lsp.catalog.markers import folders_above

_PLACES = ("", "build")


def find_compile_database(root: Path, workspace: Path) -> Path | None:
    """Returns the folder that holds it. This runs before every turn, so it must be quick."""
    folders = (folder / place for folder in folders_above(root, workspace) for place in _PLACES)
    return next((folder for folder in folders if (folder / "compile_commands.json").is_file()), None)
