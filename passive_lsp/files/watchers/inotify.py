"""Linux's inotify events. The kernel queues an event before the write returns, so a reader never has to wait."""

import errno
import select
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from passive_lsp.files.watchers.base import Suspects, Watcher

# On other file systems, such as network and FUSE mounts, a write can happen without this kernel seeing it.
_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "ramfs", "tmpfs", "xfs", "zfs"}
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


class Inotify(Watcher):
    """One inotify instance for a workspace. It owns the event queue and the watch descriptor of each folder.

    It raises OSError where inotify is unavailable or unreliable, and when the user's limit of watches is reached.
    """

    is_live = True
    # These are declared because mypy, when it checks for another system, reads no further than the `raise` below.
    _root: str
    _queue: Any
    _poll: Any
    _wanted: int
    _is_folder: int
    _is_loss: int
    _is_dropped: int

    def __init__(self, root: Path) -> None:
        if sys.platform != "linux":
            raise OSError("this system has no inotify")
        from inotify_simple import INotify, flags

        if foreign := _file_systems_of(root) - _LOCAL:
            raise OSError(f"inotify may miss changes on {', '.join(sorted(foreign))}")
        self._root, self._queue = f"{root}/", INotify()
        self._poll = select.poll()
        self._poll.register(self._queue, select.POLLIN)
        writes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
        entries = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._wanted = int(writes | entries | flags.ONLYDIR | flags.EXCL_UNLINK)
        self._is_folder, self._is_loss = int(flags.ISDIR), int(flags.Q_OVERFLOW | flags.UNMOUNT)
        self._is_dropped = int(flags.IGNORED)
        self._names: dict[int, set[str]] = {}
        self._numbers: dict[str, int] = {}

    def follow(self, folder: str) -> bool:
        try:
            number = self._queue.add_watch(self._root + folder, self._wanted)
        except OSError as error:
            if error.errno in _NOT_THERE:
                return False
            raise
        if self._numbers.get(folder) != number:
            self.unfollow(folder)
            self._numbers[folder] = number
            self._names.setdefault(number, set()).add(folder)
        return True

    def unfollow(self, folder: str) -> None:
        if (number := self._numbers.pop(folder, None)) is not None:
            self._names[number].remove(folder)
            if not self._names[number]:
                del self._names[number]
                with suppress(OSError):  # The kernel has dropped the watch of a deleted folder.
                    self._queue.rm_watch(number)

    @property
    def is_quiet(self) -> bool:
        return not self._poll.poll(0)

    def suspects(self) -> Suspects | None:
        found = Suspects(set(), set())
        for number, mask, _, name in self._queue.read(timeout=0):
            if mask & self._is_loss or (mask & self._is_dropped and number == self._numbers.get("")):
                return None
            for folder in self._names.get(number, ()) if name else ():
                if mask & self._is_folder:
                    found.folders.add(f"{folder}{name}/")
                else:
                    found.files.add(folder + name)
        return found

    def close(self) -> None:
        self._queue.close()


def _file_systems_of(root: Path) -> set[str]:
    """Return the types of the file system that holds *root* and of those mounted inside it."""
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    own = next((mounts[folder] for folder in (root, *root.parents) if folder in mounts), "an unknown file system")
    return {own, *(kind for place, kind in mounts.items() if place.is_relative_to(root))}
