"""The private folder that holds one copy of a project.

Invariant: a folder is in use exactly while a process holds the lock in it. Any other may be removed by anyone.
"""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from passive_lsp.system.exclusive import try_lock
from passive_lsp.system.links import is_link
from passive_lsp.system.state_dir import make_private, state_folder, user_state_folder

_HOME, _LOCK = "copies", "lock"


class CopyFolder:
    """Owns a new folder in the user's state folder, and its lock."""

    def __init__(self, project: Path) -> None:
        make_private(home := state_folder(project) / _HOME)
        lock = None
        while lock is None:  # Another process can take a folder for abandoned in the moment before it is locked.
            self.path = Path(tempfile.mkdtemp(dir=home)).resolve()
            lock = _lock(self.path)
        self._lock = lock

    def remove(self) -> None:
        _remove(self.path, self._lock)


def remove_abandoned_copies() -> None:
    """Remove what killed processes have left, of any project, since that project may never be opened again."""
    with suppress(OSError):
        for folder in list(user_state_folder().glob(f"*/{_HOME}/*")):
            with suppress(OSError):
                if not is_link(folder) and (lock := _lock(folder)) is not None:
                    _remove(folder, lock)


def remove_tree(top: Path) -> None:
    """Also remove what is read-only. Links are never followed."""
    shutil.rmtree(top, ignore_errors=True)
    for folder, inner, files in os.walk(top):
        inner[:] = [name for name in inner if not is_link(Path(folder, name))]
        for path in (Path(folder, name) for name in (*inner, *files)):
            with suppress(OSError):
                if not is_link(path) and (path.is_dir() or path.stat().st_nlink == 1):
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(top, ignore_errors=True)


def _lock(folder: Path) -> int | None:
    """Return None if the folder is somebody else's, or is gone."""
    try:
        descriptor = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    except FileNotFoundError:
        return None
    if try_lock(descriptor) and (folder / _LOCK).exists():
        return descriptor
    os.close(descriptor)
    return None


def _remove(folder: Path, lock: int) -> None:
    remove_tree(folder)
    os.close(lock)
    shutil.rmtree(folder, ignore_errors=True)  # Windows cannot remove the lock while it is open.
