"""Follows the memory of a process and of all below it."""

import threading
from contextlib import suppress

import psutil

_PAUSE = 0.5  # seconds


class PeakMemory:
    def __init__(self, pid):
        self.megabytes = 0
        self._pid, self._ended = pid, threading.Event()
        self._thread = threading.Thread(target=self._follow)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._ended.set()
        self._thread.join()

    def _follow(self):
        while not self._ended.wait(_PAUSE if self.megabytes else _PAUSE / 10):
            with suppress(psutil.Error):
                top = psutil.Process(self._pid)
                total = sum(process.memory_info().rss for process in (top, *top.children(recursive=True)))
                self.megabytes = max(self.megabytes, round(total / 2**20))
