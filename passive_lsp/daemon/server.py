"""Serves one workspace on its Unix socket until it is idle, stopped or outdated."""

import asyncio
import json
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import cattrs
from attrs import asdict

from passive_lsp.daemon import hooks, logs
from passive_lsp.daemon.address import MAX_REQUEST_BYTES, socket_path
from passive_lsp.daemon.reloader import EngineReloader
from passive_lsp.daemon.status import status
from passive_lsp.engine.engine import Engine
from passive_lsp.log import log

_LOOK_AROUND = 1.0  # seconds
_REQUEST_SECONDS = 10
_UNCONFIGURED_IDLE_SECONDS = 10


def serve(root: Path, listener: socket.socket, build: str) -> None:
    logs.log_to_file(root)
    try:
        asyncio.run(_Server(root, build).run(listener))
    except Exception as error:
        log().exception("daemon.crashed")
        logs.note(root, "failure", cause=f"The daemon crashed: {error!r}")


class _Peer:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._deadline = time.monotonic() + _REQUEST_SECONDS

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    async def request(self) -> dict[str, Any] | None:
        try:
            line = await asyncio.wait_for(self._reader.readline(), self.seconds_left())
        except ValueError:
            raise ValueError(f"A request may have at most {MAX_REQUEST_BYTES} bytes.") from None
        if not line:
            return None
        request: dict[str, Any] = json.loads(line)
        self._deadline = time.monotonic() + float(request["seconds"])
        return request

    def reply(self, message: dict[str, Any]) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps(message).encode() + b"\n")

    async def hand_over(self, text: str) -> bool:
        """True only if the client says that the host has the text: it may have been killed meanwhile."""
        self.reply({"text": text})
        try:
            return bool(await asyncio.wait_for(self._reader.readline(), min(self.seconds_left(), _REQUEST_SECONDS)))
        except (OSError, ValueError):
            return False


class _Server:
    def __init__(self, root: Path, build: str) -> None:
        self._root, self._build = root, build
        self._socket = Path(socket_path(str(root)))
        self._service = EngineReloader(root)
        self._requests: set[asyncio.Task[Any]] = set()
        self._last_use = time.monotonic()
        self._must_end = asyncio.Event()
        self._server: asyncio.Server | None = None

    async def run(self, listener: socket.socket) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._end, "signal")
        self._server = await asyncio.start_unix_server(self._attend, sock=listener, limit=MAX_REQUEST_BYTES)
        log().info("daemon.started", root=str(self._root), build=self._build)
        try:
            while not self._must_end.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._must_end.wait(), _LOOK_AROUND)
                await self._look_around()
        finally:
            self._end("failure")
            for request in self._requests:
                request.cancel()  # its client asks again, of the successor
            await asyncio.gather(*self._requests, return_exceptions=True)
            await self._service.close()

    async def _look_around(self) -> None:
        conversations = self._service.conversations
        patience = conversations.hub.site.settings.idle_timeout if conversations else _UNCONFIGURED_IDLE_SECONDS
        if not self._requests and time.monotonic() - self._last_use > patience:
            self._end("idle")
        elif not (self._socket.exists() and self._root.is_dir()):
            self._end("its socket or its project is gone")
        elif conversations:
            await conversations.put_away()

    def _end(self, cause: str) -> None:
        if not self._must_end.is_set() and self._server:
            log().info("daemon.ending", cause=cause)
            self._socket.unlink(missing_ok=True)
            self._server.close()
            self._must_end.set()

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer, task = _Peer(reader, writer), asyncio.current_task()
        assert task
        self._requests.add(task)
        try:
            if (request := await peer.request()) and not self._must_end.is_set():
                await self._answer(request, peer)
        except asyncio.CancelledError:
            pass
        except Exception as error:
            log().exception("request.failed")
            peer.reply({"error": str(error) or repr(error)})
        finally:
            self._requests.discard(task)
            writer.close()

    async def _answer(self, request: dict[str, Any], peer: _Peer) -> None:
        if request["op"] != "status" and request["build"] != self._build:
            self._end("upgraded")
            return
        async with self._service.use() as conversations:
            match request["op"]:
                case "status":
                    peer.reply(status(conversations))
                    return
                case "hook":
                    hook = cattrs.structure(request["hook"], hooks.Hook)
                    await hooks.answer(hook, conversations, peer.seconds_left, peer.hand_over, lambda: peer.reply({}))
                    logs.note(self._root, f"hook-{hook.host}", moment=hook.moment)
                case "greet":
                    peer.reply({})
                case "tool":
                    peer.reply(await _use_tool(conversations.hub, request["operation"], request["arguments"]))
                case unknown:
                    raise ValueError(f"There is no operation {unknown!r}.")
            self._last_use = time.monotonic()


async def _use_tool(hub: Engine, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
    from passive_lsp.engine.tool_context import tools_of
    from passive_lsp.tools.answer import ToolError
    from passive_lsp.tools.toolbox import OPERATIONS

    if operation not in OPERATIONS:
        raise ValueError(f"There is no tool {operation!r}.")
    try:
        return asdict(await getattr(tools_of(hub), operation)(**arguments), recurse=False)
    except ToolError as error:
        return {"error": str(error)}
