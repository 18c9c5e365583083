"""One server process, from `initialize` to `exit`."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from lsprotocol import types

from passive_lsp.catalog.process_environment import command_line, prepare_environment, working_folder
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.log import log
from passive_lsp.lsp.connection import Connection, ResponseError
from passive_lsp.lsp.documents import Documents
from passive_lsp.lsp.handlers import Handlers
from passive_lsp.lsp.handshake import Handshake, initialize_params
from passive_lsp.source import ServerGone

# The server dropped the request, because of a later change or for its own reasons, and expects it again.
_ASK_AGAIN = (
    types.LSPErrorCodes.ServerCancelled,
    types.LSPErrorCodes.ContentModified,
    types.LSPErrorCodes.RequestCancelled,
)


class Session:
    """Owns one server's connection, handlers and documents, and what the server said of itself at the start."""

    def __init__(self, resolved: ResolvedServer, wake: asyncio.Event, trace: Callable[[str, bytes], None]) -> None:
        self.resolved = resolved
        self.handlers = Handlers(resolved, wake)
        self.connection = Connection(resolved.key, self.handlers, trace)
        self.documents = Documents(resolved, self.connection, lambda: self.offers_pull)
        self.handlers.shown, self.handlers.closed = self.documents.open, self.documents.were_closed
        self.capabilities: dict[str, Any] = {}
        self.version = ""
        self.variables: dict[str, str] = {}
        """The environment that the process was started in."""
        self.is_ready = False
        self._folders = ExitStack()

    async def start(self, handshake: Handshake) -> None:
        server = self.resolved.server
        log().info("server.starting", server=self.resolved.key, command=server.command)
        self.variables = prepare_environment(self.resolved)
        try:
            command = command_line(self.resolved, self._folders)
        except OSError as error:
            raise ServerGone(f"cannot be given a folder for its data: {error}") from error
        await self.connection.start(command, working_folder(self.resolved), self.variables)
        try:
            async with asyncio.timeout(server.startup_timeout):
                # Read as plain data: lsprotocol rejects the legal replies of most real servers.
                reply = await self.connection.request(types.INITIALIZE, initialize_params(self.resolved, handshake))
            self.capabilities = dict(reply["capabilities"])
        except TimeoutError:
            raise ServerGone(f"did not start within {server.startup_timeout:g} s") from None
        except (ResponseError, TypeError, KeyError, ValueError) as error:
            raise ServerGone(f"failed to initialize: {error}") from error
        if isinstance(about := reply.get("serverInfo"), dict):
            self.version = str(about.get("version", ""))
        sync = self.capabilities.get("textDocumentSync")
        kind = sync.get("change") if isinstance(sync, dict) else sync
        self.documents.takes_ranges = handshake.sends_ranges and kind == types.TextDocumentSyncKind.Incremental
        self.connection.notify(types.INITIALIZED, types.InitializedParams())
        if handshake.sends_settings:  # Even empty ones, since some servers answer nothing until then.
            params = types.DidChangeConfigurationParams(server.settings)
            self.connection.notify(types.WORKSPACE_DID_CHANGE_CONFIGURATION, params)
        self.is_ready = True
        log().info("server.started", server=self.resolved.key, version=self.version)

    async def stop(self) -> None:
        """Ask the server to shut down, and kill it if that takes too long."""
        was_ready, self.is_ready = self.is_ready, False
        try:
            with suppress(TimeoutError, ServerGone, ResponseError):
                if was_ready:
                    # On Python 3.11 `wait_for` can swallow a cancellation, and the checker would then never end.
                    async with asyncio.timeout(self.resolved.server.shutdown_timeout):
                        await self._shut_down()
        finally:
            self.connection.kill()
        await self.connection.closed()
        self._folders.close()
        log().info("server.stopped", server=self.resolved.key)

    def forget_files(self, deleted: Sequence[str]) -> None:
        self.handlers.forget_files(deleted)
        self.documents.forget_deleted(deleted)

    async def _shut_down(self) -> None:
        await self.connection.request(types.SHUTDOWN)
        self.connection.notify(types.EXIT)
        self.connection.end_input()
        await self.connection.closed()

    @property
    def encoding(self) -> str:
        chosen = self.resolved.server.position_encoding or self.capabilities.get("positionEncoding")
        return str(chosen) if chosen in ("utf-8", "utf-32") else "utf-16"

    @property
    def offers_pull(self) -> bool:
        is_static = self.capabilities.get("diagnosticProvider") not in (None, False)
        return is_static or types.TEXT_DOCUMENT_DIAGNOSTIC in self.handlers.registered.values()

    async def ask(self, method: str, params: object) -> Any:
        """Send a request, and repeat it for as long as the server asks for that. The caller sets the deadline."""
        return await self.documents.notebooks.ask(partial(self._ask_until_answered, method), params)

    async def _ask_until_answered(self, method: str, params: object) -> Any:
        pause = 0.0
        while True:
            try:
                return await self.connection.request(method, params)
            except ResponseError as error:
                if error.code not in _ASK_AGAIN or error.data == {"retriggerRequest": False}:
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause + 0.005, 0.5)

    async def wait_for_listing(self) -> None:
        """Let the server list the files that are new to it, before a request makes it follow imports to them."""
        listing = self.handlers.listing
        if seconds := listing.longest_wait(self.documents.open):
            try:
                async with asyncio.timeout(seconds):
                    await self.until(lambda: not listing.longest_wait(self.documents.open))
            except TimeoutError:
                log().info("server.no_listing", server=self.resolved.key, seconds=seconds)
                listing.stop_waiting()

    async def barrier(self, path: str) -> None:
        """A server answers in order, so whatever it had queued for us has arrived with this reply."""
        params = types.HoverParams(self.documents.identifier(path), types.Position(0, 0))
        with suppress(ResponseError):
            await self.connection.request(types.TEXT_DOCUMENT_HOVER, params)

    async def activity(self, timeout: float | None = None) -> None:
        """Wait for the server's next message, or at most *timeout*."""
        if self.connection.gone is not None:
            raise ServerGone(self.connection.gone)
        self.handlers.activity.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self.handlers.activity.wait()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.activity()
