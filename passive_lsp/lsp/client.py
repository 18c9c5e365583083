"""Asks one server about files, and hands back only answers that are proved final.

Invariant: before any question the server is brought to the texts meant for it, so a question that was
abandoned, or asked about earlier texts, leaves nothing behind.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from lsprotocol import types

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.files.scanner import FileEvent
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.convert import to_report
from passive_lsp.lsp.handlers import Handlers
from passive_lsp.lsp.proofs import PROOFS
from passive_lsp.lsp.proofs.base import EmitItems
from passive_lsp.lsp.session import Session
from passive_lsp.source import NoAnswer, ServerTimeout, ServerUnhealthy

Take = Callable[[str, FileDiagnostics], None]

NOT_WORKING = "is not working"
_ON_DISK: Mapping[str, str] = MappingProxyType({})
_ONLY_WHEN_ASKED = ("pull", "tsc", "recheck", "flycheck")  # under these proofs, an unasked push is no result
_PATIENCE = 20  # how many deadlines a server gets while it shows progress, or sweeps


class LspClient:
    def __init__(
        self,
        resolved: ResolvedServer,
        read: Callable[[str], str | None],
        on_publish: Callable[[str], None],
        on_refresh: Callable[[], None],
    ) -> None:
        self._server = resolved.server
        self._read = read
        self.session = Session(resolved, Handlers(resolved, on_publish, on_refresh))
        self.proof = PROOFS[resolved.server.proof](self.session)
        self._events: dict[str, FileEvent] = {}
        self._instead: Mapping[str, str] = _ON_DISK
        self._reports: dict[str, tuple[list[Any], FileDiagnostics]] = {}

    def notice(self, events: Mapping[str, FileEvent]) -> None:
        """The server is told with the next question, or by `synchronise`."""
        for path, event in events.items():
            was_created = self._events.get(path) is FileEvent.CREATED and event is FileEvent.CHANGED
            self._events[path] = FileEvent.CREATED if was_created else event

    async def check(
        self, paths: Sequence[str], take: Take, *, instead: Mapping[str, str] = _ON_DISK, closed: bool = False
    ) -> None:
        """Check *paths*, as if the files in *instead* had those texts. With *closed*, without opening them."""
        present = self.synchronise([] if closed else paths, instead)
        for path in () if closed else set(paths).difference(present):
            take(path, FileDiagnostics())
        if asked := paths if closed else present:
            await self._prove(self.proof.prove, asked, take, patient=False)

    async def sweep(self, paths: Sequence[str], take: Take, *, instead: Mapping[str, str] = _ON_DISK) -> None:
        """Check the project, which consists of *paths*. A file that is not taken is clean."""
        if self._server.sweep == "pushed":
            self.synchronise([], instead)
            await self.check(list(self.session.documents.open)[-1:] or paths[:1], take, instead=instead)
        else:
            self.synchronise([], instead)
            await self._prove(self.proof.sweep, paths, take, patient=self._server.sweep == "workspace")

    async def ask(self, method: str, params: object) -> Any:
        """Any request, about the texts last shown. A search of the whole project may take as long as a sweep."""
        replies, handlers = [], self.session.handlers

        async def request(*_: object) -> None:
            asked_under = None
            while handlers.status is not asked_under:  # a server that reloads its workspace answers with nothing
                await self.session.until(lambda: handlers.status.get("quiescent", True))
                asked_under = handlers.status
                replies.append(await self.session.ask(method, params))

        await self._prove(request, (), lambda path, report: None, patient=True)
        return replies[-1]

    def items_of(self, path: str) -> list[Any]:
        """The last proved diagnostics, as the server sent them."""
        return self._reports[path][0] if path in self._reports else []

    def published(self, path: str) -> FileDiagnostics | None:
        """What the server pushed unasked, if it is about the text now on disk."""
        documents, publish = self.session.documents, self.session.handlers.published.get(path)
        if publish is None or path in self._events or self._instead or self.session.handlers.health_error:
            return None
        if document := documents.open.get(path):
            is_current = publish.time > document.sent and publish.version in (None, document.version)
        else:  # most servers push an empty list when a file is closed, which fixes nothing
            is_current = bool(publish.items) or path not in documents.were_closed
        if not is_current or (self._server.language_of(path) and self._server.proof in _ONLY_WHEN_ASKED):
            return None
        pulled = [] if self.proof.relies_on_publishes else self._reports.get(path, ([], None))[0]
        return (
            self._convert(path, [*pulled, *publish.items])
            if self._server.language_of(path)
            else self._convert(path, publish.items)
        )

    def synchronise(self, paths: Sequence[str] = (), instead: Mapping[str, str] = _ON_DISK) -> list[str]:
        """Send what has changed, and open *paths*. Returns those of them that exist."""
        documents = self.session.documents
        events, self._events = self._events, {}
        outdated = {*events, *self._instead, *instead}
        self._instead = instead
        self._send_events(events)
        wanted = [*instead, *paths]
        documents.make_room(set(wanted))
        for path in outdated:
            self._reports.pop(path, None)
        for path in dict.fromkeys([*outdated.intersection(documents.open), *wanted]):
            text = instead[path] if path in instead else self._read(path)
            if path in outdated and self._server.rewind == "project":  # the others read their imports from disk
                documents.shifted = time.monotonic()
            if text is None:
                documents.close(path)
            elif documents.show(path, text) and path not in instead:
                self._save(path)
        return [path for path in paths if path in documents.open]

    def _send_events(self, events: Mapping[str, FileEvent]) -> None:
        session = self.session
        watchers = [watcher for group in session.handlers.watchers.values() for watcher in group]
        own = {path: event for path, event in events.items() if self._server.depends_on(path)}
        if own:
            session.documents.shifted = time.monotonic()
            self.proof.notice_disk(files_came_or_went=set(own.values()) != {FileEvent.CHANGED})
        changes = [
            types.FileEvent(session.documents.uri(path), types.FileChangeType(event))
            for path, event in events.items()
            # Its own files go to a known server even before it has got round to registering for them.
            # Not to one that pushes only changes: it may reload, and forget what it had pushed.
            if (path in own and self._server.proof not in ("auto", "changes"))
            or any(watcher.wants(session.resolved.workspace / path, event) for watcher in watchers)
        ]
        if changes:
            params = types.DidChangeWatchedFilesParams(changes)
            session.connection.notify(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, params)

    def _save(self, path: str) -> None:
        """Some servers check only on a save. Named proofs know better when to send one."""
        sync = self.session.capabilities.get("textDocumentSync")
        wish = sync.get("save") if isinstance(sync, dict) else bool(sync)  # the short form includes saves
        if self._server.proof == "auto" and wish not in (None, False):
            self.session.documents.save(path, with_text=isinstance(wish, dict) and bool(wish.get("includeText")))

    async def _prove(
        self,
        ask: Callable[[Sequence[str], EmitItems], Awaitable[None]],
        paths: Sequence[str],
        take: Take,
        *,
        patient: bool,
    ) -> None:
        connection, handlers, loop = self.session.connection, self.session.handlers, asyncio.get_running_loop()
        limit = self._server.request_timeout
        last_answer = loop.time()
        timer: asyncio.TimerHandle

        def answer(path: str, items: list[Any]) -> None:
            nonlocal last_answer
            last_answer = loop.time()
            if not handlers.health_error:
                take(path, self._report(path, items))

        def look_at_clock() -> None:
            nonlocal timer
            silence = loop.time() - last_answer
            if silence >= (limit * _PATIENCE if patient or handlers.in_progress else limit):
                deadline.reschedule(0)
            else:
                timer = loop.call_later(limit - silence if silence < limit else limit, look_at_clock)

        timer = loop.call_later(limit, look_at_clock)
        connection.start_reply_timer()
        try:
            async with asyncio.timeout(None) as deadline:
                await ask(paths, answer)
        except TimeoutError:
            cause, connection.refused = connection.refused, ""
            raise ServerTimeout(f"gave no answer within {limit:g} s" + (cause and f": {cause}")) from None
        except ResponseError as error:
            raise NoAnswer(f"answered with an error: {error}") from error
        finally:
            timer.cancel()
        if handlers.health_error:
            raise ServerUnhealthy(f"{NOT_WORKING}: {handlers.health_error}")

    def _report(self, path: str, items: list[Any]) -> FileDiagnostics:
        if not items:
            self._reports.pop(path, None)
            return FileDiagnostics()
        if path not in self._reports or self._reports[path][0] != items:
            self._reports[path] = items, self._convert(path, items)
        return self._reports[path][1]

    def _convert(self, path: str, items: list[Any]) -> FileDiagnostics:
        document = self.session.documents.open.get(path)
        text = document.text if document else self._read(path)
        if text is None:  # a server may hold on to the problems of a deleted file
            return FileDiagnostics()
        return to_report(items, path, text, self.session.encoding, self._server.name)
