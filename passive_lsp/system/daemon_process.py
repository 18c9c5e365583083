"""A daemon as the system sees it.

Invariant: no process is signalled unless it is proven to be the workspace's daemon, or was started by it.
"""

import os
import time
from collections.abc import Hashable
from contextlib import suppress

import psutil

from passive_lsp.system.transport import DAEMON_MODULE, Transport

_DYING_SECONDS = 5
_AT_WORK = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)  # "Running" includes waiting for a free processor.


class DaemonProcess:
    """One process. Before each signal, psutil checks by the start time that its pid was not reused."""

    def __init__(self, process: psutil.Process) -> None:
        self._process = process
        self.pid = process.pid

    @classmethod
    def find(cls, transport: Transport) -> "DaemonProcess | None":
        """Return the process that the lock file names, if it runs the daemon's command and has that file open."""
        with suppress(psutil.Error, ValueError, OverflowError):
            if pid := transport.recorded_pid():
                process, lock = psutil.Process(pid), os.path.realpath(transport.lock_path)
                if DAEMON_MODULE in process.cmdline() and any(file.path == lock for file in process.open_files()):
                    return cls(process)
        return None

    def is_alive(self) -> bool:
        return _is_alive(self._process)

    def activity(self) -> Hashable:
        """Return a value that differs from the last one if the daemon has done any work since, or is trying to.

        The git commands that it waits for count, and its servers do not. In every version, each server has a process
        group of its own.
        """
        try:
            workers = [self._process]
            for child in self._process.children():
                if _is_alive(child) and os.getpgid(child.pid) == os.getpgid(self.pid):
                    workers += [child, *child.children(recursive=True)]
            if not any(worker.status() in _AT_WORK for worker in workers):
                return tuple((worker.pid, worker.cpu_times(), worker.num_ctx_switches()) for worker in workers)
        except (psutil.Error, ProcessLookupError):  # A process has just ended.
            pass
        return object()

    def terminate(self) -> None:
        """Ask it to end. A suspended process is resumed, so that it can."""
        with suppress(psutil.NoSuchProcess):
            self._process.terminate()
            self._process.resume()

    def kill(self) -> None:
        """Kill it and all that it started, and wait until they are gone. The reapers may be suspended too."""
        tree = [self._process]
        with suppress(psutil.NoSuchProcess):
            tree += reversed(self._process.children(recursive=True))
        for process in tree:
            with suppress(psutil.Error):
                process.kill()
        deadline = time.monotonic() + _DYING_SECONDS
        while any(map(_is_alive, tree)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
