"""Makes the `DiagnosticSource` for a server. A new kind of checker is added here.

Invariant: the engine uses a source only through a `RedactedSource`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from attrs import evolve

from passive_lsp.command.source import CommandSource
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.files.scan_result import FileEvent
from passive_lsp.files.secrets import Secrets
from passive_lsp.lsp.convert import to_report
from passive_lsp.lsp.source import LspSource
from passive_lsp.queries import Queries
from passive_lsp.source import (
    NO_OVERLAY,
    DiagnosticSource,
    Emit,
    NoAnswer,
    Overlay,
    ServerGone,
    SourceInputs,
    SourceStatus,
)


def make_source(inputs: SourceInputs) -> DiagnosticSource:
    return CommandSource(inputs) if inputs.resolved.server.is_command else LspSource(inputs)


def read_editor_report(items: object, path: str, text: str | None) -> FileDiagnostics:
    """An editor agrees on no position encoding with us, so LSP's default holds."""
    return to_report(items, path, text, "utf-16")


class RedactedSource:
    """Wraps a source, and redacts its results and the causes of its failures.

    Whoever shows an answer to one of its `queries` must redact that, since an edit has to be applied as it is.
    """

    def __init__(self, source: DiagnosticSource, secrets: Secrets) -> None:
        self._source, self._secrets = source, secrets

    @property
    def is_interruptible(self) -> bool:
        return self._source.is_interruptible

    @property
    def may_ignore_overlay(self) -> bool:
        return self._source.may_ignore_overlay

    async def start(self) -> None:
        with _redacting_failures(self._secrets):
            await self._source.start()

    def files_changed(self, events: Mapping[str, FileEvent]) -> None:
        self._source.files_changed(events)

    async def check(
        self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY, may_stay_closed: bool = False
    ) -> bool:
        with _redacting_failures(self._secrets):
            emit = self._redacting(emit)
            return await self._source.check(paths, emit, overlay=overlay, may_stay_closed=may_stay_closed)

    async def sweep(self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY) -> None:
        with _redacting_failures(self._secrets):
            await self._source.sweep(paths, self._redacting(emit), overlay=overlay)

    async def restore(self, paths: Sequence[str]) -> None:
        with _redacting_failures(self._secrets):
            await self._source.restore(paths)

    def flush(self, emit: Emit) -> None:
        with _redacting_failures(self._secrets):
            self._source.flush(self._redacting(emit))

    def take_refresh(self) -> bool:
        return self._source.take_refresh()

    def queries(self) -> Queries | None:
        return self._source.queries()

    def status(self) -> SourceStatus:
        status = self._source.status()
        return evolve(status, exit_cause=self._secrets.redact(status.exit_cause)) if status.exit_cause else status

    def ping(self) -> None:
        self._source.ping()

    def kill(self, cause: str) -> None:
        self._source.kill(cause)

    async def stop(self) -> None:
        await self._source.stop()

    def _redacting(self, emit: Emit) -> Emit:
        return lambda path, report: emit(path, self._secrets.redact_report(report))


@contextmanager
def _redacting_failures(secrets: Secrets) -> Iterator[None]:
    """The cause of a failure holds the last words of the program, which may quote a file."""
    try:
        yield
    except (NoAnswer, ServerGone) as error:
        error.args = (secrets.redact(str(error)),)
        raise
