"""The server of one workspace, which runs until it is idle, stopped or outdated."""

import asyncio
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import cattrs
from attrs import asdict

from passive_lsp import __version__
from passive_lsp.daemon import hooks, installs, logs, shell
from passive_lsp.daemon.editors import EditorProcesses
from passive_lsp.daemon.environment import QUESTION, Environment
from passive_lsp.daemon.moments import Hook
from passive_lsp.daemon.protocol import MAX_REQUEST_BYTES
from passive_lsp.daemon.reloader import EngineReloader
from passive_lsp.daemon.status import status
from passive_lsp.daemon.user_limits import RecentRoots
from passive_lsp.daemon.visit import Visit
from passive_lsp.engine import Engine
from passive_lsp.log import log, log_internal_error
from passive_lsp.system.listener import Listener, die_if_stuck, on_termination
from passive_lsp.system.transport import Transport

_HOUSEKEEPING_PAUSE = 1.0  # seconds
_REQUEST_SECONDS = 10
_UNCONFIGURED_IDLE_SECONDS = 10
_HEARTBEAT_PAUSE = 0.5
_WAIT_FOR_SHELL = {"open": 2, "stop": shell.SECONDS, "tool": shell.SECONDS}
_SPIN_SECONDS = 60  # So much work without one turn of the loop is taken for an endless loop.


def serve(transport: Transport, listener: Listener, build: str) -> None:
    root = Path(transport.root)
    logs.log_to_file(root)
    try:
        asyncio.run(_Server(transport, listener, build).run())
    except Exception as error:
        log_internal_error("serving", error)
        logs.record(root, "failure", cause=f"The daemon crashed: {error!r}")


class _Peer:
    """One client's connection, and the deadline of its request."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._deadline = time.monotonic() + _REQUEST_SECONDS

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def is_waiting(self) -> bool:
        return not (self._reader.at_eof() or self._reader.exception())

    async def left(self) -> None:
        """A client sends nothing while it waits, so this read ends only when the connection does."""
        with suppress(OSError):
            while await self._reader.read(1024):
                pass

    async def request(self) -> dict[str, Any] | None:
        try:
            line = await asyncio.wait_for(self._reader.readline(), self.seconds_left())
        except ValueError:
            raise ValueError(f"A request may have at most {MAX_REQUEST_BYTES} bytes.") from None
        if not line.strip():
            return None
        request: dict[str, Any] = json.loads(line)
        if not (isinstance(request, dict) and request.keys() >= {"op", "build", "seconds"}):
            raise ValueError("A request must be a JSON object with op, build and seconds.")
        self._deadline = time.monotonic() + float(request["seconds"])
        return request

    def reply(self, message: dict[str, Any]) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps(message).encode() + b"\n")

    async def hand_over(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """Returns the client's confirmation that the host has the text. It may have been killed meanwhile."""
        self.reply(message)
        # A hook that asks several roots can confirm only when the slowest has answered.
        seconds = self.seconds_left() if "awaits_reply" in message else min(self.seconds_left(), _REQUEST_SECONDS)
        try:
            confirmation: dict[str, Any] = json.loads(await asyncio.wait_for(self._reader.readline(), seconds))
        except (OSError, ValueError):
            return None
        return confirmation


class _Server:
    """Owns the listener and the requests in progress."""

    def __init__(self, transport: Transport, listener: Listener, build: str) -> None:
        self._transport, self._listener, self._build = transport, listener, build
        self._root = Path(transport.root)
        self._reloader = EngineReloader(self._root)
        self._recent_roots = RecentRoots(self._root)
        self._editors = EditorProcesses()
        self._environment = Environment(self._root)
        self._requests: set[asyncio.Task[Any]] = set()
        self._last_use = time.monotonic()
        self._must_end = asyncio.Event()

    async def run(self) -> None:
        on_termination(lambda: self._end("signal"))
        _heartbeat()
        await self._listener.serve(self._serve_client, MAX_REQUEST_BYTES)
        log().info("daemon.started", root=str(self._root), version=__version__, build=self._build)
        try:
            while not self._must_end.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._must_end.wait(), _HOUSEKEEPING_PAUSE)
                await self._housekeeping()
        finally:
            self._end("failure")
            for request in self._requests:
                request.cancel()  # Its client sends the request again, to the next daemon.
            await asyncio.gather(*self._requests, return_exceptions=True)
            self._environment.close()
            await self._reloader.close()

    async def _housekeeping(self) -> None:
        conversations = self._reloader.conversations
        idle_limit = conversations.engine.catalog.settings.idle_timeout if conversations else _UNCONFIGURED_IDLE_SECONDS
        if not self._requests and time.monotonic() - self._last_use > idle_limit:
            self._end("idle")
        elif not (self._transport.has_address() and self._root.is_dir()):
            self._end("its address or its project is gone")
        elif conversations and self._is_crowded_out(conversations.engine.catalog.settings.max_daemons):
            self._end("max_daemons others have been used since")
        elif conversations:
            await conversations.unload()

    def _is_crowded_out(self, most: int) -> bool:
        return self._recent_roots.is_crowded_out(self._last_use, most) and not self._requests

    def _end(self, cause: str) -> None:
        if not self._must_end.is_set():
            log().info("daemon.ending", cause=cause)
            self._transport.stop_listening()
            self._listener.close()
            self._must_end.set()

    async def _serve_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer, task = _Peer(reader, writer), asyncio.current_task()
        assert task
        self._requests.add(task)
        try:
            if (request := await peer.request()) and not self._must_end.is_set():
                await self._answer(request, peer)
        except asyncio.CancelledError:
            pass
        except (OSError, ValueError, cattrs.BaseValidationError) as error:
            # The settings, the disk or the request are at fault.
            log().warning("request.failed", exc_info=error)
            peer.reply({"error": str(error) or repr(error)})
        except Exception as error:
            log_internal_error("a request", error)
            peer.reply({"error": repr(error)})
        finally:
            self._requests.discard(task)
            writer.close()

    async def _answer(self, request: dict[str, Any], peer: _Peer) -> None:
        if request["op"] == "status":  # It only looks, so any version may ask, and nothing changes.
            async with self._reloader.use() as conversations:
                self._editors.forget_ended(conversations.engine)
                variables = {"environment": dict(os.environ)} if request.get("with_environment") else {}
                about = status(conversations, installs.location(self._build))
                peer.reply(about | variables | {"shell": self._environment.shell.outcome})
            return
        if cause := installs.why_outdated(self._build, request):
            self._end(cause)
            return
        await self._follow_environment(request, peer)
        async with self._reloader.use() as conversations:
            self._editors.forget_ended(conversations.engine)
            match request["op"]:
                case "hook":
                    hook = cattrs.structure(request["hook"], Hook)
                    visit = cattrs.structure(request["visit"], Visit)
                    await hooks.answer(hook, _missed_hooks(request), visit, conversations, peer)
                    logs.record(self._root, f"hook-{hook.host}", moment=hook.moment)
                case "editor":
                    await self._editors.answer(request, conversations)
                    peer.reply({"pid": os.getpid()})
                case "greet":
                    peer.reply({})
                case "tool":
                    peer.reply(await self._use_tool(conversations.engine, request["operation"], request["arguments"]))
                case unknown:
                    raise ValueError(f"There is no operation {unknown!r}.")
            self._last_use = time.monotonic()

    async def _follow_environment(self, request: dict[str, Any], peer: _Peer) -> None:
        """A turn never waits for the shell. A verdict must, and a session's start waits a little to spare a restart."""
        environment = self._environment
        if environment.is_wanted_from(request):
            environment.adopt(await peer.hand_over(QUESTION))
        environment.follow(request)
        moment = request["hook"].get("moment") if request["op"] == "hook" else request["op"]
        if moment in ("editor", "before_tool"):
            return
        environment.ask_shell_if_due(self._reloader.catalog())
        if seconds := _WAIT_FOR_SHELL.get(moment):
            await environment.wait_for_shell(min(seconds, peer.seconds_left() / 2))
        if environment.apply():
            self._reloader.expire()

    async def _use_tool(self, engine: Engine, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        from passive_lsp.tools.answer import ToolError
        from passive_lsp.tools.toolbox import OPERATIONS, Tools

        if operation not in OPERATIONS:
            raise ValueError(f"There is no tool {operation!r}.")
        try:
            return asdict(await getattr(Tools(engine), operation)(**arguments), recurse=False)
        except ToolError as error:
            return {"error": str(error)}


def _missed_hooks(request: dict[str, Any]) -> list[Hook]:
    """They come from a file. Were a damaged one refused, it would come again with every hook."""
    try:
        return cattrs.structure(request["missed"], list[Hook])
    except cattrs.BaseValidationError as error:
        log().warning("missed_hooks.damaged", cause=repr(error))
        return []


def _heartbeat() -> None:
    """Keeps the process from being killed as spinning, or taken for frozen, for as long as the loop turns."""
    die_if_stuck(_SPIN_SECONDS)
    asyncio.get_running_loop().call_later(_HEARTBEAT_PAUSE, _heartbeat)
