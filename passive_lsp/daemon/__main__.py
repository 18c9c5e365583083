"""Starts the daemon of a workspace, unless one is running already.

The parent process exits as soon as the socket listens, before the slow imports, so a client can connect at once.
"""

import fcntl
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from passive_lsp.daemon.address import build, lock_path, socket_path

_PREDECESSOR_SECONDS = 20


def main(root: str) -> None:
    own_build = build()
    lock = _lock_unless_served(root)
    if lock is None:
        return
    Path(socket_path(root)).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(socket_path(root))
    listener.listen(128)
    if os.fork():  # Detach from the hook, because some hosts kill a hook together with all its descendants.
        os._exit(0)
    with suppress(OSError):  # The disk may be full.
        os.ftruncate(lock, 0)
        os.pwrite(lock, str(os.getpid()).encode(), 0)

    from passive_lsp.daemon.server import serve

    serve(Path(root), listener, own_build)


def _lock_unless_served(root: str) -> int | None:
    """Take the daemon's lock. Return None if another daemon accepts connections, or if the wait times out.

    It retries because the holder may be a daemon that is about to listen, or one that is about to exit.
    """
    lock = os.open(lock_path(root), os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + _PREDECESSOR_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(socket_path(root)) == 0:
                    break
            time.sleep(0.02)
        else:
            return lock
    return None


if __name__ == "__main__":
    main(sys.argv[1])
