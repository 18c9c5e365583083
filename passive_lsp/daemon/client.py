"""One exchange with a workspace's daemon, in lines of JSON. A hook loads this, so it imports next to nothing."""

import sys
import time

from passive_lsp.daemon import lean_json
from passive_lsp.daemon.address import build, socket_path

try:  # The public `socket` module would spend a third of a hook's time on building enums.
    from _socket import AF_UNIX, socket
except ImportError:
    from socket import AF_UNIX, socket  # type: ignore[assignment]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ATTEMPTS = 3


class DaemonError(OSError):
    """The daemon could not do what was asked. The message is its own."""


class NotRunning(DaemonError):
    pass


class DaemonClient:
    def __init__(self, root: str, timeout: float) -> None:
        self._root = root
        self._deadline = time.monotonic() + timeout
        self._socket: socket | None = None

    def __enter__(self) -> "DaemonClient":
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._socket:
            self._socket.close()

    def ask(self, request: "dict[str, Any]", *, start: bool = True) -> "dict[str, Any]":
        """With *start*, a daemon that is missing, dies or is of another build is replaced."""
        for attempt in range(_ATTEMPTS):
            try:
                if attempt:
                    self._start()
                self._connect()
                self._send({**request, "root": self._root, "build": build(), "seconds": self._seconds_left()})
                reply = self._receive()
            except (FileNotFoundError, ConnectionError):
                if not start:
                    raise NotRunning(f"No daemon is running for {self._root}.") from None
                continue
            if "error" in reply:
                raise DaemonError(reply["error"])
            return reply
        raise DaemonError("The daemon did not start. `passive-lsp doctor` names its log.")

    def confirm(self) -> None:
        """Say that the reply was handed over, and wait until the daemon has stored that."""
        self._send({"delivered": True})
        self._receive()

    def _connect(self) -> None:
        self.__exit__()
        self._socket = socket(AF_UNIX)
        self._socket.settimeout(self._seconds_left())
        self._socket.connect(socket_path(self._root))

    def _start(self) -> None:
        import subprocess

        # No stream is inherited: a host waits for as long as anything holds a hook's pipes.
        null = subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", "passive_lsp.daemon", self._root]
        subprocess.run(
            command, stdin=null, stdout=null, stderr=null, cwd="/", start_new_session=True, timeout=self._seconds_left()
        )

    def _send(self, message: object) -> None:
        assert self._socket
        self._socket.sendall(lean_json.dumps(message) + b"\n")

    def _receive(self) -> "dict[str, Any]":
        assert self._socket
        line = bytearray()
        while not line.endswith(b"\n"):
            self._socket.settimeout(self._seconds_left())
            if not (data := self._socket.recv(65536)):
                raise ConnectionResetError
            line += data
        reply: dict[str, Any] = lean_json.loads(line)
        return reply

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError("The daemon did not answer in time. `passive-lsp stop` ends it.")
        return left
