"""A lock between hook processes. It is not `filelock`, whose import takes longer than a whole hook."""

import fcntl
import os
import time

_PAUSE = 0.01  # seconds


class Exclusive:
    """Holds the lock on an existing file. If that cannot be had by *deadline*, the block runs without it."""

    def __init__(self, file: str, deadline: float) -> None:
        self._file, self._deadline = file, deadline
        self._descriptor: int | None = None

    def __enter__(self) -> None:
        while time.monotonic() < self._deadline:
            try:
                self._descriptor = self._descriptor or os.open(self._file, os.O_RDONLY)
                return fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(_PAUSE)
            except OSError:
                return None
        return None

    def __exit__(self, *exc_info: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
