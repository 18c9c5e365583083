"""Starts, measures and kills a server's process tree. Each tree is identified by the pid of its reaper process."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from passive_lsp.system.paths import check_arguments

_REAPER = str(Path(__file__).with_name("reaper.py"))
SPAWN_OPTIONS: dict[str, Any]
if sys.platform == "win32":
    from passive_lsp.system.windows.client import base_python

    _PYTHON = base_python()
    # The reaper has no launcher and no console, so that the server is its only child.
    SPAWN_OPTIONS = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.DETACHED_PROCESS}
else:
    _PYTHON = sys.executable
    SPAWN_OPTIONS = {"start_new_session": True}

_NICER = 5
_CPU_TICKS = 0.03  # seconds. Systems count processor time in steps of about a third of this.


class Usage(NamedTuple):
    """The total resident memory and CPU time of a server's process tree."""

    memory_mb: float
    cpu_seconds: float


def guarded(command: Sequence[str]) -> list[str]:
    check_arguments(command)
    return [_PYTHON, "-I", "-S", _REAPER, str(os.getpid()), *command]


def lower_priority(reaper: int) -> None:
    """Call this as soon as the reaper is started, so that its program inherits it."""
    with suppress(psutil.Error, OSError):
        if sys.platform == "win32":
            psutil.Process(reaper).nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            psutil.Process(reaper).nice(psutil.Process().nice() + _NICER)


def server_pid(reaper: int) -> int | None:
    return next((process.pid for process in _below(reaper)), None)


def usage(reaper: int) -> Usage:
    memory, cpu = 0, 0.0
    for process in _below(reaper):
        with suppress(psutil.Error, OSError):
            memory += process.memory_info().rss
            cpu += sum(process.cpu_times()[:4])  # A build tool computes in children that soon end.
    return Usage(memory / 2**20, cpu)


class CpuMeter:
    """Tells a server that computes from one that waits."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None
        self._pids: set[int] = set()

    def has_computed(self, reaper: int | None) -> bool:
        """Whether the processes have used a twentieth of a processor since the last call."""
        earlier, self._last = self._last, (time.monotonic(), usage(reaper).cpu_seconds if reaper else 0)
        if sys.platform == "darwin":  # It keeps no times of ended children, so a new child must count as work.
            known, self._pids = self._pids, {process.pid for process in _below(reaper)} if reaper else set()
            if earlier and self._pids - known:
                return True
        return earlier is not None and self._last[1] - earlier[1] > max((self._last[0] - earlier[0]) / 20, _CPU_TICKS)


def end_tree(reaper: int, *, is_alive: bool) -> None:
    """Kill the reaper and its descendants.

    Once the reaper has exited, its pid is used only as a process group id. The system does not reuse that id while the
    group has members.
    """
    if is_alive:
        for process in _below(reaper):
            with suppress(psutil.Error, OSError):
                process.kill()
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(reaper, signal.SIGKILL)
        elif is_alive:
            os.kill(reaper, signal.SIGTERM)


def _below(reaper: int) -> list[psutil.Process]:
    try:
        return psutil.Process(reaper).children(recursive=True)
    except psutil.Error:
        return []
