"""A server's private view of the user's configuration: all of it, with some text added to a few files."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from passive_lsp.files.content import text_or_none
from passive_lsp.files.walker import entries_of
from passive_lsp.system.state_dir import make_private, write_private

_MAC_PREFERENCES = "Library/Preferences"


def native_config_file(name: str) -> Path:
    """Where a tool keeps this file, if on a Mac it reads only the system's own folder."""
    _, folder, inside = _homes(os.environ)[0]
    return folder / inside / name


def private_views(additions: Mapping[str, str], variables: Mapping[str, str], place: Path) -> dict[str, str]:
    """Make the views below *place*, and return the variables that lead to them. This raises OSError."""
    views = {}
    for variable, folder, inside in _homes(variables):
        _mirror(folder, place / variable, {Path(inside, name): text for name, text in additions.items()})
        views[variable] = str(place / variable)
    return views


def _homes(variables: Mapping[str, str]) -> list[tuple[str, Path, str]]:
    """Each is a variable, the folder that it stands for, and the way from there to the configuration."""
    usual = "XDG_CONFIG_HOME", Path(variables.get("XDG_CONFIG_HOME") or "~/.config").expanduser(), ""
    return [("HOME", Path.home(), _MAC_PREFERENCES), usual] if sys.platform == "darwin" else [usual]


def _mirror(own: Path, view: Path, additions: Mapping[Path, str]) -> None:
    """All else is linked, since a launcher or a version manager's shim may need it."""
    changed = {path.parts[0] for path in additions}
    make_private(view)
    for name in entries_of(str(own)).keys() - changed:
        with suppress(OSError):
            (view / name).symlink_to(own / name)
    for name in changed:
        if (view / name).is_symlink():  # Nothing must be written through a link that was made for other additions.
            (view / name).unlink()
        if Path(name) in additions:
            write_private(view / name, f"{text_or_none(own / name) or ''}\n{additions[Path(name)]}\n".encode())
        else:
            below = {path.relative_to(name): text for path, text in additions.items() if path.parts[0] == name}
            _mirror(own / name, view / name, below)
