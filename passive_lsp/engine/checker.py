"""The background task of one server instance: it works off the agenda, and a turn only waits for it.

Invariant: a result reaches the registry only if no change has come since its question was asked.
"""

import asyncio
import time
from collections import ChainMap
from collections.abc import Callable, Coroutine
from functools import partial
from itertools import islice
from typing import Any

from passive_lsp.catalog.locate import Launch
from passive_lsp.catalog.reading import Reading
from passive_lsp.core.diagnostic import Report
from passive_lsp.core.edits import Change
from passive_lsp.core.registry import Key
from passive_lsp.core.render import Unchecked
from passive_lsp.engine.agenda import MAX_CHANGED_FILES, Agenda, Queue
from passive_lsp.engine.errands import Errand, Errands
from passive_lsp.engine.learning import Learner
from passive_lsp.engine.memory import Memory
from passive_lsp.engine.rewind import Rewind
from passive_lsp.engine.site import Site
from passive_lsp.engine.supervisor import Supervisor
from passive_lsp.engine.territory import Territory
from passive_lsp.engine.tutor import Tutor
from passive_lsp.files.packages import PackageFolders
from passive_lsp.files.tree import Event, Scan
from passive_lsp.log import log
from passive_lsp.lsp.client import Client, NoAnswer, Silence
from passive_lsp.lsp.connection import ServerGone

Step = Callable[[], Coroutine[Any, Any, None]]

_BATCH = 64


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
        self.sweep_seconds = 0.0
        self._generation = 0
        self._swept = False  # whether the registry speaks for the whole project as it is now
        self._last_read: dict[str, tuple[Report, Report]] = {}  # a sweep finds most files as they were
        self._tutor = Tutor(site, self.learner, self._ask_about_the_past, lambda: self._generation)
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
            self._last_read.clear()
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
        self.agenda.add(changes, self.territory, swept=self._swept, own=own)
        self.nudge()

    def _follow(self) -> None:
        self.agenda.near |= dict.fromkeys(sorted(self._followed()))

    def _followed(self) -> set[str]:
        return {path for memory in self._site.memories for path in memory.news.followed(self.key)}

    def survey(self, launch: Launch) -> None:
        """The router has changed its mind, so the files of this server may be others."""
        self.territory = Territory(launch, self._site.router, self._site.tree)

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
        self.agenda.warm_up(self.territory, swept=self._swept)
        self.nudge()

    def widen(self, edited: list[str]) -> None:
        """At a stop, a server sweeps if it can, and else checks whatever may import the edited files."""
        if sources := list(filter(self.territory.is_source, edited)):
            self.agenda.sweep |= self._lacks_sweep
            if self.launch.server.sweep == "none" and self.launch.server.reach == "project":
                self.agenda.imported.update(sources)
            self.nudge()

    @property
    def _lacks_sweep(self) -> bool:
        return self.launch.server.sweep != "none" and not self._swept

    def welcome(self, memory: Memory) -> None:
        """A conversation begins, just after a scan, so all that is fresh is its baseline."""
        if learner := self.learner(memory):
            learner.learn_from_present(swept=self._swept)

    def learner(self, memory: Memory) -> Learner | None:
        return Learner(self.launch, self.territory, memory.news, memory.baseline) if memory.baseline else None

    def has_quick_sweep(self, limit: float) -> bool:
        """Whether a sweep, or the rewind after it, is under way that should end within *limit*."""
        return self.launch.server.sweep != "none" and self._generation > 0 and self.sweep_seconds <= limit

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
        registry, agenda, server = self._site.registry, self.agenda, self.launch.server
        self._generation += 1
        self._swept = False
        if paths is not None and server.reach == "file":
            for path in paths:
                registry.expire(self.key, path)
        else:
            registry.expire(self.key)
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
                step = self._next_step()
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

    def _next_step(self) -> Step | None:
        agenda, client = self.agenda, self.supervisor.client
        if agenda.edited:
            return partial(self._check, agenda.edited)
        if self.supervisor.failure:
            return None
        if lesson := self._tutor.next_lesson(swept=self._swept):
            return lesson
        if errand := self.errands.first():
            return partial(self._run_errand, errand)
        if agenda.sweep and self.launch.server.sweep == "workspace" and len(agenda.near) > _BATCH:
            agenda.sweep_is_near = True  # one request for all is quicker than so many
        if agenda.sweep_is_near:
            return self._sweep
        if agenda.unread:
            return self._look_up_names
        if agenda.near:
            return partial(self._check, agenda.near)
        agenda.unfinished.clear()
        if agenda.sweep:
            return self._sweep
        if agenda.imported:
            return self._look_up_importers
        if agenda.far:
            return partial(self._check, agenda.far)
        if agenda.start:
            return self._start
        if agenda.index:
            return self._index
        if client and self.supervisor.is_ready:
            client.synchronise()
            if agenda.pushed:  # no step of its own, so that a server that never stops pushing still counts as idle
                self._take_pushes(client)
                return self._next_step()
        return self.supervisor.stop if self.supervisor.should_rest else None

    async def _start(self) -> None:
        await self.supervisor.running()
        self.agenda.start = False

    async def _run_errand(self, errand: Errand) -> None:
        client = await self.supervisor.running()
        try:
            await errand.run(client)
        except Silence as error:
            await self._give_up(client, self._generation, {}, [], error)

    async def _check(self, queue: Queue) -> None:
        server, registry, generation = self.launch.server, self._site.registry, self._generation
        is_edited = queue is self.agenda.edited
        for path in [path for path in queue if registry.fresh(Key(self.key, path)) or not self.territory.owns(path)]:
            del queue[path]
        batch = list(islice(queue, min(_BATCH, server.max_open)))
        if not batch:
            return
        client = await self.supervisor.running()
        if generation != self._generation:
            return
        answered, began = set[str](), time.monotonic()
        try:
            closed = server.checks_closed_files and not is_edited
            await client.check(batch, partial(self._publish, generation, answered), closed=closed)
        except NoAnswer as error:
            left = [path for path in (batch if answered else queue) if path not in answered]
            await self._give_up(client, generation, queue, left, error)
            return
        self._note_proof(generation, "proved", batch, time.monotonic() - began)
        if server.sweep == "pushed" and answered.intersection(client.session.documents.open):
            self._finish_sweep(generation, answered)
        if generation == self._generation:
            for path in batch:
                queue.pop(path, None)

    async def _sweep(self) -> None:
        generation, answered = self._generation, set[str]()
        if files := self.territory.files():
            client = await self.supervisor.running()
            if generation != self._generation:
                return
            began = time.monotonic()
            try:
                await client.sweep(files, partial(self._publish, generation, answered))
            except NoAnswer as error:
                if generation == self._generation:
                    self.agenda.sweep = self.agenda.sweep_is_near = False
                await self._give_up(client, generation, {}, list(self.agenda.unfinished), error)
                return
            except asyncio.CancelledError:
                self.sweep_seconds = max(self.sweep_seconds, time.monotonic() - began)
                raise
            self.sweep_seconds = time.monotonic() - began
            self._note_proof(generation, "swept", files, self.sweep_seconds)
        self._finish_sweep(generation, answered)

    def _note_proof(self, generation: int, outcome: str, paths: list[str], seconds: float) -> None:
        self.supervisor.note_success()
        outcome = outcome if generation == self._generation else "dropped an answer about earlier text"
        self._site.journal.note_event(self.key, outcome, paths, seconds)

    def _finish_sweep(self, generation: int, answered: set[str]) -> None:
        if generation != self._generation:
            return
        registry = self._site.registry
        for path in registry.paths_of(self.key):
            if path not in answered and registry.fresh(Key(self.key, path)) is None:
                registry.publish(self.key, path, ())
        self._swept = True
        self.agenda.unread.clear()
        self.agenda.near = dict.fromkeys(self.agenda.near.keys() & self._followed())
        self.agenda.sweep = self.agenda.sweep_is_near = False

    async def _look_up_names(self) -> None:
        changes = list(self.agenda.unread)
        spread = await asyncio.to_thread(self.territory.reach.of, changes)
        self.agenda.near |= dict.fromkeys(spread.near)
        self.agenda.sweep |= spread.may_go_further and self._lacks_sweep
        del self.agenda.unread[: len(changes)]

    async def _index(self) -> None:
        self.agenda.index = await asyncio.to_thread(self.territory.reach.words.read_some, _BATCH)

    async def _look_up_importers(self) -> None:
        paths, self.agenda.imported = self.agenda.imported, set()
        self.agenda.far |= dict.fromkeys(await asyncio.to_thread(self.territory.reach.words.importers, paths))

    def _take_pushes(self, client: Client) -> None:
        paths, self.agenda.pushed = self.agenda.pushed, {}
        for path in paths:
            if (report := client.published(path)) is not None:
                self._publish(self._generation, set(), path, report)

    async def _ask_about_the_past(self, rewind: Rewind) -> dict[str, Report]:
        past = await rewind.ask(await self.supervisor.running(), self.territory, self.read)
        self.agenda.pushed.clear()
        return past

    def _publish(self, generation: int, answered: set[str], path: str, report: Report) -> None:
        if generation != self._generation:
            log().debug("diagnostics.dropped", server=self.key, path=path, reason="about earlier text")
            return
        answered.add(path)
        self.agenda.failed.pop(path, None)
        self.agenda.edited.pop(path, None)
        if self.territory.reports_on(path) or self._site.registry.latest(Key(self.key, path)):
            if (last := self._last_read.get(path)) is None or last[0] is not report:
                muted = ((d, why) for d in report.diagnostics if (why := self._reading.why_muted(d)))
                self._site.journal.note_muted(self.key, muted)
                last = report, self.read(report)
            if report.diagnostics:
                self._last_read[path] = last
            else:
                self._last_read.pop(path, None)
            report = last[1]
            self._site.registry.publish(self.key, path, report.diagnostics, report.text)
            log().debug("diagnostics.published", server=self.key, path=path, count=len(report.diagnostics))

    def read(self, report: Report) -> Report:
        return self._reading.of(report)

    @property
    def _reading(self) -> Reading:
        return Reading(self.launch, self._site.settings, self.territory.is_own_module)

    async def _give_up(self, client: Client, generation: int, queue: Queue, paths: list[str], error: NoAnswer) -> None:
        log().warning("check.failed", server=self.key, files=len(paths), cause=str(error))
        self._site.journal.note_event(self.key, str(error), paths)
        if generation == self._generation:
            self.agenda.give_up(queue, paths, f"{self.launch.server.name} {error}")
        self.supervisor.timeouts += isinstance(error, Silence)
        # An answer that may yet come would pass for the next one. A launcher may answer pings for a hung child.
        if not client.proof.can_be_interrupted or self.supervisor.timeouts > 1:
            await self.supervisor.stop()
            if isinstance(error, Silence):
                self._retry()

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
