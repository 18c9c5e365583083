"""The client of one server, which hands back only answers that are proved final.

Invariants: before any request, the server is sent the texts that the request is about. After a check has failed or
was cancelled, no late answer to it is handed back.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from attrs import evolve
from lsprotocol import types

from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.content import is_misnamed
from passive_lsp.files.scan_result import FileEvent, merge_events
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.convert import to_report
from passive_lsp.lsp.notebooks import in_cells
from passive_lsp.lsp.proofs import make_proof
from passive_lsp.lsp.proofs.base import EmitItems
from passive_lsp.lsp.session import Session
from passive_lsp.source import NO_OVERLAY, Emit, NoAnswer, Overlay, ServerTimeout, ServerUnhealthy, SourceInputs
from passive_lsp.system.processes import CpuMeter

_PATIENCE_WHILE_COMPUTING = 6  # A large project or a busy machine makes a sound server slow.
_PATIENCE = 20  # A server gets this many times its usual deadline while it shows progress, or sweeps.
_SEARCH_PATIENCE = 4
_SEARCHES = (
    types.TEXT_DOCUMENT_CODE_ACTION,  # A fix that adds an import looks through every installed package.
    types.CODE_ACTION_RESOLVE,
    types.TEXT_DOCUMENT_REFERENCES,
    types.TEXT_DOCUMENT_RENAME,
    types.WORKSPACE_SYMBOL,
    types.WORKSPACE_WILL_RENAME_FILES,
)
_MOST_TIMEOUTS = 2


class LspClient:
    """Owns the changes that the server has not been sent yet, the overlay in force, and the deadline of each call."""

    def __init__(self, inputs: SourceInputs) -> None:
        resolved = inputs.resolved
        self._server = resolved.server
        self._read = inputs.read
        self.session = Session(resolved, inputs.wake, partial(inputs.journal.record_message, resolved.key))
        self.proof = make_proof(self.session)
        self.timeouts = 0
        self._may_answer_late = False
        self._events: dict[str, FileEvent] = {}
        self._overlay = NO_OVERLAY
        self._reports: dict[str, tuple[list[Any], FileDiagnostics]] = {}

    @property
    def needs_restart(self) -> bool:
        # Timeouts in a row count too, since a wrapper process may look alive while the real server hangs.
        return self._may_answer_late or self.timeouts >= _MOST_TIMEOUTS

    def queue_events(self, events: Mapping[str, FileEvent]) -> None:
        """The server is told with the next request, or by `synchronise`."""
        self._events = merge_events(self._events, events)

    async def check(
        self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY, closed: bool = False
    ) -> None:
        """Check *paths*, as if the files in *overlay* had those texts. With *closed*, without opening them."""
        present = self.synchronise(list(filter(self._server.must_be_open, paths)) if closed else paths, overlay)
        for path in () if closed else set(paths).difference(present):
            emit(path, FileDiagnostics())
        if asked := paths if closed else present:
            with self._unusable_after(BaseException):
                await self._prove(self.proof.prove, asked, emit, patience=1)

    async def sweep(self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY) -> None:
        """Check the project, which consists of *paths*. A file that is not emitted is clean."""
        self.synchronise([], overlay)
        scripts = list(filter(self._server.must_be_open, paths))
        paths = [path for path in paths if path not in scripts] if scripts else paths
        if self._server.sweep == "pushed":
            await self.check(list(self.session.documents.open)[-1:] or paths[:1], emit, overlay=overlay)
        else:
            with self._unusable_after(BaseException):
                patience = _PATIENCE if self._server.sweep == "workspace" else 1
                await self._prove(self.proof.sweep, paths, emit, patience=patience)
        # A server's own list of files lacks notebooks, and files without a suffix.
        for start in range(0, len(scripts), self._server.max_open):
            await self.check(scripts[start : start + self._server.max_open], emit, overlay=overlay)

    async def ask(self, method: str, params: object) -> Any:
        """Send any request about the texts last shown. A search of the whole project gets a longer deadline."""
        replies, handlers = [], self.session.handlers

        async def request(*_: object) -> None:
            asked_under = None
            # A server answers with nothing while it reloads its workspace, so the request is then sent again.
            while handlers.status is not asked_under:
                await self.session.until(lambda: handlers.status.get("quiescent", True))
                asked_under = handlers.status
                replies.append(await self.session.ask(method, params))

        with self._unusable_after(ServerTimeout):
            patience = _SEARCH_PATIENCE if method in _SEARCHES else 1
            await self._prove(request, (), lambda path, report: None, patience=patience)
        return replies[-1]

    def items_of(self, path: str) -> list[Any]:
        """The last proved diagnostics, as the server sent them."""
        return self._reports[path][0] if path in self._reports else []

    def pushed_result(self, path: str) -> FileDiagnostics | None:
        """What the server pushed unasked, if it is about the text now on disk."""
        documents, publish = self.session.documents, self.session.handlers.published.get(path)
        if publish is None or path in self._events or self._overlay or self.session.handlers.health_error:
            return None
        if document := documents.open.get(path):
            is_current = publish.time > document.sent and publish.version in (None, document.version)
        else:  # Most servers push an empty list when a file is closed, which fixes nothing.
            is_current = bool(publish.items) or path not in documents.were_closed
        if not is_current:
            return None
        if not self._server.language_of(path):
            return self._convert(path, publish.items)
        if not self.proof.accepts_pushes:
            return None
        pulled = [] if self.proof.relies_on_publishes else self.items_of(path)
        return self._marked(path, self._convert(path, [*pulled, *publish.items]))

    def synchronise(self, paths: Sequence[str] = (), overlay: Overlay = NO_OVERLAY) -> list[str]:
        """Send what has changed, and open *paths*. Returns those of them that exist."""
        if any(map(is_misnamed, (*paths, *overlay))):
            raise NoAnswer("cannot be given a file whose path is not valid UTF-8")
        documents = self.session.documents
        events, self._events = self._events, {}
        outdated = {*events, *self._overlay, *overlay}
        self._overlay = overlay
        self._send_events(events)
        wanted = [*overlay, *paths]
        documents.make_room(set(wanted))
        for path in outdated:
            self._reports.pop(path, None)
        for path in dict.fromkeys([*outdated.intersection(documents.open), *wanted]):
            text = overlay[path] if path in overlay else self._read(path)
            if path in outdated and self._server.rewind == "project":  # Other servers read imports from the disk.
                documents.mark_imports_changed()
            if path in overlay and path not in documents.open and text is not None and not self._server.reopens:
                # A server may check a file's importers again only when it is changed, not when it is opened.
                documents.show(path, self._read(path) or "")
            if text is None:
                documents.close(path)
            elif documents.show(path, text) and path not in overlay:
                self._save(path)
        self.session.forget_files([path for path, event in events.items() if event is FileEvent.DELETED])
        return [path for path in paths if path in documents.open]

    def _send_events(self, events: Mapping[str, FileEvent]) -> None:
        session = self.session
        watchers = [watcher for group in session.handlers.watchers.values() for watcher in group]
        own = {path: event for path, event in events.items() if self._server.depends_on(path)}
        self.proof.notice_files(events)
        created = (path for path, event in own.items() if event is FileEvent.CREATED)
        session.handlers.listing.expect_files(filter(self._server.language_of, created))
        if own or (events and self._server.reads_any_file):
            session.documents.mark_imports_changed()
            self.proof.notice_disk(files_came_or_went=set(own.values()) != {FileEvent.CHANGED})
        changes = [
            types.FileEvent(session.documents.uri(path), types.FileChangeType(event))
            for path, event in events.items()
            if (path in own and self.proof.wants_own_events)
            or any(watcher.wants(session.resolved.workspace / path, event) for watcher in watchers)
        ]
        if changes:
            params = types.DidChangeWatchedFilesParams(changes)
            session.connection.notify(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, params)

    def _save(self, path: str) -> None:
        """Some servers check a file only when it is saved."""
        sync = self.session.capabilities.get("textDocumentSync")
        wish = sync.get("save") if isinstance(sync, dict) else bool(sync)  # The short form includes saves.
        if self.proof.saves_every_change and wish not in (None, False):
            self.session.documents.save(path, with_text=isinstance(wish, dict) and bool(wish.get("includeText")))

    @contextmanager
    def _unusable_after(self, failure: type[BaseException]) -> Iterator[None]:
        """Every request passes through here. Without versions, a late reply would be taken for the next result."""
        if self._may_answer_late:
            raise NoAnswer("must be restarted, since an earlier check did not finish")
        try:
            yield
        except failure:
            self._may_answer_late = not self.proof.can_be_interrupted
            raise

    async def _prove(
        self,
        ask: Callable[[Sequence[str], EmitItems], Awaitable[None]],
        paths: Sequence[str],
        emit: Emit,
        *,
        patience: int,
    ) -> None:
        await self.session.wait_for_listing()
        connection, handlers, loop = self.session.connection, self.session.handlers, asyncio.get_running_loop()
        limit = self._server.request_timeout
        last_answer, waited, meter = loop.time(), limit, CpuMeter()
        timer: asyncio.TimerHandle

        def answer(path: str, items: list[Any]) -> None:
            nonlocal last_answer
            last_answer = loop.time()
            if not handlers.health_error:
                emit(path, self._marked(path, self._report(path, items)))

        def look_at_clock() -> None:
            nonlocal timer, waited
            silence = min(loop.time() - last_answer, time.monotonic() - self.proof.advanced_at)
            factor = _PATIENCE if handlers.in_progress else patience
            is_computing = meter.has_computed(connection.pid)
            waited = max(limit * factor, silence // limit * limit if limit else 0)
            if silence >= limit * max(factor, _PATIENCE_WHILE_COMPUTING * is_computing):
                deadline.reschedule(0)
            else:
                timer = loop.call_later(limit - silence if silence < limit else limit, look_at_clock)

        timer = loop.call_later(limit / 2, look_at_clock)
        connection.start_reply_timer()
        try:
            async with asyncio.timeout(None) as deadline:
                await ask(paths, answer)
        except TimeoutError:
            self.timeouts += 1
            cause = connection.take_refusal()
            raise ServerTimeout(f"gave no answer within {waited:g} s" + (cause and f": {cause}")) from None
        except ResponseError as error:
            raise NoAnswer(f"answered with an error: {error}") from error
        finally:
            timer.cancel()
        if handlers.health_error:
            raise ServerUnhealthy(f"is not working: {handlers.health_error}")
        self.timeouts = 0

    def _report(self, path: str, items: list[Any]) -> FileDiagnostics:
        if not items:
            self._reports.pop(path, None)
            return FileDiagnostics()
        if path not in self._reports or self._reports[path][0] != items:
            self._reports[path] = items, self._convert(path, items)
        return self._reports[path][1]

    def _marked(self, path: str, report: FileDiagnostics) -> FileDiagnostics:
        return evolve(report, uncovered=cause) if (cause := self.proof.uncovered.get(path)) else report

    def _convert(self, path: str, items: list[Any]) -> FileDiagnostics:
        document = self.session.documents.open.get(path)
        text = document.text if document else self._read(path)
        if text is None:  # A server may hold on to the problems of a deleted file.
            return FileDiagnostics()
        report = to_report(self.proof.sift(path, items), path, text, self.session.encoding, self._server.name)
        return in_cells(report, self.session.resolved) if is_notebook(path) else report
