"""The daemon's side of the transport on Unix. asyncio is imported late, so that the socket listens early."""

import os
import signal
import socket
import sys
from collections.abc import Callable

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio

    from passive_lsp.system.listener import ClientHandler


class Listener:
    """Owns the listening socket."""

    def __init__(self, address: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(address)
        self._socket.listen(128)
        self._server: asyncio.Server | None = None

    def detach(self) -> None:
        """The calling process exits, and its child returns."""
        if os.fork():  # Some hosts kill a hook together with all its descendants.
            os._exit(0)

    def announce(self) -> None:
        """Nothing is left to do: whoever started us waits only for the end of our error output."""

    async def serve(self, handler: "ClientHandler", limit: int) -> None:
        import asyncio

        self._server = await asyncio.start_unix_server(handler, sock=self._socket, limit=limit)

    def close(self) -> None:
        (self._server or self._socket).close()


def on_termination(callback: Callable[[], None]) -> None:
    """Have the running event loop call *callback* when this process is asked to end."""
    import asyncio

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, callback)


def die_if_stuck(seconds: float) -> None:
    """Have the kernel kill this process once it has used *seconds* more of processor time. Each call starts anew."""
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
