"""The daemon's side of the transport on Windows. asyncio is imported late, so that the pipe listens early."""

import faulthandler
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

assert sys.platform == "win32"

from passive_lsp.system.windows.client import PIPE_PREFIX  # noqa: E402
from passive_lsp.system.windows.detach import LISTENING  # noqa: E402
from passive_lsp.system.windows.pipe import Connection  # noqa: E402
from passive_lsp.system.windows.security import create_private_pipe  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passive_lsp.system.listener import ClientHandler

_BACKLOG = 16  # Each instance of a pipe takes one client, even before the daemon attends to it.
_RETRY_PAUSE = 0.05  # seconds
_LOOK_EVERY = 0.5  # seconds


class Listener:
    """Owns the instances of the pipe that wait for a client.

    All users share one space of pipe names. The name is random, so that nobody can take it first, and the file
    *address* holds it.
    """

    def __init__(self, address: str) -> None:
        token = os.urandom(16)
        self._name = PIPE_PREFIX + token.hex()
        self._first_instances = [create_private_pipe(self._name, is_first=not n) for n in range(_BACKLOG)]
        self._is_closed = False
        Path(address).write_bytes(token)

    def detach(self) -> None:
        """Nothing is left to do: `detach.py` has started this process."""

    def announce(self) -> None:
        with suppress(OSError):  # Whoever waited for this may have been killed.
            os.write(sys.stderr.fileno(), LISTENING)

    async def serve(self, handler: "ClientHandler", limit: int) -> None:
        import asyncio

        from passive_lsp.system.windows.streams import PipeTransport

        loop = asyncio.get_running_loop()

        def attend(connection: Connection) -> None:
            PipeTransport(connection, asyncio.StreamReaderProtocol(asyncio.StreamReader(limit), handler))

        def hand_to_loop(connection: Connection) -> None:
            loop.call_soon_threadsafe(attend, connection)

        for first in self._first_instances:
            threading.Thread(target=self._accept, args=(first, hand_to_loop), daemon=True).start()

    def close(self) -> None:
        self._is_closed = True

    def _accept(self, handle: int | None, hand_to_loop: Callable[[Connection], None]) -> None:
        """Runs on a thread of its own, and keeps one instance waiting for a client."""
        while handle is not None:
            (connection := Connection(handle)).settimeout(_LOOK_EVERY)
            if self._has_client(connection):
                hand_to_loop(connection)
            else:
                connection.close()
            handle = self._next_instance()

    def _has_client(self, connection: Connection) -> bool:
        while not self._is_closed:
            try:
                connection.accept()
            except TimeoutError:
                continue
            except OSError:
                break
            return not self._is_closed
        return False

    def _next_instance(self) -> int | None:
        while not self._is_closed:
            with suppress(OSError):
                return create_private_pipe(self._name, is_first=False)
            time.sleep(_RETRY_PAUSE)
        return None


def on_termination(callback: Callable[[], None]) -> None:
    """Windows has no signal that asks a process to end. The daemon ends when its address is removed."""


def die_if_stuck(seconds: float) -> None:
    """Exit unless this is called again within *seconds*. The timer's thread runs even while a loop holds the GIL."""
    faulthandler.dump_traceback_later(seconds, exit=True)
