"""A language server as a `DiagnosticSource`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from passive_lsp.files.scan_result import FileEvent
from passive_lsp.lsp.client import LspClient
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.queries import ServerQueries
from passive_lsp.queries import Queries
from passive_lsp.source import NO_OVERLAY, Emit, NoAnswer, Overlay, ServerGone, SourceInputs, SourceStatus


class LspSource:
    """Owns one `LspClient`, and so one server process. `DiagnosticSource` says what each method promises."""

    def __init__(self, inputs: SourceInputs) -> None:
        self._server = inputs.resolved.server
        self._client = LspClient(inputs)
        self._session = self._client.session
        self._checks_closed_files = self._server.checks_closed_files

    @property
    def is_interruptible(self) -> bool:
        return self._client.proof.can_be_interrupted

    @property
    def may_ignore_overlay(self) -> bool:
        return self._client.proof.may_ignore_overlay

    async def start(self) -> None:
        await self._session.start(self._client.proof.handshake)

    def files_changed(self, events: Mapping[str, FileEvent]) -> None:
        self._client.queue_events(events)
        if any(map(self._server.depends_on, events)):
            self._session.handlers.take_pushed()

    async def check(
        self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY, may_stay_closed: bool = False
    ) -> bool:
        closed = may_stay_closed and self._checks_closed_files
        try:
            await self._client.check(paths, emit, overlay=overlay, closed=closed)
        except NoAnswer as error:
            if not (closed and isinstance(error.__cause__, ResponseError)):
                raise
            self._checks_closed_files = False  # An older release may answer only for open files.
            await self._client.check(paths, emit, overlay=overlay)
        # If all of the files were deleted ones, nothing was asked of the server.
        return self._server.sweep == "pushed" and not self._session.documents.open.keys().isdisjoint(paths)

    async def sweep(self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY) -> None:
        await self._client.sweep(paths, emit, overlay=overlay)

    async def restore(self, paths: Sequence[str]) -> None:
        # A publish about the overlay could otherwise be taken for one about the restored text.
        await self._client.check(paths if self._client.proof.relies_on_publishes else [], lambda path, report: None)
        self._session.handlers.take_pushed()

    def flush(self, emit: Emit) -> None:
        self._client.synchronise()
        for path in self._session.handlers.take_pushed():
            if (report := self._client.pushed_result(path)) is not None:
                emit(path, report)

    def take_refresh(self) -> bool:
        if wants_refresh := self._session.handlers.take_refresh() and self._client.proof.heeds_refresh:
            self._session.handlers.take_pushed()
        return wants_refresh

    def queries(self) -> Queries:
        return ServerQueries(self._client)

    def status(self) -> SourceStatus:
        session, connection = self._session, self._session.connection
        return SourceStatus(
            is_started=session.is_ready,
            exit_cause=connection.gone,
            pid=connection.pid,
            version=self._client.proof.version,
            silent_since=connection.silent_since,
            read_disk_at=self._client.proof.read_disk_at,
            timeouts=self._client.timeouts,
            needs_restart=self._client.needs_restart,
            capabilities=session.capabilities,
            registered=list(session.handlers.registered.values()),
        )

    def ping(self) -> None:
        with suppress(ServerGone):
            self._session.connection.ping()

    def kill(self, cause: str) -> None:
        self._session.connection.kill(cause)

    async def stop(self) -> None:
        await self._session.stop()
