"""Decides when one server is used to learn baselines, for all conversations at once.

Invariant: no problem is learnt as old until a scan has shown that no edit came while the server was answering.
"""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence

from attrs import frozen

from passive_lsp.core.diagnostic import CLEAN, FileDiagnostics
from passive_lsp.engine.checking.past.collector import BaselineCollector
from passive_lsp.engine.checking.past.earlier_project import EarlierProject
from passive_lsp.engine.checking.past.rewind import Rewind, without_present_findings
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.scope import ServerScope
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
    is_judging: bool = False
    """Some conversation has more results to judge, before it can say what it lacks."""
    queries: Sequence[tuple[BaselineCollector, Rewind]] = ()
    satisfied: Sequence[BaselineCollector] = ()
    """These conversations can judge all of the server's current results."""

    @property
    def has_work(self) -> bool:
        return self.from_present or self.is_judging or bool(self.queries)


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
        """Judge what can be judged, and say what the rest needs."""
        collectors, is_swept = list(self._collectors()), self._publisher.is_swept
        if any(collector.can_learn_from_present(is_swept=is_swept) for collector in collectors):
            return BaselinePlan(from_present=True)
        if [collector for collector in collectors if collector.judge()]:
            return BaselinePlan(is_judging=True)
        planned = [(collector, collector.queries()) for collector in collectors]
        return BaselinePlan(
            queries=[(collector, query) for collector, queries in planned for query in queries],
            satisfied=[collector for collector, queries in planned if not queries],
        )

    def learn_what_is_clean(self, plan: BaselinePlan) -> None:
        for collector in plan.satisfied:
            collector.find_fixes()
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
        answers: dict[Rewind, dict[str, FileDiagnostics]] = {}
        rewound, for_copy = [], []
        for collector, query in plan.queries:
            left = await collector.left_by_rewind(query)
            if self._may_copy(collector) and (left or not collector.is_shown_whole(query)):
                for_copy.append(collector)
                continue
            is_exact = await collector.exactness_despite(left)
            is_needed = query.old_texts and any(map(is_exact, query.paths)) and query not in answers
            if is_needed and generation == self._publisher.generation:
                answers[query] = await self._ask(query)
            rewound.append((collector, query, is_exact))
        if rewound:
            await self._context.next_scan()
        elif for_copy:
            await self._ask_copy(for_copy[0])
        for collector, query, is_exact in rewound if generation == self._publisher.generation else ():
            collector.learn_from_rewind(query, answers.get(query, {}), is_exact)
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

    async def _ask(self, query: Rewind) -> dict[str, FileDiagnostics]:
        source = await self._supervisor.running_source()
        past = {path: self._publisher.classify(old) for path, old in (await query.run(source, self._scope)).items()}
        if source.may_ignore_overlay:
            for path in past.keys() & query.old_texts.keys():
                past[path] = without_present_findings(past[path], self._publisher.fresh(path) or CLEAN)
        return past

    def _collectors(self) -> Iterator[BaselineCollector]:
        return filter(None, (BaselineCollector.of(self._scope, state) for state in self._context.conversations))
