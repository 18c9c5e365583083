"""Locks between processes. They are not `filelock`, whose import takes longer than a whole hook."""

import os
import sys
import time

_PAUSE = 0.01  # seconds

if sys.platform == "win32":
    import ctypes
    import msvcrt

    _LOCKED_BYTE = 2**30  # Nobody else can read a locked byte, so it lies far past the file's end.
    _LOCK_VIOLATION = 33

    def try_lock(descriptor: int) -> bool:
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        if ctypes.WinDLL("kernel32", use_last_error=True).LockFile(handle, _LOCKED_BYTE, 0, 1, 0):
            return True
        if ctypes.get_last_error() != _LOCK_VIOLATION:
            raise ctypes.WinError(ctypes.get_last_error())
        return False

else:
    import fcntl

    def try_lock(descriptor: int) -> bool:
        """Lock a file until it is closed. Return False if another has its lock."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


class Exclusive:
    """Holds the lock on an existing file. If that cannot be had by *deadline*, the block runs without it."""

    def __init__(self, file: str, deadline: float) -> None:
        self._file, self._deadline = file, deadline
        self._descriptor: int | None = None

    def __enter__(self) -> None:
        while time.monotonic() < self._deadline:
            try:
                self._descriptor = self._descriptor or os.open(self._file, os.O_RDONLY)
                if try_lock(self._descriptor):
                    return
            except OSError:
                return
            time.sleep(_PAUSE)

    def __exit__(self, *exc_info: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
