"""Scans the disk, and hands each change to the conversations and then to the checkers.

Invariant: no scan is lost. One that could not be handed to the checkers is handed to them again with the next, and
until that succeeds `is_up_to_date` is false.
"""

import asyncio
import time
from collections.abc import Callable, Collection, Coroutine, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from attrs import evolve

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.core.authors.saves import Save
from passive_lsp.core.editor.state import EditorState
from passive_lsp.core.edits import Change, Edits
from passive_lsp.engine.authors import Authors
from passive_lsp.engine.checking.server_state import ServerStatus
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.dispatcher import Dispatcher, Lookup
from passive_lsp.engine.echo_filter import EchoFilter
from passive_lsp.engine.editors import Editors, OpenFilesRead
from passive_lsp.engine.limiter import ServerLimiter
from passive_lsp.engine.sources import RedactedSource, make_source, read_editor_report
from passive_lsp.engine.state import ConversationState
from passive_lsp.engine.text_readers import RoutedReaders
from passive_lsp.files.scan_result import ScanResult
from passive_lsp.files.scanner import Scanner
from passive_lsp.files.snapshot import Snapshot
from passive_lsp.journal.journal import Journal
from passive_lsp.log import log, log_internal_error, logging_internal_errors
from passive_lsp.migrations.journal import redact_earlier_turns
from passive_lsp.source import SourceFactory
from passive_lsp.tasks import spawn


class Engine:
    """Owns one workspace's scanner and its list of open conversations. Use it on one event loop only."""

    def __init__(self, catalog: Catalog, router: Router, scanner: Scanner, sources: SourceFactory) -> None:
        self.catalog = catalog
        self._conversations: list[ConversationState] = []
        self.context = EngineContext(
            settings=catalog.settings,
            router=router,
            scanner=scanner,
            limiter=ServerLimiter(catalog.settings.max_servers),
            journal=Journal(catalog.root, scanner.secrets, is_on=catalog.settings.journal),
            make_source=lambda inputs: RedactedSource(sources(inputs), scanner.secrets),
            conversations=self._conversations,
        )
        self.dispatcher = Dispatcher(self.context)
        self.authors = Authors(scanner.root, self._conversations)
        self.editors = Editors(self.context, read_editor_report)
        self.is_closed = False
        self.is_up_to_date = True
        """False after a scan that failed. No result can be trusted until one succeeds."""
        self.scan_seconds = 0.0
        self.changed_paths: set[str] = set()
        """The existing files that have changed since the engine was opened."""
        self._undispatched = ScanResult()
        self._echoes = EchoFilter(scanner.root)
        self._recordings: list[Edits] = []
        self._scanning = asyncio.Lock()
        self._scans: set[asyncio.Task[None]] = set()
        self._scan_behind: asyncio.Task[None] | None = None
        self._awaiting_scan: list[asyncio.Future[None]] = []
        self._scan_server = spawn(self._serve_scan_requests(), "serving scan requests")

    @classmethod
    async def open(cls, catalog: Catalog, sources: SourceFactory = make_source) -> "Engine":
        for skipped in catalog.skipped:
            log().warning("plugin.skipped", reason=skipped)
        router, settings = await asyncio.to_thread(Router, catalog), catalog.settings
        read_project = partial(
            Scanner,
            catalog.root,
            catalog.languages.places,
            router.wants_text,
            settings.exclude,
            watch=settings.inotify,
            readers=RoutedReaders(catalog, router),
            wants_listed_text=router.wants_listed_text,
        )
        scanner = await asyncio.to_thread(read_project)
        await asyncio.to_thread(redact_earlier_turns, catalog.root, scanner.secrets)
        return cls(catalog, router, scanner, sources)

    @property
    def is_watching(self) -> bool:
        return self.context.scanner.is_watching

    def server_statuses(self) -> list[ServerStatus]:
        return [checker.status() for checker in self.dispatcher.checkers]

    async def scan(self, *, programs: Lookup = "in use", thorough: bool = False) -> None:
        """The scan goes on even if the caller is cancelled."""
        await asyncio.shield(self._start(self._scan(programs=programs, thorough=thorough)))

    def scan_soon(self) -> None:
        self._start(self._scan(programs="in use", thorough=False))

    def scan_behind_turn(self) -> None:
        """Many turns may end before one scan does. A scan that is waiting to begin then serves them all."""
        if self._scan_behind is None:
            self._scan_behind = self._start(self._scan(programs="in use", thorough=False))

    async def push_editor_state(self, key: str, name: str, state: EditorState) -> None:
        """Every turn that begins after this has started will take the snapshot into account."""
        if not self.is_closed and self.editors.push(key, name, state):
            await self.scan(programs="none")

    def inherit_editors(self, earlier: "Engine") -> None:
        """Take over the editors and the saves of an engine that has been closed."""
        self.editors.connected.update(earlier.editors.connected)
        self.authors.saves = earlier.authors.saves

    def join(self, state: ConversationState, *, warm: bool = True) -> None:
        """Open a conversation. Call this straight after a scan, so that its baseline is the disk as it is now."""
        if not self.is_closed:
            self._conversations.append(state)
            state.attribution.begin_after(self.authors.log.latest)
            self.dispatcher.begin_conversation(state, warm=warm)
            if any(folder.must_choose for folder in self.context.scanner.packages):
                self.scan_soon()  # Editable packages must be seen before the agent changes them.

    async def rejoin(
        self,
        state: ConversationState,
        seen: Snapshot,
        environments: Mapping[str, str],
        *,
        warm: bool = True,
        heed_saves: bool = True,
    ) -> None:
        """Open a conversation that last saw the project as *seen*, with these packages for each server."""
        scanner = self.context.scanner
        # Its other edits are changes to inputs, of which no snapshot holds a text.
        own = [path for path in state.edits.changes if seen.get(path) is not None]
        scanner.secrets.mark_edited(own)
        if ignored := [path for path in own if path not in scanner.paths and scanner.secrets.is_ignored(path)]:
            async with self._scanning:
                scanner.pin(ignored)
            await self.scan()  # A checker would take a file that is not scanned yet for a deleted one.
        async with self._scanning:
            if self.is_closed:
                return
            missed = await asyncio.to_thread(self.context.scanner.changes_since, seen)
            missed = self.dispatcher.without_server_output(missed)
            self._conversations.append(state)
            self._catch_up(state, missed, heed_saves=heed_saves)
            scanner.pin([*own, *(state.edits.changes.keys() & missed.changes.keys() - missed.unlisted)])
            self.dispatcher.resume_conversation(state, missed, environments, warm=warm)

    def leave(self, state: ConversationState) -> None:
        with suppress(ValueError):
            self._conversations.remove(state)
        self.context.progress.set()

    @contextmanager
    def recording_changes(self) -> Iterator[Edits]:
        """Collects what the scans find while the block runs."""
        self._recordings.append(changes := Edits())
        try:
            yield changes
        finally:
            self._recordings = [other for other in self._recordings if other is not changes]

    async def until(self, condition: Callable[[], bool], deadline: float) -> None:
        """Wait for a condition on the checkers, at most until *deadline* by the loop's clock."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                while not condition():
                    self.context.progress.clear()
                    await self.context.progress.wait()

    async def close(self) -> None:
        self.is_closed = True
        self._conversations.clear()
        async with self._scanning:
            self._conversations.clear()  # A conversation may have been rejoining.
        await self.dispatcher.close()
        await self.context.present_copy.close()
        self._scan_server.cancel()
        await asyncio.wait([self._scan_server, *self._scans])
        self.context.scanner.close()
        self.context.progress.set()

    async def _scan(self, *, programs: Lookup, thorough: bool) -> None:
        async with self._scanning:
            if self._scan_behind is asyncio.current_task():
                self._scan_behind = None
            if self.is_closed:
                return
            waiting, is_complete = list(self._awaiting_scan), False
            with logging_internal_errors("a scan"), self.authors.taking_claims() as taken:
                claims = {path for unapplied in taken.values() for path in unapplied.edits_per_file}
                scan, open_files = await self._read_disk(claims, thorough=thorough)
                scan = self._echoes.filter(self.dispatcher.without_server_output(scan), self.dispatcher.checkers)
                self._undispatched = self._undispatched.then(scan)
                self._record(scan, *self.editors.accept(open_files, scan))
                self.authors.settle(taken, has_news=bool(scan.events))
                self.dispatcher.refresh_routes(self._undispatched, programs, for_stop=thorough)
                self.dispatcher.dispatch(self._undispatched)
                self._undispatched, is_complete = ScanResult(), True
                self._publish_editor_findings()
            self.is_up_to_date = is_complete
            if is_complete:  # Otherwise the checkers go on waiting, for the scan of a later turn.
                del self._awaiting_scan[: len(waiting)]
                for request in waiting:
                    if not request.done():
                        request.set_result(None)

    async def _read_disk(self, claimed: Collection[str], *, thorough: bool) -> tuple[ScanResult, OpenFilesRead]:
        scanner, loop = self.context.scanner, asyncio.get_running_loop()
        read = partial(scanner.read_disk, claimed, set(self.dispatcher.config_paths), thorough=thorough)
        began = loop.time()
        # A scan that finds nothing takes less time than waking a thread.
        pending = read() if scanner.is_quiet and not thorough else await asyncio.to_thread(read)
        if not thorough:
            self.scan_seconds = loop.time() - began
        open_files = await self.editors.read(pending)
        return scanner.accept(pending), open_files

    def _record(self, scan: ScanResult, in_editor: Mapping[str, Change], saves: Collection[Save]) -> None:
        """*in_editor* are the changes to open files that no checker reads."""
        for change in (change for path, change in scan.changes.items() if path not in scan.unlisted):
            (self.changed_paths.discard if change.after is None else self.changed_paths.add)(change.path)
            for recording in self._recordings:
                recording.record(change)
        if in_editor:
            scan = evolve(scan, changes={**in_editor, **scan.changes})
        steps = self.authors.log.add(scan.changes.values(), time.time_ns(), scan.unlisted)
        is_checked = not any(checker.has_unfinished_changes for checker in self.dispatcher.checkers)
        for state in self._conversations:
            attribution = state.attribution
            if self.is_up_to_date and (scan.events or (is_checked and attribution.checked != attribution.seen)):
                with logging_internal_errors("judging results"):
                    state.tracker.catch_up()  # This is the last moment at which the results are fresh.
                    if is_checked and not state.tracker.has_unjudged_findings:
                        attribution.mark_checked()
            try:
                self.dispatcher.record(state, scan, steps)
            except Exception as error:
                log_internal_error("recording a scan", error)
                state.record_as_unknown(scan)
            state.forget_unsaved([save.path for save in saves])
        self.authors.claim_saves(steps, saves)

    def _publish_editor_findings(self) -> None:
        """They are judged at once, since what an editor says before an edit is that edit's baseline."""
        for state in self._conversations if self.editors.publish() else ():
            state.tracker.catch_up()

    def _catch_up(self, state: ConversationState, missed: ScanResult, *, heed_saves: bool) -> None:
        """Other conversations may have claimed some of the changes while this one was stored."""
        change_log, attribution = self.authors.log, state.attribution
        attribution.link_to(change_log)
        # A file that is as it was may have been changed by one author, and changed back by another.
        logged = {step.change.path for step in change_log.steps if step.number > attribution.seen and not step.is_input}
        texts = {path: self.context.scanner.text(path) for path in logged - missed.changes.keys()}
        missed = evolve(
            missed, changes={path: Change(path, text, text) for path, text in texts.items()} | dict(missed.changes)
        )
        steps = change_log.split(missed.changes.values(), attribution.seen, time.time_ns(), missed.unlisted)
        self.dispatcher.record(state, missed, steps)
        if heed_saves:
            self.authors.claim_saves(steps)
        state.review(list(attribution.views))

    async def _serve_scan_requests(self) -> None:
        requests = self.context.scan_requests
        while True:
            self._awaiting_scan.append(await requests.get())
            self._awaiting_scan += [requests.get_nowait() for _ in range(requests.qsize())]
            await self.scan(programs="none")

    def _start(self, scan: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = spawn(scan, "a scan")
        self._scans.add(task)
        task.add_done_callback(self._scans.discard)
        return task
