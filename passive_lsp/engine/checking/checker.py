"""The background task of one server instance. Changes fill its agenda, it works that off, and a turn only waits."""

import asyncio
from collections import ChainMap
from functools import partial
from itertools import islice

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.core.edits import Change
from passive_lsp.core.render import Unchecked
from passive_lsp.engine.checking.baseline_collector import BaselineCollector
from passive_lsp.engine.checking.jobs import Step, Steps
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.queue import MAX_CHANGED_FILES, WorkQueue
from passive_lsp.engine.checking.requests import RequestQueue
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.packages import PackageFolders
from passive_lsp.files.scanner import FileEvent, ScanResult
from passive_lsp.log import log
from passive_lsp.lsp.client import LspClient
from passive_lsp.source import ServerGone


class Checker:
    def __init__(self, resolved: ResolvedServer, site: EngineContext) -> None:
        self.key = resolved.key
        self._site = site
        self._wake = asyncio.Event()
        self.supervisor = Supervisor(resolved, site, self._make_client, self._wake.set, self._retry)
        self.territory = ServerScope(resolved, site.router, site.tree)
        self.packages = PackageFolders(resolved.packages)
        self.agenda = WorkQueue()
        self.errands = RequestQueue(self.nudge)
        self.is_idle = True
        self.results = ResultPublisher(self.key, site, lambda: self.territory)
        self._step: asyncio.Task[None] | None = None
        self._task = asyncio.create_task(self._work(), name=f"passive-lsp {self.key}")

    @property
    def resolved(self) -> ResolvedServer:
        return self.supervisor.resolved

    def notice(self, scan: ScanResult) -> None:
        """Take in a scan. The conversations have recorded it already."""
        if self.supervisor.client:
            self.supervisor.client.notice(scan.folders | scan.events)
        if set(scan.events.values()) - {FileEvent.CHANGED}:  # an import may name an own module now
            self.results.read_anew()
        if any(map(self.territory.changes_config, scan.changes.values())):
            self.restart(self.resolved)
        if sources := list(filter(self.territory.is_source, scan.changes)):
            if self.supervisor.deserves_another_chance:
                self.restart(self.resolved)
            self._expire(sources)
        for path in sources:
            self.territory.note_change(path)
            self.agenda.failed.pop(path, None)
            self.agenda.retried.discard(path)
            if path in scan.unreadable:
                self._site.registry.withdraw(self.key, path)
        self._plan([change for path, change in scan.changes.items() if path not in scan.unreadable])

    def recheck(self, changes: list[Change]) -> None:
        """Make sure of changes that came before this checker, or before their conversation came back."""
        self._follow()
        self._plan(changes)

    def _plan(self, changes: list[Change]) -> None:
        own = ChainMap(*(memory.edits.changes for memory in self._site.memories))
        self.agenda.add(changes, self.territory, swept=self.results.is_swept, own=own)
        self.nudge()

    def _follow(self) -> None:
        self.agenda.near |= dict.fromkeys(sorted(self.results.followed()))

    def survey(self, resolved: ResolvedServer) -> None:
        """The router has changed its mind, so the files of this server may be others."""
        self.territory = self.territory.successor(resolved)
        self.results.read_anew()

    def restart(self, resolved: ResolvedServer) -> None:
        """Servers take seconds to apply new configuration or packages, and give no sign; a new one is sure."""
        if resolved.packages != self.resolved.packages:
            self.packages = PackageFolders(resolved.packages)
        self.supervisor.restart(resolved)
        self._expire(None)
        edited = (p for m in self._site.memories for p in m.edits.changes if self.territory.owns(p))
        self.agenda.edited |= dict.fromkeys(islice(edited, MAX_CHANGED_FILES))
        self.agenda.unfinished.update(self.agenda.edited, self.agenda.near)
        self.nudge()

    def warm_up(self) -> None:
        self.agenda.warm_up(self.territory, swept=self.results.is_swept)
        self.nudge()

    def widen(self, edited: list[str]) -> None:
        """At a stop, a server sweeps if it can, and else checks whatever may import the edited files."""
        if sources := list(filter(self.territory.is_source, edited)):
            self.agenda.sweep |= self.results.lacks_sweep
            if self.resolved.server.sweep == "none" and self.resolved.server.reach == "project":
                self.agenda.imported.update(sources)
            self.nudge()

    def welcome(self, memory: ConversationState) -> None:
        """A conversation begins, just after a scan, so all that is fresh is its baseline."""
        if learner := BaselineCollector.of(self.territory, memory):
            learner.learn_from_present(swept=self.results.is_swept)

    def has_quick_sweep(self, limit: float) -> bool:
        """Whether a sweep, or the rewind after it, is under way that should end within *limit*."""
        return (
            self.resolved.server.sweep != "none" and self.results.generation > 0 and self.results.sweep_seconds <= limit
        )

    def status_of(self, path: str) -> Unchecked | None:
        name = self.resolved.server.name
        if self.supervisor.failure and self.territory.owns(path):
            return Unchecked(path, self.supervisor.failure, pending=False)
        if path in self.agenda.failed:
            return Unchecked(path, self.agenda.failed[path], pending=False)
        if path not in self.agenda.unfinished:
            return None
        if self.supervisor in self._site.pool.waiting:
            doing = "is waiting, since max_servers others are at work"
        elif not self.supervisor.is_ready:
            doing = "is starting"
        elif path not in self.agenda.edited and self.agenda.has_near_work:
            doing = "is checking the files that depend on it"
        else:
            doing = "has not finished"
        return Unchecked(path, f"{name} {doing}", pending=True)

    async def close(self) -> None:
        self.errands.close()
        tasks = [task for task in (self._task, self._step) if task]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await self.supervisor.stop()

    def _expire(self, paths: list[str] | None) -> None:
        """Withhold what a change to *paths*, or to anything, may have made wrong, and plan to ask again."""
        agenda, server = self.agenda, self.resolved.server
        if paths is not None and server.reach == "file":
            self.results.expire(paths)
        else:
            self.results.expire(None)
            self._follow()
        agenda.sweep |= paths is None and server.sweep != "none"
        agenda.pushed.clear()
        agenda.far.clear()
        client = self.supervisor.client
        if self._step and client and client.session.is_ready and (paths is None or client.proof.can_be_interrupted):
            self._step.cancel()

    def nudge(self) -> None:
        self.is_idle = False
        self._wake.set()

    async def _work(self) -> None:
        while True:
            self._wake.clear()
            if self.supervisor.failure:
                self.agenda = WorkQueue()
                self.errands.refuse(self.supervisor.failure.removeprefix(f"{self.resolved.server.name} "))
            try:
                step = Steps(
                    self._site, self.supervisor, self.territory, self.agenda, self.results, self.errands
                ).next()
                self.is_idle = step is None
                self.supervisor.note_idle(self.is_idle)
                self._site.progress.set()
                await (self._take(step) if step else self._wake.wait())
            except ServerGone as error:
                await self.supervisor.note_crash(str(error))
            except Exception as error:  # a bug of ours, or a fault of a kind never seen, must not reach the agent
                log().exception("checker.failed", server=self.key)
                await self.supervisor.note_crash(f"could not be used: {error!r}")

    async def _take(self, step: Step) -> None:
        """A step runs as a task of its own, so that an edit can cancel it."""
        self._step = task = asyncio.create_task(step())
        await asyncio.wait([task])
        self._step = None
        if not task.cancelled():
            task.result()

    def _retry(self) -> None:
        self.agenda.retry(self.territory)
        self.nudge()

    def _make_client(self, resolved: ResolvedServer) -> LspClient:
        client = LspClient(resolved, self._site.tree.text, self._on_publish, self._on_refresh)
        client.session.connection.tap = partial(self._site.journal.note_message, self.key)
        return client

    def _on_publish(self, path: str) -> None:
        self.agenda.pushed[path] = None
        self._wake.set()

    def _on_refresh(self) -> None:
        """Known servers ask for this after every change; of an unknown one it may be the only sign."""
        if self.resolved.server.proof == "auto" and self.is_idle:
            self._expire(None)
            self.agenda.near |= dict.fromkeys(p for m in self._site.memories for p in m.edits.changes)
            self.nudge()
