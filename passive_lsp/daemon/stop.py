"""Ends a daemon from outside, whatever its build and even if it hangs."""

import fcntl
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from passive_lsp.daemon.address import lock_path

_GRACE_SECONDS = 15


def stop(root: Path) -> bool:
    """Stop the daemon, and return once it and its servers are gone. Return False if none was running."""
    with Path(lock_path(str(root))).open("a+") as lock:
        if _is_free(lock):
            return False
        for number in (signal.SIGTERM, signal.SIGKILL):
            signalled = ""
            deadline = time.monotonic() + _GRACE_SECONDS
            while time.monotonic() < deadline:
                if _is_free(lock):
                    return True
                # Only the lock's holder writes this file, so the pid is not stale. A daemon that is still starting
                # writes it soon.
                if (pid := Path(lock.name).read_text()) not in ("", signalled):
                    with suppress(ProcessLookupError):
                        os.kill(int(pid), number)
                    signalled = pid
                time.sleep(0.01)
    return True


def _is_free(lock: IO[str]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
