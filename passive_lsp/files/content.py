"""Reads one source file, within limits."""

import os
import stat
from pathlib import Path

MAX_SOURCE_BYTES = 4 * 1024 * 1024
_SECOND = 10**9
COARSEST_TICK = 2 * _SECOND


class Unreadable(Exception):
    """The file is there, but is not text that a server should be given."""


# A stamp holds the `stat` fields that show a change. It is a plain tuple, because in a large workspace named tuples
# would cost as much as the system calls, and add work for the garbage collector.
Stamp = tuple[int, int, int, int, int]
MODIFIED, CHANGED, SIZE, INODE, LINKS = range(5)


def stamp_of(path: str | Path, *, follow_links: bool = False) -> Stamp | None:
    """Return the file's stamp, or None unless it is a regular file, so links, pipes and devices are never opened."""
    try:
        status = os.stat(path, follow_symlinks=follow_links)  # noqa: PTH116 - the scan's hot path
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino, status.st_nlink


def is_racy(stamp: Stamp, scanned: int) -> bool:
    """A second write within one tick of the file system's clock can leave the stamp as it was."""
    tick = COARSEST_TICK if stamp[MODIFIED] % _SECOND == 0 else _SECOND // 50
    return max(stamp[CHANGED], stamp[MODIFIED]) > scanned - tick


def decode(data: bytes) -> str:
    if len(data) > MAX_SOURCE_BYTES:
        raise Unreadable(f"larger than the limit of {MAX_SOURCE_BYTES // 2**20} MB")
    if b"\0" in data:
        raise Unreadable("binary, or saved as UTF-16 rather than UTF-8")
    return data.decode("utf-8-sig", errors="replace")


def decode_or_none(data: bytes | None) -> str | None:
    try:
        return None if data is None else decode(data)
    except Unreadable:
        return None


def read_source(path: str | Path) -> str | None:
    """Return the file's text, or None if there is no such file."""
    if stamp_of(path, follow_links=True) is None:
        return None
    try:
        with open(path, "rb") as file:  # noqa: PTH123 - a Path for each of many files is slow
            return decode(file.read(MAX_SOURCE_BYTES + 1))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unreadable(f"unreadable: {error.strerror}") from error


def text_or_none(path: str | Path) -> str | None:
    try:
        return read_source(path)
    except Unreadable:
        return None
