"""A disk that ignores letter case and Unicode normalization, and keeps both, as APFS does by default.

Usage: python disk.py FOLDER MOUNT_POINT. It passes each call on to FOLDER.
"""

import os
import sys
from unicodedata import normalize

import mfusepy

_STAT = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")
_STATVFS = ("f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_files", "f_ffree", "f_favail", "f_namemax")


def _key(name):
    return normalize("NFD", name).casefold()


def _on_path(call):
    return lambda self, path, *arguments: call(self.find(path), *arguments) or 0


class Disk(mfusepy.Operations):
    use_ns = True

    def __init__(self, folder):
        self._folder = folder

    def find(self, path):
        """The file that the path finds. The part that does not exist keeps its spelling."""
        if os.path.lexists(self._folder + path):
            return self._folder + path
        above, name = os.path.split(path)
        folder = self.find(above)
        return os.path.join(folder, next((one for one in os.listdir(folder) if _key(one) == _key(name)), name))

    def getattr(self, path, handle=None):
        status = os.lstat(self.find(path)) if path else os.fstat(handle)
        times = {f"st_{kind}time": getattr(status, f"st_{kind}time_ns") for kind in "amc"}
        return {key: getattr(status, key) for key in _STAT} | times

    def readdir(self, path, handle):
        entries = ((entry.name, entry.inode()) for entry in os.scandir(self.find(path)))
        return [".", "..", *((name, {"st_ino": inode}, 0) for name, inode in entries)]

    def rename(self, old, new):
        source, target = self.find(old), self.find(new)
        os.rename(source, target)
        os.rename(target, os.path.join(os.path.dirname(target), os.path.basename(new)))

    def statfs(self, path):
        return {key: getattr(os.statvfs(self._folder), key) for key in _STATVFS}

    def symlink(self, path, target):
        os.symlink(target, self.find(path))

    def link(self, path, existing):
        os.link(self.find(existing), self.find(path))

    def create(self, path, mode, flags=None):
        return os.open(self.find(path), os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)

    def truncate(self, path, length, handle=None):
        os.truncate(self.find(path) if path else handle, length)

    def utimens(self, path, times=None):
        os.utime(self.find(path), **({"ns": times} if times else {}), follow_symlinks=False)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)

    open, readlink = _on_path(os.open), _on_path(os.readlink)
    mkdir, mknod, rmdir, unlink = map(_on_path, (os.mkdir, os.mknod, os.rmdir, os.unlink))
    chmod, chown = _on_path(os.chmod), _on_path(os.lchown)


if __name__ == "__main__":
    os.umask(0)
    # The kernel must remember no name, since it does not know that several stand for one file.
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    mfusepy.FUSE(Disk(sys.argv[1]), sys.argv[2], foreground=True, use_ino=True, hard_remove=True, **uncached)
