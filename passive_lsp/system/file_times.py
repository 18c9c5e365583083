"""The times that a file system keeps, in nanoseconds."""

import os
import sys

SECOND = 10**9


def changed_at(status: os.stat_result) -> int:
    """When a file or folder last changed. On Windows `st_ctime` is the birth, which no write moves."""
    return max(status.st_ctime_ns, status.st_mtime_ns) if sys.platform == "win32" else status.st_ctime_ns
