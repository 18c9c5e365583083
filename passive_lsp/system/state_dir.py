"""Our own files: the ones shipped with the package, and the private ones in the user's state folder."""

import os
import sys
import tempfile
from functools import cache
from hashlib import sha256
from pathlib import Path

from passive_lsp.system.sharing import when_free
from passive_lsp.system.transport import state_home

_STATE_VARIABLE = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_STATE_HOME"
_PACKAGE = Path(__file__).parents[1]


def shipped(name: str) -> Path:
    """Locate a data file. `config/` and the demo are beside the package in a checkout, and inside it in a wheel."""
    installed = _PACKAGE / "_data" / name
    return installed if installed.exists() else _PACKAGE.parent / name


def user_state_folder() -> Path:
    """A hook keeps its own files there too, so this is the same on Linux and macOS."""
    folder = Path(state_home(), "passive-lsp")
    if sys.platform == "darwin" and not os.environ.get(_STATE_VARIABLE):
        _move_earlier_state(folder)
    return folder


@cache
def _move_earlier_state(folder: Path) -> None:
    from passive_lsp.migrations.mac_state import move_state

    move_state(Path("~/Library/Application Support/passive-lsp").expanduser(), folder)


def state_folder(root: Path) -> Path:
    return user_state_folder() / sha256(os.fsencode(root)).hexdigest()[:16]


def storage_fault() -> str | None:
    """Say why the state folder takes no files, and what follows, if it does not."""
    try:
        make_private(user_state_folder())
        tempfile.TemporaryFile(dir=user_state_folder()).close()
    except OSError as error:
        return (
            f"Nothing can be stored in {user_state_folder()} ({error.strerror}), so conversations are forgotten when "
            f"the daemon ends. Make it a folder that you can write to, or set {_STATE_VARIABLE}."
        )
    return None


def undo_record(root: Path) -> Path:
    """Return the path of the undo record, which exists only while a change to several files is being written."""
    return state_folder(root) / "undo.json"


def make_private(folder: Path) -> None:
    if not folder.is_dir():
        if folder.parent != folder:
            make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_private(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Write a file that only the user can read. The write is atomic, so readers never see a partial file."""
    make_private(path.parent)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(descriptor)
        when_free(os.replace, temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
