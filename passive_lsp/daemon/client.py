"""The daemon's client, which speaks JSON lines. Every hook loads this module, so it keeps its imports to a minimum."""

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
    """The daemon could not do what was asked. If it replied with an error, that is the message."""


class NotRunning(DaemonError):
    """No daemon answered, and the caller did not allow one to be started."""


class DaemonClient:
    """A short-lived connection to a workspace's daemon. It owns the socket, and one deadline for all its requests."""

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
        """Return the reply. With *start*, start a new daemon if it is missing, dies or is of another build."""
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
        """Tell the daemon that the reply was delivered, and wait until it has stored that."""
        self._send({"delivered": True})
        self._receive()

    def _connect(self) -> None:
        self.__exit__()
        self._socket = socket(AF_UNIX)
        self._socket.settimeout(self._seconds_left())
        self._socket.connect(socket_path(self._root))

    def _start(self) -> None:
        import subprocess

        # The daemon must inherit no stream, because a host waits until every holder of a hook's pipes closes them.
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
