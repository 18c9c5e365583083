"""Gives a new file or folder what an old one has besides its content: owner, extended attributes and access list.

On Windows it does nothing. There a new file gets its folder's access list, and has no alternate data streams.
"""

import ctypes
import errno
import os
import sys
from pathlib import Path


def copy_attributes(old: Path, new: Path) -> None:
    """Raise `OSError` unless all can be kept. The mode is the caller's to set afterwards, as this may change it."""
    if sys.platform != "win32":
        wanted, found = old.stat(), new.stat()
        if (wanted.st_uid, wanted.st_gid) != (found.st_uid, found.st_gid):
            os.chown(new, wanted.st_uid, wanted.st_gid)
        _copy_extended(old, new)


if sys.platform == "linux":
    _SIGNATURES = ("security.ima", "security.evm")  # The kernel derives these from the content.

    def _copy_extended(old: Path, new: Path) -> None:
        wanted, found = _extended(old), _extended(new)
        for name in found.keys() - wanted.keys():  # A new file inherits its folder's default access list.
            os.removexattr(new, name)
        # The access list goes last, since it can take away the right to set the others.
        for name in sorted(wanted, key=lambda name: name.startswith("system.")):
            if found.get(name) != wanted[name]:
                os.setxattr(new, name, wanted[name])

    def _extended(file: Path) -> dict[str, bytes]:
        try:
            return {name: os.getxattr(file, name) for name in os.listxattr(file) if name not in _SIGNATURES}
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            return {}

elif sys.platform == "darwin":
    _COPYFILE_ACL, _COPYFILE_XATTR = 1, 4

    def _copy_extended(old: Path, new: Path) -> None:
        """Python has no calls for extended attributes here."""
        copyfile = ctypes.CDLL(None, use_errno=True).copyfile
        failed = copyfile(os.fsencode(old), os.fsencode(new), None, _COPYFILE_ACL | _COPYFILE_XATTR) < 0
        if failed and (code := ctypes.get_errno()) != errno.ENOTSUP:
            raise OSError(code, os.strerror(code))

else:

    def _copy_extended(old: Path, new: Path) -> None:
        """Python cannot read them on other systems."""
