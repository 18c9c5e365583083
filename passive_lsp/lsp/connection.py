"""JSON-RPC with one server process.

Invariant: every request of ours ends, and every request of the server's is answered.
"""

import asyncio
import itertools
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, cast

from lsprotocol import types

from passive_lsp.log import log
from passive_lsp.lsp.convert import to_json
from passive_lsp.source import ServerGone
from passive_lsp.system.processes import SPAWN_OPTIONS, end_tree, guarded

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_NESTING = 200

# Searching for the header, rather than expecting it, skips whatever else a server prints.
_HEADER = re.compile(
    rb"content-length:[ \t]{0,8}(\d{1,20})[ \t]{0,8}\r?\n(?:(?!.{0,200}content-length)[^\r\n]{1,200}\r?\n){0,4}\r?\n",
    re.IGNORECASE,
)
_LONGEST_HEADER = 1024
_LARGE = 256 * 1024  # bytes
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]"), bytes(set(range(256)).difference(b"[]{}"))
_STDERR_KEPT = 16_000
_STDERR_SHOWN = 240
_ERROR_MARK = "\N{MULTIPLICATION SIGN} "  # Biome puts it before each error, which it indents.
# The most messages that a server may send after our last one. A check of 100,000 files stays below it.
_MAX_UNASKED = 250_000
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
_TOO_DEEP = f"a message was nested deeper than the limit of {MAX_NESTING} levels"
_REPLY_ID = re.compile(rb'\A\s*\{[^{\[]*?"id"\s*:\s*(\d{1,18})\s*,[^{\[]*"result"|"id"\s*:\s*(\d{1,18})[^\]}]*\}\s*\Z')
# LSP allows no notification before the reply to `initialize`, and only `exit` after `shutdown`.
_NEVER_CANCELLED = (types.INITIALIZE, types.SHUTDOWN)
_STDERR_DRAIN_SECONDS = (
    0.1  # Seconds to wait for the rest of stderr, in case a child of the server keeps the pipe open.
)


class MessageTooLarge(Exception):
    """A header announced a body larger than `MAX_MESSAGE_BYTES`."""


def encode(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def parse(body: bytes) -> Any:
    """Parse a body. The C parser holds the GIL, so a large body gets a no-op hook that lets other threads run."""
    return json.loads(body.decode(errors="replace"), object_hook=(lambda found: found) if len(body) > _LARGE else None)


def is_too_deep(body: bytes) -> bool:
    """Check nesting against a fixed limit, since the parser's own depends on the Python version and the stack."""
    if body.count(b"[") + body.count(b"{") <= MAX_NESTING:
        return False
    brackets = _STRING.sub((lambda _: b"") if len(body) > _LARGE else b"", body).translate(*_AS_BRACKETS)
    if b"[" * (MAX_NESTING + 1) in brackets:
        return True
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")  # the innermost level
    return b"[]" in brackets


class Decoder:
    """A splitter of bytes into message bodies. The same bytes give the same messages however they arrive."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._expected: int | None = None

    @property
    def is_inside_body(self) -> bool:
        return self._expected is not None

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yield each body that *data* completes, so that `MessageTooLarge` does not lose the messages before it."""
        self._buffer += data
        while (size := self._body_size()) is not None and len(self._buffer) >= size:
            body = bytes(self._buffer[:size])
            del self._buffer[:size]
            self._expected = None
            yield body

    def _body_size(self) -> int | None:
        if self._expected is None:
            if (header := _HEADER.search(self._buffer)) is None:
                del self._buffer[:-_LONGEST_HEADER]
                return None
            size, end = int(header[1]), header.end()
            if size > MAX_MESSAGE_BYTES:
                raise MessageTooLarge(f"announced a message of {size} bytes; the limit is {MAX_MESSAGE_BYTES >> 20} MB")
            del self._buffer[:end]
            self._expected = size
        return self._expected


class ResponseError(Exception):
    """A JSON-RPC error response, either received from the server or to be sent to it."""

    def __init__(self, code: object, message: object, data: object = None) -> None:
        super().__init__(str(message))
        self.code, self.data = code, data


class Listener(Protocol):
    """Receives the server's notifications and requests, and is told when the connection closes."""

    def on_notification(self, method: str, params: Any) -> None: ...
    def on_request(self, method: str, params: Any) -> object: ...
    def on_close(self) -> None: ...


class Connection(asyncio.SubprocessProtocol):
    """The JSON-RPC connection to one server. It owns the process, the pending requests and the tail of stderr."""

    def __init__(self, name: str, listener: Listener, trace: Callable[[str, bytes], None]) -> None:
        """*trace* gets the direction and raw bytes of our requests, their replies and the published diagnostics."""
        self._name = name
        self._listener = listener
        self._decoder = Decoder()
        self._ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self._stderr = b""
        self._transport: asyncio.SubprocessTransport | None = None
        self._closed = asyncio.Event()
        self._cause = ""
        self._unasked = 0
        self._trace = trace
        self.silent_since: float | None = None
        """When we began to wait for the server, or None if it has sent a message since."""
        self._refusal = ""
        self._garbled_at = 0.0
        self.gone: str | None = None
        """Why the connection ended, once it has."""

    async def start(self, command: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        try:
            await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *guarded(command), cwd=folder, env=env, **SPAWN_OPTIONS
            )
        except (OSError, ValueError) as error:
            raise ServerGone(f"could not be started: {error}") from error

    @property
    def pid(self) -> int | None:
        """The pid of the server's reaper process, or None if that is not running."""
        return self._transport.get_pid() if self._transport and self._transport.get_returncode() is None else None

    def take_refusal(self) -> str:
        """Why a message was dropped for exceeding a limit since the last call, if one was."""
        refusal, self._refusal = self._refusal, ""
        return refusal

    def is_intact_since(self, moment: float) -> bool:
        """Whether all that the server has sent since then was read, and none of it was spoiled."""
        return self._garbled_at < moment and not self._decoder.is_inside_body

    def start_reply_timer(self) -> None:
        self.silent_since = self.silent_since or time.monotonic()

    async def request(self, method: str, params: object = None) -> Any:
        """Cancelling the caller, as a timeout does, cancels the request at the server too."""
        number = next(self._ids)
        self._send(id=number, method=method, **_params(params))
        self.start_reply_timer()
        reply = self._pending[number] = asyncio.get_running_loop().create_future()
        try:
            return await reply
        except asyncio.CancelledError:
            with suppress(ServerGone):
                if method not in _NEVER_CANCELLED:
                    self.notify(types.CANCEL_REQUEST, types.CancelParams(id=number))
            raise
        finally:
            del self._pending[number]
            if reply.done() and not reply.cancelled():
                reply.exception()  # Retrieve an error that raced the cancellation, so that asyncio does not log it.

    def notify(self, method: str, params: object = None) -> None:
        self._send(method=method, **_params(params))

    def ping(self) -> None:
        """Test that the server responds. LSP requires it to answer an unknown `$/` request with an error."""
        self._send(id=next(self._ids), method="$/ping")

    def end_input(self) -> None:
        if self._transport and (stdin := self._transport.get_pipe_transport(0)):
            stdin.close()

    async def closed(self) -> None:
        if self._transport:
            await self._closed.wait()

    def kill(self, cause: str = "") -> None:
        """End the server and everything that it started."""
        self._cause = self._cause or cause
        if self._transport and self.gone is None:
            end_tree(self._transport.get_pid(), is_alive=self.pid is not None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.SubprocessTransport", transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr = (self._stderr + data)[-_STDERR_KEPT:]
            return
        if self._cause:
            return
        try:
            for body in self._decoder.feed(data):
                self._receive(body)
        except MessageTooLarge as error:
            self._decoder = Decoder()
            self.kill(str(error))
        if self._unasked > _MAX_UNASKED:
            self.kill(f"sent more than {_MAX_UNASKED:,} messages unasked")

    def process_exited(self) -> None:
        self.kill()
        asyncio.get_running_loop().call_later(_STDERR_DRAIN_SECONDS, self._finish)

    def connection_lost(self, exc: Exception | None) -> None:
        self._finish()

    def _finish(self) -> None:
        if self.gone is not None or self._transport is None:
            return
        summary = _stderr_summary(self._stderr.decode(errors="replace"))
        cause = self._cause or f"exited with code {self._transport.get_returncode()}"
        self.gone = f"{cause}: {summary}" if summary else cause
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
        if "method" in message:
            self._unasked = 0
        if (stdin := self._stdin()) is None:
            return  # The server is exiting, and `_finish` will fail the pending requests.
        if stdin.get_write_buffer_size() > MAX_MESSAGE_BYTES:
            self.kill("stopped reading its input")
        else:
            body = json.dumps({"jsonrpc": "2.0", **message}, default=str).encode()
            stdin.write(encode(body))
            if "method" in message and "id" in message:
                self._trace("sent", body)

    def _receive(self, body: bytes) -> None:
        self._unasked += 1
        try:
            message = self._refuse(body) if is_too_deep(body) else parse(body)
            self.silent_since = None
            if message.get("method") in (None, types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS):
                self._trace("received", body)
            if "method" not in message:
                self._resolve(message)
            elif not isinstance(message.get("id"), int | str):
                self._listener.on_notification(message["method"], message.get("params") or {})
            else:
                self._answer(
                    message["id"],
                    lambda: self._listener.on_request(message["method"], message.get("params") or {}),
                )
        except (*_MALFORMED, ServerGone) as error:
            self._garbled_at = time.monotonic()
            log().warning("message.dropped", server=self._name, reason=repr(error), bytes=len(body))

    def _refuse(self, body: bytes) -> dict[str, Any]:
        """Turn a reply that is nested too deeply into an error reply, so that its request fails at once.

        The id comes before or after the result, so both ends of the body are searched.
        """
        self._refusal = _TOO_DEEP
        if found := _REPLY_ID.search(body[:200] + body[-200:]):
            return {"id": int(found[1] or found[2]), "error": _TOO_DEEP}
        raise ValueError(_TOO_DEEP)

    def _resolve(self, message: dict[str, Any]) -> None:
        if message["id"] is None:  # JSON-RPC gives this id to an error about a message that could not be read.
            self._garbled_at = time.monotonic()
        reply = self._pending.get(message["id"])
        if reply is None or reply.done():
            return
        if (error := message.get("error")) is None:
            reply.set_result(message.get("result"))
        elif isinstance(error, dict):
            reply.set_exception(ResponseError(error.get("code"), error.get("message"), error.get("data")))
        else:
            reply.set_exception(ResponseError(None, error))

    def _answer(self, number: object, handle: Callable[[], object]) -> None:
        try:
            self._send(id=number, result=to_json(handle()))
        except ResponseError as error:
            self._send(id=number, error={"code": error.code, "message": str(error)})
        except _MALFORMED as error:
            self._send(id=number, error={"code": types.ErrorCodes.InvalidParams, "message": repr(error)})


def _params(params: object) -> dict[str, object]:
    return {} if params is None else {"params": to_json(params)}


def _stderr_summary(stderr: str) -> str:
    """Pick the cause of an exit from stderr. Advice and indented stack frames are skipped, as they would hide it."""
    if marked := [line for line in map(str.strip, stderr.splitlines()) if line.startswith(_ERROR_MARK)]:
        return marked[0][:_STDERR_SHOWN]
    lines = [line for line in stderr.splitlines() if line[:1].strip()][-5:] or [stderr.strip()]
    causes = [line for line in lines if line.lower().startswith(("error", "fatal"))]
    return causes[-1][:_STDERR_SHOWN] if causes else "\n".join(lines)[-_STDERR_SHOWN:]
