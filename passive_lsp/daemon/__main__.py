"""Starts the daemon of a workspace, unless one is running already.

The parent process exits as soon as the socket listens, before the slow imports, so a client can connect at once.
"""

import json
import socket
import sys
import time
from contextlib import suppress

from passive_lsp.daemon import frozen
from passive_lsp.daemon.protocol import build
from passive_lsp.system.transport import Transport

_PREDECESSOR_SECONDS = 20


def main(root: str) -> None:
    own_build, transport = build(), Transport(root)
    if (listener := _listen_unless_served(transport)) is None:
        return
    try:
        from passive_lsp.daemon.server import serve
    except Exception as error:
        _refuse_clients(listener, f"The daemon cannot start: {error!r}. Install passive-lsp again.")
    else:
        serve(transport, listener, own_build)


def _listen_unless_served(transport: Transport) -> socket.socket | None:
    """It retries because the lock's holder may be about to listen or to exit, or may have frozen while it exited."""
    deadline = time.monotonic() + _PREDECESSOR_SECONDS
    while (listener := transport.become_daemon()) is None and not transport.is_listening():
        if time.monotonic() > deadline:
            sys.exit(f"Another process holds {transport.lock_path}. Try `passive-lsp stop`.")
        if predecessor := frozen.frozen_daemon(transport, deadline):
            frozen.kill(predecessor, transport.root)
    return listener


def _refuse_clients(listener: socket.socket, cause: str) -> None:
    """Give the cause to the clients that are waiting. A broken install may be unable to log it."""
    listener.settimeout(0.2)
    with suppress(OSError):
        while True:
            with listener.accept()[0] as client:
                client.settimeout(1)
                client.makefile("rb").readline()
                client.sendall(json.dumps({"error": cause}).encode() + b"\n")


if __name__ == "__main__":
    main(sys.argv[1])
