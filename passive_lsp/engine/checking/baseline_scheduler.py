"""Decides when one server is used to learn baselines, for all conversations at once.

Invariant: nothing is learnt until a scan has shown that no edit came while the server was answering.
"""

from collections.abc import Awaitable, Callable, Coroutine, Iterator
from functools import partial
from typing import Any

from attrs import frozen

from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.engine.checking.baseline_collector import BaselineCollector
from passive_lsp.engine.checking.baseline_query import BaselineQuery
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log


@frozen
class BaselineScheduler:
    _site: EngineContext
    _learner_of: Callable[[ConversationState], BaselineCollector | None]
    _ask: Callable[[BaselineQuery], Awaitable[dict[str, FileDiagnostics]]]
    _generation: Callable[[], int]

    def next_lesson(self, *, swept: bool) -> Callable[[], Coroutine[Any, Any, None]] | None:
        if any(learner.can_learn_from_present(swept=swept) for learner in self._learners()):
            return partial(self._learn_from_present, swept=swept)
        rewinds: list[tuple[BaselineCollector, BaselineQuery]] = []
        for learner in self._learners():
            if wanted := learner.wanted():
                rewinds += [(learner, rewind) for rewind in learner.plan(wanted)]
            else:
                learner.learn_what_is_clean(swept=swept)
        return partial(self._rewind, rewinds) if rewinds else None

    async def _learn_from_present(self, *, swept: bool) -> None:
        generation = self._generation()
        await self._site.scan()
        for learner in self._learners() if generation == self._generation() else ():
            if learner.can_learn_from_present(swept=swept):
                learner.learn_from_present(swept=swept)

    async def _rewind(self, rewinds: list[tuple[BaselineCollector, BaselineQuery]]) -> None:
        generation = self._generation()
        pasts: dict[BaselineQuery, dict[str, FileDiagnostics]] = {}  # conversations that began together ask the same
        for _, rewind in rewinds:
            if rewind.texts and rewind not in pasts and generation == self._generation():
                pasts[rewind] = await self._ask(rewind)
        await self._site.scan()
        for learner, rewind in rewinds if generation == self._generation() else ():
            learner.learn(rewind, pasts.get(rewind, {}))
            log().debug(
                "baseline.learnt", server=learner.resolved.key, files=len(rewind.paths), rewound=len(rewind.texts)
            )

    def _learners(self) -> Iterator[BaselineCollector]:
        return filter(None, map(self._learner_of, self._site.memories))
