"""JSON-RPC with one server process.

Invariant: every request of ours ends, and every request of the server's is answered.
"""

import asyncio
import itertools
import json
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, cast

from lsprotocol import types

from passive_lsp.log import log
from passive_lsp.lsp.framing import MAX_MESSAGE_BYTES, Decoder, MessageTooLarge, encode
from passive_lsp.lsp.wire import to_json

_STDERR_KEPT = 16_000
_WORDS_SHOWN = 240
_LAST_WORDS = 0.1  # seconds for stderr to drain, should a child of the server keep it open


class ServerGone(Exception):
    """The process could not be started, has exited, or cannot be talked to."""


class ResponseError(Exception):
    def __init__(self, code: object, message: object) -> None:
        super().__init__(str(message))
        self.code = code


class Listener(Protocol):
    def on_notification(self, method: str, params: Any) -> None: ...
    def on_request(self, method: str, params: Any) -> object: ...
    def on_close(self) -> None: ...


class Connection(asyncio.SubprocessProtocol):
    def __init__(self, name: str, listener: Listener) -> None:
        self._name = name
        self._listener = listener
        self._decoder = Decoder()
        self._ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._stderr = b""
        self._transport: asyncio.SubprocessTransport | None = None
        self._closed = asyncio.Event()
        self._cause = ""
        self.gone: str | None = None
        """Why the connection ended, once it has."""

    async def start(self, command: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        try:
            # Its own process group, because many servers are launchers whose children outlive them.
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *command, cwd=folder, env=env, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise ServerGone(f"could not be started: {error}") from error

    @property
    def pid(self) -> int | None:
        return self._transport.get_pid() if self._transport else None

    async def request(self, method: str, params: object = None) -> Any:
        """Cancelling the caller, as a timeout does, cancels the request at the server too."""
        number = next(self._ids)
        self._send(id=number, method=method, **_params(params))
        reply = self._pending[number] = asyncio.get_running_loop().create_future()
        try:
            return await reply
        except asyncio.CancelledError:
            with suppress(ServerGone):
                self.notify(types.CANCEL_REQUEST, types.CancelParams(id=number))
            raise
        finally:
            del self._pending[number]
            if reply.done() and not reply.cancelled():
                reply.exception()  # a failure that raced the cancellation is of no interest

    def notify(self, method: str, params: object = None) -> None:
        self._send(method=method, **_params(params))

    def end_input(self) -> None:
        if self._transport and (stdin := self._transport.get_pipe_transport(0)):
            stdin.close()

    async def closed(self) -> None:
        if self._transport:
            await self._closed.wait()

    def kill(self, cause: str = "") -> None:
        """End the server and everything that it started."""
        self._cause = self._cause or cause
        if self.pid is not None and self.gone is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.SubprocessTransport", transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr = (self._stderr + data)[-_STDERR_KEPT:]
            return
        try:
            for body in self._decoder.feed(data):
                self._receive(body)
        except MessageTooLarge as error:
            self._decoder = Decoder()
            self.kill(str(error))

    def process_exited(self) -> None:
        self.kill()
        asyncio.get_running_loop().call_later(_LAST_WORDS, self._finish)

    def connection_lost(self, exc: Exception | None) -> None:
        self._finish()

    def _finish(self) -> None:
        if self.gone is not None or self._transport is None:
            return
        last_words = _last_words(self._stderr.decode(errors="replace"))
        cause = self._cause or f"exited with code {self._transport.get_returncode()}"
        self.gone = f"{cause}: {last_words}" if last_words else cause
        if stdin := self._stdin():
            stdin.abort()
        self._transport.close()
        for reply in self._pending.values():
            if not reply.done():
                reply.set_exception(ServerGone(self.gone))
        self._closed.set()
        self._listener.on_close()

    def _stdin(self) -> asyncio.WriteTransport | None:
        stdin = self._transport and self._transport.get_pipe_transport(0)
        return cast("asyncio.WriteTransport", stdin) if stdin and not stdin.is_closing() else None

    def _send(self, **message: object) -> None:
        if self.gone is not None:
            raise ServerGone(self.gone)
        if (stdin := self._stdin()) is None:
            return  # it is exiting, and whoever waits will hear of that
        if stdin.get_write_buffer_size() > MAX_MESSAGE_BYTES:
            self.kill("stopped reading its input")
        else:
            stdin.write(encode(json.dumps({"jsonrpc": "2.0", **message}, default=str).encode()))

    def _receive(self, body: bytes) -> None:
        try:
            message = json.loads(body.decode(errors="replace"))
            if "method" not in message:
                self._resolve(message)
            elif message.get("id") is None:
                self._listener.on_notification(message["method"], message.get("params") or {})
            else:
                self._answer(
                    message["id"],
                    lambda: self._listener.on_request(message["method"], message.get("params") or {}),
                )
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, ServerGone) as error:
            log().warning("message.dropped", server=self._name, reason=repr(error), start=body[:80])

    def _resolve(self, message: dict[str, Any]) -> None:
        reply = self._pending.get(message["id"])
        if reply is None or reply.done():
            return
        if (error := message.get("error")) is None:
            reply.set_result(message.get("result"))
        elif isinstance(error, dict):
            reply.set_exception(ResponseError(error.get("code"), error.get("message")))
        else:
            reply.set_exception(ResponseError(None, error))

    def _answer(self, number: object, handle: Callable[[], object]) -> None:
        try:
            self._send(id=number, result=to_json(handle()))
        except ResponseError as error:
            self._send(id=number, error={"code": error.code, "message": str(error)})
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            self._send(id=number, error={"code": types.ErrorCodes.InvalidParams, "message": repr(error)})


def _params(params: object) -> dict[str, object]:
    return {} if params is None else {"params": to_json(params)}


def _last_words(stderr: str) -> str:
    """Advice, and the indented frames of a stack trace, would crowd out the line that gives the cause."""
    lines = [line for line in stderr.splitlines() if line[:1].strip()][-5:] or [stderr.strip()]
    causes = [line for line in lines if line.lower().startswith(("error", "fatal"))]
    return causes[-1][:_WORDS_SHOWN] if causes else "\n".join(lines)[-_WORDS_SHOWN:]
