"""Links. On Windows a symbolic link needs a privilege, so package managers make junctions instead."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    import shutil
    import stat

    from passive_lsp.system.windows.junction import make_junction

    _LACKS_PRIVILEGE = 1314
    _MOST_COPIED_BYTES = 4 * 2**20  # No checker is given a larger source file.

    def is_link(path: Path | os.DirEntry[str]) -> bool:
        try:
            status = path.stat(follow_symlinks=False)
        except OSError:
            return False
        return status.st_reparse_tag in (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)

    def target_of(link: Path) -> Path:
        """`readlink` would give a form of the path that equals no other."""
        return Path(os.path.realpath(link))

    def make_link(name: Path, target: Path) -> None:
        """Without the privilege, a folder gets a junction and a small file is copied.

        A hard link would change the stamp of the user's file.
        """
        try:
            name.symlink_to(target, target_is_directory=target.is_dir())
        except OSError as error:
            if error.winerror != _LACKS_PRIVILEGE:
                raise
            if target.is_dir():
                make_junction(name, target)
            elif target.stat().st_size <= _MOST_COPIED_BYTES:
                shutil.copyfile(target, name)

else:

    def is_link(path: Path | os.DirEntry[str]) -> bool:
        return path.is_symlink()

    def target_of(link: Path) -> Path:
        return Path(os.path.normpath(link.parent.resolve() / link.readlink()))

    def make_link(name: Path, target: Path) -> None:
        name.symlink_to(target)
