"""The way to end a daemon from outside, whatever its version and even if it hangs."""

import time
from pathlib import Path

from passive_lsp.daemon.client import DaemonError
from passive_lsp.daemon.frozen import frozen_daemon
from passive_lsp.system.daemon_process import DaemonProcess
from passive_lsp.system.transport import Transport

_GRACE_SECONDS = 15
_STARTING_SECONDS = 5
_PAUSE = 0.01


def stop(root: Path) -> bool:
    """Stop the daemon, and return once it and its servers are gone. Return False if none was running."""
    transport = Transport(str(root))
    if (daemon := _lock_holder(transport)) is None:
        return False
    daemon.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    while daemon.is_alive() and time.monotonic() < deadline and not frozen_daemon(transport, deadline):
        time.sleep(_PAUSE)
    daemon.kill()
    return True


def _lock_holder(transport: Transport) -> DaemonProcess | None:
    """It retries because a daemon that is starting has the lock a moment before it writes its pid."""
    deadline = time.monotonic() + _STARTING_SECONDS
    while transport.is_locked():
        if daemon := DaemonProcess.find(transport):
            return daemon
        if time.monotonic() > deadline:
            raise DaemonError(
                f"Nothing was stopped: a process holds {transport.lock_path}, but that file names no daemon of ours. "
                "If the daemon runs in a container or a sandbox, stop it there."
            )
        time.sleep(_PAUSE)
    return None
