"""Reads one source file, within limits."""

import os
import re
import stat
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

import tomli

from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.notebook_file import BadNotebook, joined_text
from passive_lsp.system.file_times import changed_at
from passive_lsp.system.paths import WINDOWS
from passive_lsp.system.state_dir import shipped

MAX_SOURCE_BYTES = 4 * 1024 * 1024
MAX_NOTEBOOK_BYTES = 100 * 1024 * 1024
"""This includes the outputs. A notebook's code has the limit of any other source."""
_SECOND = 10**9
COARSEST_TICK = 2 * _SECOND
UNSETTLED = -1
REPLACEMENT = "\ufffd"
"""It stands in a text for each byte that is not valid UTF-8."""
MISNAMED = "its path is not valid UTF-8, so no checker can be given it; rename it"
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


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
    changed = changed_at(status) if WINDOWS else status.st_ctime_ns  # This spares the hot path a call.
    return status.st_mtime_ns, changed, status.st_size, status.st_ino, status.st_nlink


def have_stamps(root: Path, stamps: Mapping[str, Stamp]) -> bool:
    """Whether these files are still as they were. This blocks."""
    return all(stamp_of(f"{root}/{path}") == stamp for path, stamp in stamps.items())


def is_racy(stamp: Stamp, scanned: int) -> bool:
    """A second write within one tick of the file system's clock can leave the stamp as it was."""
    tick = COARSEST_TICK if stamp[MODIFIED] % _SECOND == 0 else _SECOND // 50
    return max(stamp[CHANGED], stamp[MODIFIED]) > scanned - tick


def change_time(path: str) -> int:
    """When a file or folder last changed, through any link. It is negative while a change could leave it as it is."""
    try:
        changed = changed_at(os.stat(path))  # noqa: PTH116 - the scan's hot path
    except OSError:
        return 0
    return UNSETTLED if is_racy((changed, changed, 0, 0, 0), time.time_ns()) else changed


def has_changed(path: str, seen: int) -> bool:
    """*seen* is an earlier `change_time`."""
    return seen == UNSETTLED or change_time(path) != seen


def may_have_changed_since(root: Path, path: str, moment: int) -> bool:
    """The folders above the file count too, since only they show a deletion, or the move of a folder."""
    for place in (Path(path), *Path(path).parents):
        with suppress(OSError, ValueError):
            changed = changed_at((root / place).lstat())
            if is_racy((changed, changed, 0, 0, 0), moment):
                return True
    return False


def is_misnamed(path: str) -> bool:
    """Whether the path is not valid UTF-8. LSP has no way to name such a file, and some servers crash on one."""
    return not path.isascii() and _UNDECODED_BYTE.search(path) is not None


def size_limit(path: str | Path) -> int:
    return MAX_NOTEBOOK_BYTES if is_notebook(str(path)) else MAX_SOURCE_BYTES


def decode(data: bytes, path: str | Path) -> str:
    """The text that is checked and compared. For a notebook, that is its code and not what the file holds."""
    if len(data) > size_limit(path):
        raise Unreadable(f"larger than the limit of {size_limit(path) >> 20} MB")
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and any(map(PurePath(path).match, _read_as_utf16())):
        return data.decode("utf-16", errors="replace")
    if b"\0" in data:
        raise Unreadable("binary, or saved as UTF-16 rather than UTF-8")
    text = data.decode("utf-8-sig", errors="replace")
    return _code_of_notebook(text) if is_notebook(str(path)) else text


@cache
def _read_as_utf16() -> list[str]:
    return list(tomli.loads(shipped("config/encodings.toml").read_text("utf-8"))["utf-16"])


def _code_of_notebook(document: str) -> str:
    try:
        text = joined_text(document)
    except BadNotebook as error:
        raise Unreadable(str(error)) from None
    if len(text.encode()) > MAX_SOURCE_BYTES:
        raise Unreadable(f"its code is larger than the limit of {MAX_SOURCE_BYTES >> 20} MB")
    return text


def decode_or_none(data: bytes | None, path: str) -> str | None:
    try:
        return None if data is None else decode(data, path)
    except Unreadable:
        return None


def read_source(path: str | Path) -> str | None:
    """Return the file's text, or None if there is no such file."""
    if stamp_of(path, follow_links=True) is None:
        return None
    try:
        with open(path, "rb") as file:  # noqa: PTH123 - a Path for each of many files is slow
            return decode(file.read(size_limit(path) + 1), path)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unreadable(f"unreadable: {error.strerror}") from error


def text_or_none(path: str | Path) -> str | None:
    try:
        return read_source(path)
    except Unreadable:
        return None


def bytes_if_not_utf8(path: Path) -> bytes:
    """The content of a source file that is not valid UTF-8. For any other it is empty."""
    stamp, data = stamp_of(path, follow_links=True), b""
    try:
        data = path.read_bytes() if stamp and stamp[SIZE] <= size_limit(path) else b""
        data.decode()
    except (OSError, UnicodeDecodeError):
        return data
    return b""
