"""Linux's inotify events. The kernel queues an event before the write returns, so a reader never has to wait."""

import errno
import os
import select
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

# On other file systems, such as network and FUSE mounts, a write can happen without this kernel seeing it.
_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "ramfs", "tmpfs", "xfs", "zfs"}
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


class TouchedPaths(NamedTuple):
    """The files and folders that had events, as relative paths. A folder's path ends with a slash."""

    files: set[str]
    folders: set[str]


class Inotify:
    """One inotify instance for a workspace. It owns the event queue and the watch descriptor of each folder.

    It raises OSError where inotify is unavailable or unreliable, and when the user's limit of watches is reached.
    """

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
        self._wanted = int(writes | entries | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK)
        self._is_folder, self._is_loss = int(flags.ISDIR), int(flags.Q_OVERFLOW | flags.UNMOUNT)
        self._is_dropped = int(flags.IGNORED)
        self._by_number: dict[int, str] = {}
        self.watched: dict[str, int] = {}

    def add(self, folder: str) -> bool:
        """Watch *folder*. Return False if it is gone or we have no permission."""
        try:
            number = self._queue.add_watch(os.path.normpath(self._root + folder), self._wanted)
        except OSError as error:
            if error.errno in _NOT_THERE:
                return False
            raise
        self.watched.pop(self._by_number.get(number, folder), None)  # A moved folder keeps its watch descriptor.
        self._by_number[number], self.watched[folder] = folder, number
        return True

    def remove(self, folders: tuple[str, ...]) -> None:
        """Stop watching *folders* and everything below them."""
        for folder in [folder for folder in self.watched if folder.startswith(folders)]:
            self.remove_one(folder)

    def remove_one(self, folder: str) -> None:
        if (number := self.watched.pop(folder, None)) is not None:
            del self._by_number[number]
            with suppress(OSError):  # the kernel has dropped the watch of a deleted folder
                self._queue.rm_watch(number)

    @property
    def is_quiet(self) -> bool:
        return not self._poll.poll(0)

    def drain(self) -> TouchedPaths | None:
        """Read all queued events. Return None if some were lost."""
        notices = TouchedPaths(set(), set())
        for number, mask, _, name in self._queue.read(timeout=0):
            if mask & self._is_loss or (mask & self._is_dropped and number == self.watched.get("")):
                return None
            if name and (folder := self._by_number.get(number)) is not None:
                if mask & self._is_folder:
                    notices.folders.add(f"{folder}{name}/")
                else:
                    notices.files.add(folder + name)
        return notices

    def close(self) -> None:
        self._queue.close()


def _file_systems_of(root: Path) -> set[str]:
    """Return the types of the file system that holds *root* and of those mounted inside it."""
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    own = next((mounts[folder] for folder in (root, *root.parents) if folder in mounts), "an unknown file system")
    return {own, *(kind for place, kind in mounts.items() if place.is_relative_to(root))}
