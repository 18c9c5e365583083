"""Decides when one server is used to learn baselines, for all conversations at once.

Invariant: no problem is learnt as old until a scan has shown that no edit came while the server was answering.
"""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence

from attrs import frozen

from passive_lsp.core.diagnostic import CLEAN, FileDiagnostics
from passive_lsp.core.partial_baseline import without_echoes
from passive_lsp.engine.checking.baseline_collector import BaselineCollector
from passive_lsp.engine.checking.baseline_query import BaselineQuery
from passive_lsp.engine.checking.earlier_project import EarlierProject
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.shadowing import shadowing_files
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log

_MOST_FAILURES = 16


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


class BaselineScheduler:
    """Plans and runs one server's baseline work. It owns the server's `EarlierProject`, of which one runs at most."""

    def __init__(
        self,
        context: EngineContext,
        scope: ServerScope,
        supervisor: Supervisor,
        publisher: ResultPublisher,
        wake: asyncio.Event,
    ) -> None:
        self._context, self._scope, self._supervisor, self._publisher = context, scope, supervisor, publisher
        self._wake = wake
        self._earlier: EarlierProject | None = None
        # For these, no copy could be checked. Their baselines make do with rewinds until they are renewed.
        self._without_copy: deque[BaselineCollector] = deque(maxlen=_MOST_FAILURES)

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
            if not self._can_have_copy(collector):
                collector.learn_clean_files(is_swept=self._publisher.is_swept)

    def learn_from_present(self, state: ConversationState) -> None:
        if collector := BaselineCollector.of(self._scope, state):
            collector.learn_from_present(is_swept=self._publisher.is_swept)

    async def carry_out(self, plan: BaselinePlan) -> None:
        if plan.from_present:
            await self._confirm_present()
            return
        generation = self._publisher.generation
        # Conversations that began together have equal queries, and share the answer.
        answers: dict[BaselineQuery, dict[str, FileDiagnostics]] = {}
        rewound, for_copy = [], []
        for collector, query in plan.queries:
            shadowing = await self._shadowing_files(collector)
            may_copy = self._may_copy(collector) and not collector.is_exact(query, shadowing)
            # An inexact rewind is still quicker than a copy, and is enough if it finds nothing unknown.
            is_worth_trying = not may_copy or (self._earlier is None and collector.has_baseline(query))
            if query.old_texts and is_worth_trying:
                if query not in answers and generation == self._publisher.generation:
                    answers[query] = await self._ask(query)
                may_copy = may_copy and not collector.explains(query, answers.get(query, {}))
            if may_copy:
                for_copy.append(collector)
            else:
                rewound.append((collector, query, shadowing))
        if not rewound:
            await self._ask_copy(for_copy[0])
            return
        await self._context.next_scan()
        for collector, query, shadowing in rewound:
            if generation == self._publisher.generation and not collector.is_outdated:
                collector.learn(query, answers.get(query, {}), shadowing)
                key = self._scope.resolved.key
                log().debug("baseline.learnt", server=key, files=len(query.paths), rewound=len(query.old_texts))

    async def close(self) -> None:
        if self._earlier:
            await self._earlier.close()

    async def _confirm_present(self) -> None:
        generation, is_swept = self._publisher.generation, self._publisher.is_swept
        await self._context.next_scan()
        for collector in self._collectors():
            if generation == self._publisher.generation and collector.can_learn_from_present(is_swept=is_swept):
                collector.learn_from_present(is_swept=is_swept)

    def _may_copy(self, collector: BaselineCollector) -> bool:
        if self._earlier and not self._earlier.is_running:
            if self._earlier.has_failed:
                self._without_copy.append(self._earlier.collector)
            self._earlier = None
        return self._can_have_copy(collector)

    def _can_have_copy(self, collector: BaselineCollector) -> bool:
        return self._scope.server.checks_copy and not any(map(collector.has_same_past, self._without_copy))

    async def _ask_copy(self, collector: BaselineCollector) -> None:
        """Returns when the copy's server has answered, or when there is other work."""
        if self._earlier is None:
            self._earlier = EarlierProject(self._context, self._scope, self._publisher, collector, self._wake)
        elif self._earlier.collector.has_same_past(collector):
            self._earlier.ask()
        else:
            self._earlier.finish_soon()
        await self._wake.wait()

    async def _shadowing_files(self, collector: BaselineCollector) -> set[str]:
        edits = dict(collector.edits.changes)
        created = {path for path, change in edits.items() if change.before is None and self._scope.is_source(path)}
        if not created or self._scope.server.reach == "file":
            return set()
        paths, words = self._context.scanner.paths, self._scope.dependents.words
        return await asyncio.to_thread(shadowing_files, created, edits, paths, words)

    async def _ask(self, query: BaselineQuery) -> dict[str, FileDiagnostics]:
        source = await self._supervisor.running_source()
        past = {path: self._publisher.classify(old) for path, old in (await query.run(source, self._scope)).items()}
        if source.may_ignore_overlay:
            for path in past.keys() & query.old_texts.keys():
                past[path] = without_echoes(past[path], self._publisher.fresh(path) or CLEAN)
        return past

    def _collectors(self) -> Iterator[BaselineCollector]:
        return filter(None, (BaselineCollector.of(self._scope, state) for state in self._context.conversations))
