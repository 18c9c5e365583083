"""The daemon's side of the transport. It is apart from `transport.py` because no hook needs it."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from passive_lsp.system.transport import Transport

if sys.platform == "win32":
    from passive_lsp.system.windows.listener import Listener, die_if_stuck, on_termination
else:
    from passive_lsp.system.unix_listener import Listener, die_if_stuck, on_termination

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import StreamReader, StreamWriter
    from collections.abc import Awaitable, Callable

    ClientHandler = Callable[[StreamReader, StreamWriter], Awaitable[None]]

__all__ = ["Listener", "become_daemon", "die_if_stuck", "on_termination"]


def become_daemon(transport: Transport) -> Listener | None:
    """Take the lock for good, listen and detach. Return None if another process has the lock."""
    if (lock := transport.take_lock()) is None:
        return None
    os.ftruncate(lock, 0)
    transport.stop_listening()
    listener = Listener(transport.address)
    listener.detach()
    with suppress(OSError):  # The disk may be full.
        os.write(lock, str(os.getpid()).encode())
    listener.announce()
    with Path(os.devnull).open("wb") as null:
        os.dup2(null.fileno(), sys.stderr.fileno())
    return listener
