"""One model history's view of a workspace."""

import asyncio
import os
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from passive_lsp.core.attachment import Attachment
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.engine.history import History
from passive_lsp.engine.hub import Hub
from passive_lsp.log import log

if TYPE_CHECKING:
    from passive_lsp.tools.toolbox import Tools

_T = TypeVar("_T")


class Conversation:
    """Made by `Workspace.conversation`. The plain methods may be called from any thread."""

    def __init__(self, hub: Hub, *, read_only: bool, keep: Callable[[Diagnostic], bool] | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.current_thread()
        self._history = History(hub, partial(_keeps, keep) if keep else None)
        self._builder = self._history.memory.builder
        self._read_only = read_only
        if not read_only:
            hub.join(self._history.memory)

    @property
    def tools(self) -> "Tools":
        """Checks, navigation and refactoring. They are loaded on first use, and drain nothing."""
        from passive_lsp.engine.desk import tools_of

        memory = None if self._read_only else self._history.memory
        return tools_of(self._history.hub, memory, read_only=self._read_only)

    async def before_turn(self, *, wait: float | None = None) -> Attachment | None:
        """What the edits since the last turn broke or fixed. None means that there is nothing to say.

        By default it waits at most the `wait` setting, and only if there is a new edit. An explicit *wait*
        covers all unfinished work.
        """
        draft = await self._history.draft_turn(wait)
        return draft.deliver() if draft else None

    async def before_stop(self, *, wait: float | None = None) -> Attachment | None:
        """Finish the wider check, within *wait* or the `stop_wait` setting. Returns the errors that stand, once."""
        draft = await self._history.draft_stop(wait)
        return draft.deliver() if draft else None

    def edited(self, path: str | os.PathLike[str]) -> None:
        """An optional hint: starts the check at once, covers an ignored file, and keeps the edit from others."""

        def claim() -> None:
            if self._history.is_open:
                self._history.claim(path)
                self._history.hub.scan_soon()

        self._on_loop(claim)

    def forget(self) -> None:
        """After a compaction: deliver again what still stands."""
        self._on_loop(self._history.forget)

    def standing(self) -> list[Diagnostic]:
        """The new problems that were there at the last check, told or not. Drains nothing."""
        return self._on_loop(lambda: self._builder.standing() if self._history.is_open else [])

    def dismiss(self, diagnostic: Diagnostic) -> None:
        """Say no more about this problem, wherever edits move it."""
        self._on_loop(lambda: self._builder.dismiss(diagnostic))

    def close(self) -> None:
        """Its turns are None from now on. The servers stay for the other conversations."""
        self._on_loop(lambda: self._history.hub.leave(self._history.memory))

    def _on_loop(self, action: Callable[[], _T]) -> _T:
        """All state belongs to the workspace's event loop, but frameworks run tools on threads."""
        if threading.current_thread() is self._loop_thread or not self._loop.is_running():
            return action()

        async def act() -> _T:
            return action()

        return asyncio.run_coroutine_threadsafe(act(), self._loop).result()


def _keeps(keep: Callable[[Diagnostic], bool], diagnostic: Diagnostic) -> bool:
    """The predicate also runs behind the turn, where its failure must not cost the other conversations a scan."""
    try:
        return keep(diagnostic)
    except Exception:
        log().exception("keep.failed", path=diagnostic.path)
        return True
