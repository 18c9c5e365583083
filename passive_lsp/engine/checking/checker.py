"""The background task of one server instance. Changes fill its agenda, it works that off, and a turn only waits."""

import asyncio
from collections import ChainMap
from functools import partial
from itertools import islice

from passive_lsp.catalog.locate import Launch
from passive_lsp.core.edits import Change
from passive_lsp.core.render import Unchecked
from passive_lsp.engine.checking.baseline_collector import Learner
from passive_lsp.engine.checking.jobs import Step, Steps
from passive_lsp.engine.checking.publisher import Results
from passive_lsp.engine.checking.queue import MAX_CHANGED_FILES, Agenda
from passive_lsp.engine.checking.requests import Errands
from passive_lsp.engine.checking.scope import Territory
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.context import Site
from passive_lsp.engine.state import Memory
from passive_lsp.files.packages import PackageFolders
from passive_lsp.files.scanner import Event, Scan
from passive_lsp.log import log
from passive_lsp.lsp.client import Client
from passive_lsp.lsp.connection import ServerGone


class Checker:
    def __init__(self, launch: Launch, site: Site) -> None:
        self.key = launch.key
        self._site = site
        self._wake = asyncio.Event()
        self.supervisor = Supervisor(launch, site, self._make_client, self._wake.set, self._retry)
        self.territory = Territory(launch, site.router, site.tree)
        self.packages = PackageFolders(launch.packages)
        self.agenda = Agenda()
        self.errands = Errands(self.nudge)
        self.is_idle = True
        self.results = Results(self.key, site, lambda: self.territory)
        self._step: asyncio.Task[None] | None = None
        self._task = asyncio.create_task(self._work(), name=f"passive-lsp {self.key}")

    @property
    def launch(self) -> Launch:
        return self.supervisor.launch

    def notice(self, scan: Scan) -> None:
        """Take in a scan. The conversations have recorded it already."""
        if self.supervisor.client:
            self.supervisor.client.notice(scan.folders | scan.events)
        if set(scan.events.values()) - {Event.CHANGED}:  # an import may name an own module now
            self.results.read_anew()
        if any(map(self.territory.changes_config, scan.changes.values())):
            self.restart(self.launch)
        if sources := list(filter(self.territory.is_source, scan.changes)):
            if self.supervisor.deserves_another_chance:
                self.restart(self.launch)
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

    def survey(self, launch: Launch) -> None:
        """The router has changed its mind, so the files of this server may be others."""
        self.territory = self.territory.successor(launch)
        self.results.read_anew()

    def restart(self, launch: Launch) -> None:
        """Servers take seconds to apply new configuration or packages, and give no sign; a new one is sure."""
        if launch.packages != self.launch.packages:
            self.packages = PackageFolders(launch.packages)
        self.supervisor.restart(launch)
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
            if self.launch.server.sweep == "none" and self.launch.server.reach == "project":
                self.agenda.imported.update(sources)
            self.nudge()

    def welcome(self, memory: Memory) -> None:
        """A conversation begins, just after a scan, so all that is fresh is its baseline."""
        if learner := Learner.of(self.territory, memory):
            learner.learn_from_present(swept=self.results.is_swept)

    def has_quick_sweep(self, limit: float) -> bool:
        """Whether a sweep, or the rewind after it, is under way that should end within *limit*."""
        return (
            self.launch.server.sweep != "none" and self.results.generation > 0 and self.results.sweep_seconds <= limit
        )

    def status_of(self, path: str) -> Unchecked | None:
        name = self.launch.server.name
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
        agenda, server = self.agenda, self.launch.server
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
                self.agenda = Agenda()
                self.errands.refuse(self.supervisor.failure.removeprefix(f"{self.launch.server.name} "))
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

    def _make_client(self, launch: Launch) -> Client:
        client = Client(launch, self._site.tree.text, self._on_publish, self._on_refresh)
        client.session.connection.tap = partial(self._site.journal.note_message, self.key)
        return client

    def _on_publish(self, path: str) -> None:
        self.agenda.pushed[path] = None
        self._wake.set()

    def _on_refresh(self) -> None:
        """Known servers ask for this after every change; of an unknown one it may be the only sign."""
        if self.launch.server.proof == "auto" and self.is_idle:
            self._expire(None)
            self.agenda.near |= dict.fromkeys(p for m in self._site.memories for p in m.edits.changes)
            self.nudge()
