"""Waits for the checkers on behalf of one conversation."""

import asyncio
import time
from collections.abc import Callable

from attrs import frozen

from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState


@frozen
class Waiter:
    """It has no state. Once the conversation is closed, it sees no checkers and every wait ends at once."""

    _engine: Engine
    _state: ConversationState

    @property
    def is_open(self) -> bool:
        return self._state in self._engine.context.conversations

    def checkers(self) -> list[Checker]:
        return list(self._engine.dispatcher.checkers) if self.is_open else []

    def are_all_idle(self) -> bool:
        return all(checker.is_idle for checker in self.checkers())

    def are_edits_checked(self) -> bool:
        return all(checker.is_idle or not checker.has_unfinished_changes for checker in self.checkers())

    async def scan_thoroughly(self) -> None:
        if self.is_open:
            await self._engine.scan(thorough=True)

    async def wait(self, deadline: float, is_done: Callable[[], bool]) -> None:
        """Scan and wait. A wait ends with another scan, so nothing is shown for text that is no longer on disk."""
        has_waited = False
        while self.is_open:
            await self._engine.scan(programs="none" if has_waited else "in use")
            has_waited = True
            seconds = deadline - self._engine.scan_seconds - time.monotonic()
            if seconds <= 0 or not self._engine.is_up_to_date:
                break
            if not is_done():
                await self._engine.until(is_done, asyncio.get_running_loop().time() + seconds)
            elif not await self._judge(time.monotonic() + seconds):
                break

    async def _judge(self, deadline: float) -> bool:
        """Judge the results slice by slice. Returns whether other tasks ran meanwhile."""
        tracker, has_yielded = self._state.tracker, False
        tracker.catch_up()
        while tracker.postponed and self.is_open and time.monotonic() < deadline:
            await asyncio.sleep(0)
            tracker.catch_up()
            has_yielded = True
        return has_yielded
