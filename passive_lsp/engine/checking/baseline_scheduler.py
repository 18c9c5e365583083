"""Decides when one server is used to learn baselines, for all conversations at once.

Invariant: no problem is learnt as old until a scan has shown that no edit came while the server was answering.
"""

import asyncio
from collections.abc import Iterator, Sequence

from attrs import frozen

from passive_lsp.core.diagnostic import CLEAN, FileDiagnostics
from passive_lsp.core.partial_baseline import without_echoes
from passive_lsp.engine.checking.baseline_collector import BaselineCollector
from passive_lsp.engine.checking.baseline_query import BaselineQuery
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log


@frozen
class BaselinePlan:
    """What the open conversations need of one server now."""

    from_present: bool = False
    """Some conversation has changed nothing that the server reads, so the current results are its baseline."""
    queries: Sequence[tuple[BaselineCollector, BaselineQuery]] = ()
    satisfied: Sequence[BaselineCollector] = ()
    """These conversations can judge all of the server's current results."""

    @property
    def has_work(self) -> bool:
        return self.from_present or bool(self.queries)


@frozen
class BaselineScheduler:
    """Plans and runs one server's baseline work. It has no state: each `Baseline` owns what is learnt."""

    _context: EngineContext
    _scope: ServerScope
    _supervisor: Supervisor
    _publisher: ResultPublisher
    _wake: asyncio.Event

    async def close(self) -> None:
        pass

    def plan(self) -> BaselinePlan:
        """Planning changes nothing."""
        collectors, is_swept = list(self._collectors()), self._publisher.is_swept
        if any(collector.can_learn_from_present(is_swept=is_swept) for collector in collectors):
            return BaselinePlan(from_present=True)
        planned = [(collector, collector.queries()) for collector in collectors]
        return BaselinePlan(
            queries=[(collector, query) for collector, queries in planned for query in queries],
            satisfied=[collector for collector, queries in planned if not queries],
        )

    def note_clean_files(self, plan: BaselinePlan) -> None:
        for collector in plan.satisfied:
            collector.learn_clean_files(is_swept=self._publisher.is_swept)

    def learn_from_present(self, state: ConversationState) -> None:
        if collector := BaselineCollector.of(self._scope, state):
            collector.learn_from_present(is_swept=self._publisher.is_swept)

    async def carry_out(self, plan: BaselinePlan) -> None:
        generation, is_swept = self._publisher.generation, self._publisher.is_swept
        # Conversations that began together have equal queries, and share the answer.
        answers: dict[BaselineQuery, dict[str, FileDiagnostics]] = {}
        for _, query in plan.queries:
            if query.old_texts and query not in answers and generation == self._publisher.generation:
                answers[query] = await self._ask(query)
        await self._context.next_scan()
        if generation != self._publisher.generation:
            return
        for collector, query in plan.queries:
            if collector.is_outdated:
                continue
            collector.learn(query, answers.get(query, {}))
            key = self._scope.resolved.key
            log().debug("baseline.learnt", server=key, files=len(query.paths), rewound=len(query.old_texts))
        for collector in self._collectors():
            if plan.from_present and collector.can_learn_from_present(is_swept=is_swept):
                collector.learn_from_present(is_swept=is_swept)

    async def _ask(self, query: BaselineQuery) -> dict[str, FileDiagnostics]:
        source = await self._supervisor.running_source()
        past = {path: self._publisher.classify(old) for path, old in (await query.run(source, self._scope)).items()}
        if source.may_ignore_overlay:
            for path in past.keys() & query.old_texts.keys():
                past[path] = without_echoes(past[path], self._publisher.fresh(path) or CLEAN)
        return past

    def _collectors(self) -> Iterator[BaselineCollector]:
        return filter(None, (BaselineCollector.of(self._scope, state) for state in self._context.conversations))
