"""Gives asyncio a named pipe that we have made. Its own server for pipes cannot restrict who connects."""

import asyncio
import sys
import threading
from contextlib import closing, suppress
from queue import SimpleQueue

assert sys.platform == "win32"

from passive_lsp.system.windows.pipe import Connection  # noqa: E402

_READ_BYTES = 65536
_LOOK_EVERY = 0.05  # seconds


class PipeTransport(asyncio.Transport):
    """Owns one client's connection, and the two threads that read and write it."""

    def __init__(self, connection: Connection, protocol: asyncio.Protocol) -> None:
        super().__init__()
        self._connection, self._protocol, self._loop = connection, protocol, asyncio.get_running_loop()
        self._unsent: SimpleQueue[bytes | None] = SimpleQueue()
        self._is_closing = False
        connection.settimeout(_LOOK_EVERY)
        protocol.connection_made(self)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, daemon=True).start()

    def write(self, data: "bytes | bytearray | memoryview[int]") -> None:
        self._unsent.put(bytes(data))

    def is_closing(self) -> bool:
        return self._is_closing

    def close(self) -> None:
        """What was written is still sent."""
        self._is_closing = True
        self._unsent.put(None)

    def pause_reading(self) -> None:
        """Only this user can connect, and the daemon closes a connection whose request is too long."""

    def resume_reading(self) -> None:
        """Reading never pauses."""

    def _read(self) -> None:
        with suppress(RuntimeError):  # The loop has been closed.
            while not self._is_closing:
                try:
                    data = self._connection.recv(_READ_BYTES)
                except TimeoutError:
                    continue
                except OSError:
                    break
                if not data:
                    break
                self._loop.call_soon_threadsafe(self._protocol.data_received, data)
            self._loop.call_soon_threadsafe(self._protocol.eof_received)

    def _write(self) -> None:
        with closing(self._connection):
            for data in iter(self._unsent.get, None):
                while data:
                    try:
                        data = data[self._connection.send(data) :]
                    except TimeoutError:
                        continue
                    except OSError:  # The client has left.
                        break
            self._reader.join()
