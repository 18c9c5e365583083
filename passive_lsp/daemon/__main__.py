"""The command that starts the daemon of a workspace, unless one is running already.

It listens and detaches before the slow imports, so a client can connect at once.
"""

import gc
import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from passive_lsp.daemon import frozen
from passive_lsp.daemon.protocol import MAX_REQUEST_BYTES, build
from passive_lsp.system.listener import Listener, become_daemon
from passive_lsp.system.transport import Transport

_PREDECESSOR_SECONDS = 20
_FIRST_CLIENT_SECONDS = 5
_NEXT_CLIENT_SECONDS = 0.2
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # At the default, the collector takes a quarter of the time for a large result.


def main(root: str) -> None:
    own_build, transport = build(), Transport(root)
    if (listener := _listen_unless_served(transport)) is None:
        return
    try:
        with _quick_imports():
            from passive_lsp.daemon.server import serve
    except Exception as error:
        _refuse_clients(listener, f"The daemon cannot start: {error!r}. Install passive-lsp again.")
    else:
        serve(transport, listener, own_build)


@contextmanager
def _quick_imports() -> Iterator[None]:
    """What the imports make lives as long as the daemon, so the collector need never go through it.

    structlog loads rich wherever that is installed, for a terminal that the daemon does not have.
    """
    sys.modules["rich"] = None  # type: ignore[assignment]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        del sys.modules["rich"]


def _listen_unless_served(transport: Transport) -> Listener | None:
    """It retries because the lock's holder may be about to listen or to exit, or may have frozen while it exited."""
    deadline = time.monotonic() + _PREDECESSOR_SECONDS
    while (listener := become_daemon(transport)) is None and not transport.is_listening():
        if time.monotonic() > deadline:
            sys.exit(f"Another process holds {transport.lock_path}. Try `passive-lsp stop`.")
        if predecessor := frozen.frozen_daemon(transport, deadline):
            frozen.kill(predecessor, transport.root)
    return listener


def _refuse_clients(listener: Listener, cause: str) -> None:
    """Give the cause to the clients that are waiting. A broken install may be unable to log it."""
    import asyncio

    refused = asyncio.Event()

    async def refuse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            if (await reader.readline()).strip():
                writer.write(json.dumps({"error": cause}).encode() + b"\n")
                refused.set()

    async def serve() -> None:
        await listener.serve(refuse, MAX_REQUEST_BYTES)
        await asyncio.wait_for(refused.wait(), _FIRST_CLIENT_SECONDS)
        while True:
            refused.clear()
            await asyncio.wait_for(refused.wait(), _NEXT_CLIENT_SECONDS)

    with suppress(TimeoutError):
        asyncio.run(serve())


if __name__ == "__main__":
    main(sys.argv[1])
