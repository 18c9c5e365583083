"""Renames that destroy no file.

They are atomic on Linux, where the file system allows it. Elsewhere each takes a look and then a plain rename.
Windows cannot rename over a file that another program keeps open, so such a file is written in place.
"""

import ctypes
import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from passive_lsp.system.attributes import copy_attributes
from passive_lsp.system.sharing import when_free

_AT_FDCWD = -100
_NOREPLACE, _EXCHANGE = 1, 2


def exchange(ours: Path, theirs: Path, scratch: Path) -> None:
    """Give each of two files the other's name. *theirs* exists throughout. *scratch* is a free name beside them."""
    if _renameat2(ours, theirs, _EXCHANGE):
        return

    def displace() -> None:
        shutil.copy2(theirs, scratch)  # Each attempt copies anew, as the other program may be writing.
        with suppress(OSError):  # The copy matters only if the exchange is taken back.
            copy_attributes(theirs, scratch)
        ours.replace(theirs)

    try:
        when_free(displace)
    except PermissionError:
        if sys.platform != "win32":
            raise
        scratch.write_bytes(_overwrite(theirs, ours.read_bytes()))
    when_free(scratch.replace, ours)


def replace_file(source: Path, target: Path) -> None:
    try:
        when_free(source.replace, target)
    except PermissionError:
        if sys.platform != "win32":
            raise
        _overwrite(target, source.read_bytes())
        when_free(source.unlink)


def rename_to_free_name(source: Path, target: Path) -> None:
    """Raise FileExistsError if the name is taken."""
    if not _renameat2(source, target, _NOREPLACE):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        when_free(source.rename, target)


def _overwrite(file: Path, content: bytes) -> bytes:
    """Return the old content. It is put back if the write fails, as on a full disk."""

    def write(data: bytes) -> None:
        with file.open("r+b") as stream:
            stream.write(data)
            stream.truncate()
            os.fsync(stream.fileno())

    with file.open("r+b") as stream:  # This fails at once if the other program lets nobody write.
        old = stream.read()
    try:
        write(content)
    except OSError:
        write(old)
        raise
    return old


def _renameat2(source: Path, target: Path, flag: int) -> bool:
    """Return False if the system or the file system lacks the call."""
    call = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None) if sys.platform == "linux" else None
    if call is None:
        return False
    sys.audit("os.rename", source, target, -1, -1)  # Audit hooks expect to hear of every rename.
    if call(_AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target), flag) == 0:
        return True
    if (code := ctypes.get_errno()) in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
        return False
    raise OSError(code, os.strerror(code), str(target))
