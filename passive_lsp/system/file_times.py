"""The times that a file system keeps. Every hook loads this module."""

import os
import sys
import time

SECOND = 10**9


def changed_at(status: os.stat_result) -> int:
    """When a file or folder last changed, in nanoseconds. On Windows `st_ctime` is the birth, which no write moves."""
    return max(status.st_ctime_ns, status.st_mtime_ns) if sys.platform == "win32" else status.st_ctime_ns


def remove_expired(folder: "str | os.PathLike[str]", seconds: float) -> None:
    """Remove the files in *folder* that were not written in the last *seconds*."""
    try:
        for entry in list(os.scandir(folder)):
            if entry.stat().st_mtime < time.time() - seconds:
                os.unlink(entry)  # noqa: PTH108 - pathlib is slow to import
    except OSError:  # There are none, or another process is removing them.
        return
