"""A daemon as the system sees it.

Invariant: no process is signalled unless it is proven to be the workspace's daemon, or was started by it.
"""

import os
import sys
import time
from collections.abc import Hashable
from contextlib import suppress

import psutil

from passive_lsp.system.transport import DAEMON_MODULE, Transport

_DYING_SECONDS = 5

if sys.platform == "win32":

    def _serves(process: psutil.Process, transport: Transport) -> bool:
        """Listing a process's open files can hang here, so its last argument must name the workspace instead."""
        return os.path.normcase(process.cmdline()[-1]) == os.path.normcase(transport.root)

    def _is_awaited(child: psutil.Process, daemon: psutil.Process) -> bool:
        return not any(word.endswith("reaper.py") for word in child.cmdline())

    def _is_at_work(process: psutil.Process) -> bool:
        """Windows calls every process "running" that is not suspended, so only its counters can tell."""
        return False

    def _work_done(process: psutil.Process) -> Hashable:
        """The threads are asked, because Wine gives our own times for those of any other process."""
        return tuple(process.threads()), process.num_ctx_switches()

    def _is_zombie(process: psutil.Process) -> bool:
        return False

    def _ask_to_end(process: psutil.Process, transport: Transport) -> None:
        transport.stop_listening()

else:

    def _serves(process: psutil.Process, transport: Transport) -> bool:
        lock = os.path.realpath(transport.lock_path)
        return any(file.path == lock for file in process.open_files())

    def _is_awaited(child: psutil.Process, daemon: psutil.Process) -> bool:
        """In every version, each server has a process group of its own."""
        return os.getpgid(child.pid) == os.getpgid(daemon.pid)

    def _is_at_work(process: psutil.Process) -> bool:
        """A process that waits for a free processor counts as running. On macOS every live process does."""
        return sys.platform != "darwin" and process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)

    def _work_done(process: psutil.Process) -> Hashable:
        return process.cpu_times(), process.num_ctx_switches()

    def _is_zombie(process: psutil.Process) -> bool:
        return process.status() == psutil.STATUS_ZOMBIE

    def _ask_to_end(process: psutil.Process, transport: Transport) -> None:
        process.terminate()


class DaemonProcess:
    """One process. Before each signal, psutil checks by the start time that its pid was not reused."""

    def __init__(self, process: psutil.Process, transport: Transport) -> None:
        self._process, self._transport = process, transport
        self.pid = process.pid

    @classmethod
    def find(cls, transport: Transport) -> "DaemonProcess | None":
        """Return the process that the lock file names, if it runs the daemon's command for this workspace."""
        with suppress(psutil.Error, OSError, ValueError, OverflowError):
            if pid := transport.recorded_pid():
                process = psutil.Process(pid)
                if DAEMON_MODULE in process.cmdline() and _serves(process, transport):
                    return cls(process, transport)
        return None

    def is_alive(self) -> bool:
        return is_alive(self._process)

    def activity(self) -> Hashable:
        """Return a value that differs from the last one if the daemon has done any work since, or is trying to.

        The git commands that it waits for count, and its servers do not.
        """
        try:
            workers = [self._process]
            for child in self._process.children():
                if is_alive(child) and _is_awaited(child, self._process):
                    workers += [child, *child.children(recursive=True)]
            if not any(map(_is_at_work, workers)):
                return tuple((worker.pid, _work_done(worker)) for worker in workers)
        except (psutil.Error, OSError):  # A process is just starting or ending.
            pass
        return object()

    def terminate(self) -> None:
        """Ask it to end. A suspended process is resumed, so that it can."""
        with suppress(psutil.NoSuchProcess):
            _ask_to_end(self._process, self._transport)
            self._process.resume()

    def kill(self) -> None:
        """Kill it and all that it started, and wait until they are gone. The reapers may be suspended too."""
        tree = [self._process]
        with suppress(psutil.NoSuchProcess):
            tree += reversed(self._process.children(recursive=True))
        for process in tree:
            with suppress(psutil.Error, OSError):
                process.kill()
        deadline = time.monotonic() + _DYING_SECONDS
        while any(map(is_alive, tree)) and time.monotonic() < deadline:
            time.sleep(0.01)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and not _is_zombie(process)
    except psutil.NoSuchProcess:
        return False
