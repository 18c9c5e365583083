"""The daemon's client, which speaks JSON lines. Every hook loads this module, so it keeps its imports to a minimum."""

import errno
import json
import os
import time

from passive_lsp import __version__
from passive_lsp.daemon.protocol import TRUST_VARIABLE, build
from passive_lsp.system.transport import Connection, Transport

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

_ATTEMPTS = 3
_QUIET_SECONDS = 1.0  # After each such time without a reply, we look whether the daemon is frozen.


class DaemonError(OSError):
    """The daemon could not do what was asked. If it replied with an error, that is the message."""


class NotRunning(DaemonError):
    """No daemon answered, and the caller did not allow one to be started."""


class Unreachable(DaemonError):
    """This process may not speak to a daemon, or cannot start one. No request was sent."""


class Frozen(DaemonError):
    """The daemon is frozen, and the request was one that replaces no daemon."""

    def __init__(self, pid: int) -> None:
        super().__init__(f"The daemon (pid {pid}) is frozen. The next hook replaces it, or `passive-lsp stop` ends it.")
        self.pid = pid


class DaemonClient:
    """A short-lived connection to a workspace's daemon. It owns the socket, and one deadline for all its requests."""

    def __init__(self, root: str, timeout: float) -> None:
        self._root = root
        self._transport = _unless_forbidden(Transport, root)
        self._deadline = time.monotonic() + timeout
        self._connection: Connection | None = None
        self._only_observes = False

    def __enter__(self) -> "DaemonClient":
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def ask(self, request: "dict[str, Any]", *, start: bool = True) -> "dict[str, Any]":
        """Return the reply. With *start*, start a new daemon if it is missing, dies, is outdated or is frozen."""
        self._only_observes = request["op"] == "status"
        for attempt in range(_ATTEMPTS):
            if attempt and (cause := self._transport.start_daemon(self._seconds_left())):
                raise Unreachable(f"The daemon did not start: {cause}")
            try:
                self.__exit__()
                self._connection = _unless_forbidden(self._patiently, self._transport.connect)
                sender = {"root": self._root, "version": __version__, "build": build(), "seconds": self._seconds_left()}
                variables = {"trusted": os.environ.get(TRUST_VARIABLE), "search_path": os.environ.get("PATH")}
                self._send(request | sender | variables)
                reply = self._receive()
                if "wants_environment" in reply:
                    self._send({"environment": dict(os.environ)})
                    reply = self._receive()
            except (FileNotFoundError, ConnectionError):
                if not start:
                    raise NotRunning(f"No daemon is running for {self._root}.") from None
                continue
            if "error" in reply:
                raise DaemonError(reply["error"])
            return reply
        raise DaemonError("The daemon ended each time that it was started. `passive-lsp doctor` names its log.")

    def confirm(self, **details: object) -> None:
        """Tell the daemon that the reply was delivered, and wait until it has stored that."""
        try:
            self._send({"delivered": True, **details})
            self._receive()
        except OSError as error:
            raise DaemonError(f"A text was delivered, and may be repeated: {error}") from error

    def _send(self, message: object) -> None:
        assert self._connection
        unsent = json.dumps(message, default=str).encode() + b"\n"
        while unsent:
            unsent = unsent[self._patiently(self._connection.send, unsent) :]

    def _receive(self) -> "dict[str, Any]":
        assert self._connection
        line = bytearray()
        while not line.endswith(b"\n"):
            if not (data := self._patiently(self._connection.recv, 65536)):
                raise ConnectionResetError("The daemon ended before it replied.")
            line += data
        reply: dict[str, Any] = json.loads(line)
        return reply

    def _patiently(self, call: "Callable[..., T]", *arguments: object) -> "T":
        """Repeat a call on the socket until it succeeds. Killing a frozen daemon makes it fail with ConnectionError."""
        while True:
            seconds = min(self._seconds_left(), _QUIET_SECONDS)
            if self._connection:
                self._connection.settimeout(seconds)
            try:
                return call(*arguments)
            except (TimeoutError, BlockingIOError):
                pass
            from passive_lsp.daemon import frozen

            if daemon := frozen.frozen_daemon(self._transport, self._deadline):
                if self._only_observes:
                    raise Frozen(daemon.pid)
                frozen.kill(daemon, self._root)

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError("The daemon did not answer in time. `passive-lsp stop` ends it.")
        return left


def _unless_forbidden(call: "Callable[..., T]", argument: object) -> "T":
    try:
        return call(argument)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.EROFS):
            raise
        raise Unreachable(f"The daemon cannot be reached from here, as in a sandbox: {error}.") from error
