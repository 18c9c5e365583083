"""When a file came into being on this disk. Unlike its modification time, no archive can set that."""

import ctypes
import os
import struct
import sys
from pathlib import Path
from typing import NamedTuple

SECOND = 10**9

# These are from statx(2). Python's `os.stat` gives no birth time on Linux.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")  # stx_mask, and the seconds and nanoseconds of stx_btime
_statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None


class FileTimes(NamedTuple):
    """In nanoseconds. A link has its own, apart from those of its target."""

    born: int | None
    """None where the system does not record it, or lets it follow the modification time, as macOS does."""
    modified: int
    changed: int

    @property
    def arrived(self) -> int:
        """The birth, or failing that the earliest time that is known to be no earlier."""
        return self.changed if self.born is None else self.born

    @property
    def is_copied(self) -> bool:
        """Whether the modification time was brought from elsewhere: a write here could not have set it."""
        if self.modified == self.changed:
            return False
        if self.born is None:
            return abs(self.changed - self.modified) > 2 * SECOND
        return not self.born <= self.modified <= self.changed


def changed_at(status: os.stat_result) -> int:
    """When a file or folder last changed. On Windows `st_ctime` is the birth, which no write moves."""
    return max(status.st_ctime_ns, status.st_mtime_ns) if sys.platform == "win32" else status.st_ctime_ns


def times_of(path: Path) -> FileTimes:
    """Raises OSError if nothing is there."""
    status = path.lstat()
    if sys.platform == "win32":
        return FileTimes(status.st_ctime_ns, status.st_mtime_ns, changed_at(status))
    return FileTimes(_birth(path), status.st_mtime_ns, status.st_ctime_ns)


def _birth(path: Path) -> int | None:
    record = ctypes.create_string_buffer(_STATX.size)
    if _statx is None or _statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, record):
        return None
    mask, seconds, nanoseconds = _STATX.unpack(record.raw)
    return int(seconds * SECOND + nanoseconds) if mask & _STATX_BTIME else None
