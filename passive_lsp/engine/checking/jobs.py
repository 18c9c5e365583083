"""Chooses what a server is asked next, and asks it. An edit may cancel any step."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import partial
from itertools import islice
from typing import Any

from attrs import frozen

from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.engine.checking.baseline_collector import BaselineCollector
from passive_lsp.engine.checking.baseline_query import BaselineQuery
from passive_lsp.engine.checking.baseline_scheduler import BaselineScheduler
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.queue import Queue, WorkQueue
from passive_lsp.engine.checking.requests import Request, RequestQueue
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.context import EngineContext
from passive_lsp.log import log
from passive_lsp.lsp.client import LspClient
from passive_lsp.source import NoAnswer, ServerTimeout

Step = Callable[[], Coroutine[Any, Any, None]]

_BATCH = 64  # files


@frozen
class Steps:
    site: EngineContext
    supervisor: Supervisor
    territory: ServerScope
    agenda: WorkQueue
    results: ResultPublisher
    errands: RequestQueue

    def next(self) -> Step | None:
        agenda, supervisor = self.agenda, self.supervisor
        if agenda.edited:
            return partial(self._check, agenda.edited)
        if supervisor.failure:
            return None
        tutor = BaselineScheduler(
            self.site, partial(BaselineCollector.of, self.territory), self._rewind, lambda: self.results.generation
        )
        if lesson := tutor.next_lesson(swept=self.results.is_swept):
            return lesson
        if errand := self.errands.first():
            return partial(self._run_errand, errand)
        if agenda.sweep and self.territory.server.sweep == "workspace" and len(agenda.near) > _BATCH:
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
        if supervisor.client and supervisor.is_ready:
            supervisor.client.synchronise()
            if agenda.pushed:  # no step of its own, so that a server that never stops pushing still counts as idle
                self._take_pushes(supervisor.client)
                return self.next()
        return supervisor.stop if supervisor.should_rest else None

    async def _start(self) -> None:
        await self.supervisor.running()
        self.agenda.start = False

    async def _run_errand(self, errand: Request) -> None:
        client = await self.supervisor.running()
        try:
            await errand.run(client)
        except ServerTimeout as error:
            await self._give_up(client, self.results.generation, {}, [], error)

    async def _check(self, queue: Queue) -> None:
        server, generation = self.territory.server, self.results.generation
        if not (batch := self._next_batch(queue)):
            return
        client = await self.supervisor.running()
        if self._is_overtaken(generation):
            return
        answered, began = set[str](), time.monotonic()
        try:
            closed = server.checks_closed_files and queue is not self.agenda.edited
            await client.check(batch, partial(self._take, generation, answered), closed=closed)
        except NoAnswer as error:
            left = [p for p in (batch if answered else queue) if p not in answered and self.territory.owns(p)]
            left = [path for path in left if path in batch or not self.results.is_fresh(path)]
            await self._give_up(client, generation, queue, left, error)
            return
        self._note_proof(generation, "proved", batch, time.monotonic() - began)
        if server.sweep == "pushed" and answered.intersection(client.session.documents.open):
            self._finish_sweep(generation, answered)
        if not self._is_overtaken(generation):
            for path in batch:
                queue.pop(path, None)

    def _next_batch(self, queue: Queue) -> list[str]:
        """Drops from the head of the queue what needs no check."""
        while batch := list(islice(queue, min(_BATCH, self.territory.server.max_open))):
            needless = [path for path in batch if self.results.is_fresh(path) or not self.territory.owns(path)]
            if not needless:
                break
            for path in needless:
                del queue[path]
        return batch

    async def _sweep(self) -> None:
        results, generation, answered = self.results, self.results.generation, set[str]()
        if files := self.territory.files():
            client = await self.supervisor.running()
            if self._is_overtaken(generation):
                return
            began = time.monotonic()
            try:
                await client.sweep(files, partial(self._take, generation, answered))
            except NoAnswer as error:
                if not self._is_overtaken(generation):
                    self.agenda.sweep = self.agenda.sweep_is_near = False
                await self._give_up(client, generation, {}, list(self.agenda.unfinished), error)
                return
            except asyncio.CancelledError:
                results.sweep_seconds = max(results.sweep_seconds, time.monotonic() - began)
                raise
            results.sweep_seconds = time.monotonic() - began
            self._note_proof(generation, "swept", files, results.sweep_seconds)
        self._finish_sweep(generation, answered)

    def _finish_sweep(self, generation: int, answered: set[str]) -> None:
        if not self._is_overtaken(generation):
            self.results.finish_sweep(answered)
            self.agenda.unread.clear()
            self.agenda.near = dict.fromkeys(self.agenda.near.keys() & self.results.followed())
            self.agenda.sweep = self.agenda.sweep_is_near = False

    async def _look_up_names(self) -> None:
        changes, dependents = list(self.agenda.unread), self.territory.dependents
        is_quick = len(changes) == 1 and dependents.words.is_read  # quicker than waking a thread
        spread = dependents.of(changes) if is_quick else await asyncio.to_thread(dependents.of, changes)
        self.agenda.near |= dict.fromkeys(spread.near)
        self.agenda.sweep |= spread.may_go_further and self.results.lacks_sweep
        del self.agenda.unread[: len(changes)]

    async def _look_up_importers(self) -> None:
        paths, self.agenda.imported = self.agenda.imported, set()
        self.agenda.far |= dict.fromkeys(await asyncio.to_thread(self.territory.dependents.words.importers, paths))

    async def _index(self) -> None:
        self.agenda.index = await asyncio.to_thread(self.territory.dependents.words.read_some, _BATCH)

    async def _rewind(self, rewind: BaselineQuery) -> dict[str, FileDiagnostics]:
        past = await rewind.ask(await self.supervisor.running(), self.territory, self.results.read)
        self.agenda.pushed.clear()
        return past

    def _take_pushes(self, client: LspClient) -> None:
        paths, self.agenda.pushed = self.agenda.pushed, {}
        for path in paths:
            if (report := client.published(path)) is not None:
                self._take(self.results.generation, set(), path, report)

    def _take(self, generation: int, answered: set[str], path: str, report: FileDiagnostics) -> None:
        if self.results.take(generation, path, report):
            answered.add(path)
            self.agenda.failed.pop(path, None)
            self.agenda.edited.pop(path, None)

    def _is_overtaken(self, generation: int) -> bool:
        return generation != self.results.generation

    def _note_proof(self, generation: int, outcome: str, paths: list[str], seconds: float) -> None:
        self.supervisor.note_success()
        outcome = "dropped an answer about earlier text" if self._is_overtaken(generation) else outcome
        self.site.journal.note_event(self.territory.resolved.key, outcome, paths, seconds)

    async def _give_up(
        self, client: LspClient, generation: int, queue: Queue, paths: list[str], error: NoAnswer
    ) -> None:
        key = self.territory.resolved.key
        log().warning("check.failed", server=key, files=len(paths), cause=str(error))
        self.site.journal.note_event(key, str(error), paths)
        if not self._is_overtaken(generation):
            self.agenda.give_up(queue, paths, f"{self.territory.server.name} {error}")
        self.supervisor.timeouts += isinstance(error, ServerTimeout)
        # An answer that may yet come would pass for the next one. A launcher may answer pings for a hung child.
        if not client.proof.can_be_interrupted or self.supervisor.timeouts > 1:
            await self.supervisor.stop()
            if isinstance(error, ServerTimeout):
                self.agenda.retry(self.territory)
