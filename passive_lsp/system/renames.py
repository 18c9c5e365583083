"""Renames that destroy no file.

They are atomic on Linux, where the file system allows it. Elsewhere each takes a look and then a plain rename.
"""

import ctypes
import errno
import os
import shutil
import sys
from pathlib import Path

_AT_FDCWD = -100
_NOREPLACE, _EXCHANGE = 1, 2


def exchange(ours: Path, theirs: Path, scratch: Path) -> None:
    """Give each of two files the other's name. *theirs* exists throughout. *scratch* is a free name beside them."""
    if not _renameat2(ours, theirs, _EXCHANGE):
        shutil.copy2(theirs, scratch)
        ours.replace(theirs)
        scratch.replace(ours)


def rename_to_free_name(source: Path, target: Path) -> None:
    """Raise FileExistsError if the name is taken."""
    if not _renameat2(source, target, _NOREPLACE):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        source.rename(target)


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
