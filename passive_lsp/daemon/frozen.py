"""The test that tells a frozen daemon from one that is busy or slow.

A daemon is frozen only if its event loop does not respond, and its process neither works nor waits for a processor or
a disk. A loop that spins is not judged here, since it looks busy. It ends itself, in `server.py`.
"""

import sys
import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from passive_lsp.system.transport import Transport, ask_nothing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passive_lsp.system.daemon_process import DaemonProcess

_PAUSE = 0.1  # seconds
# Samples are counted, rather than seconds, so that time in which we did not run either is not held against it.
# Windows and macOS do not show that a process waits for a processor. Windows lets one run after about four seconds.
_STILL_SAMPLES = 50 if sys.platform in ("win32", "darwin") else 20


def frozen_daemon(transport: Transport, deadline: float) -> "DaemonProcess | None":
    """Watch the daemon until it responds, ends, or proves to be frozen. Return it in the last case."""
    daemon, last_activity, still_samples = None, None, 0
    with closing(_while_unresponsive(transport)) as samples:
        for _ in samples:
            # psutil is slow to import, and most daemons have responded by now.
            from passive_lsp.system.daemon_process import DaemonProcess

            daemon = daemon or DaemonProcess.find(transport)
            if daemon is None or not daemon.is_alive() or time.monotonic() > deadline:
                return None
            activity = daemon.activity()
            still_samples = still_samples + 1 if activity == last_activity else 0
            if still_samples == _STILL_SAMPLES:
                return daemon
            last_activity = activity
    return None


def kill(daemon: "DaemonProcess", root: str) -> None:
    from passive_lsp.daemon import logs

    daemon.kill()
    logs.record(Path(root), "failure", cause=f"The daemon (pid {daemon.pid}) was frozen, and was killed.")


def _while_unresponsive(transport: Transport) -> Generator[None, None, None]:
    """Yield after each pause in which the daemon's loop did not turn.

    The probe is a connection with no request. A daemon of any version closes it at once, even while it serves others.
    """
    while True:
        try:
            probe = transport.connect()
            break
        except OSError:  # Its queue is full, or it has begun to end.
            time.sleep(_PAUSE)
            yield
    with closing(probe):
        probe.settimeout(_PAUSE)
        with suppress(OSError):
            ask_nothing(probe)
        while True:
            try:
                probe.recv(1)
            except TimeoutError:
                yield
                continue
            except ConnectionError:
                pass
            return
