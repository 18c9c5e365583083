"""The daemon's side of the transport on Windows. asyncio is imported late, so that the pipe listens early."""

import faulthandler
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

assert sys.platform == "win32"

from passive_lsp.system.windows.client import PIPE_PREFIX  # noqa: E402
from passive_lsp.system.windows.detach import LISTENING  # noqa: E402
from passive_lsp.system.windows.security import create_private_pipe  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from typing import Any

    from passive_lsp.system.listener import ClientHandler

_BACKLOG = 16  # Each instance of a pipe takes one client, even before the daemon attends to it.
_RETRY_PAUSE = 0.05  # seconds


class Listener:
    """Owns the instances of the pipe that wait for a client.

    All users share one space of pipe names. The name is random, so that nobody can take it first, and the file
    *address* holds it.
    """

    def __init__(self, address: str) -> None:
        token = os.urandom(16)
        self._name = PIPE_PREFIX + token.hex()
        self._first_instances = [create_private_pipe(self._name, is_first=not n) for n in range(_BACKLOG)]
        self._accepting: list[asyncio.Task[None]] = []
        Path(address).write_bytes(token)

    def detach(self) -> None:
        """Nothing is left to do: `detach.py` has started this process."""

    def announce(self) -> None:
        with suppress(OSError):  # Whoever waited for this may have been killed.
            os.write(sys.stderr.fileno(), LISTENING)

    async def serve(self, handler: "ClientHandler", limit: int) -> None:
        import asyncio

        self._accepting = [asyncio.create_task(self._accept(first, handler, limit)) for first in self._first_instances]

    def close(self) -> None:
        for task in self._accepting:
            task.cancel()

    async def _accept(self, handle: int, handler: "ClientHandler", limit: int) -> None:
        """asyncio's `start_serving_pipe` takes no security descriptor, so this makes the two calls that it makes."""
        import asyncio
        from asyncio.windows_utils import PipeHandle

        loop: Any = asyncio.get_running_loop()
        while True:
            pipe = PipeHandle(handle)
            try:
                await loop._proactor.accept_pipe(pipe)
            except OSError:  # The client has left already.
                pipe.close()
            except asyncio.CancelledError:
                pipe.close()
                raise
            else:
                protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader(limit), handler)
                loop._make_duplex_pipe_transport(pipe, protocol)
            handle = await self._next_instance()

    async def _next_instance(self) -> int:
        import asyncio

        while True:
            with suppress(OSError):
                return create_private_pipe(self._name, is_first=False)
            await asyncio.sleep(_RETRY_PAUSE)


def on_termination(callback: Callable[[], None]) -> None:
    """Windows has no signal that asks a process to end. The daemon ends when its address is removed."""


def die_if_stuck(seconds: float) -> None:
    """Exit unless this is called again within *seconds*. The timer's thread runs even while a loop holds the GIL."""
    faulthandler.dump_traceback_later(seconds, exit=True)
