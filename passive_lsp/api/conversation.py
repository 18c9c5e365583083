"""One model history's view of a workspace."""

import os
import threading
import weakref
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from passive_lsp.api.loop_thread import LoopThread
from passive_lsp.core.attachment import Attachment, Draft
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.engine.conversation.recorder import log_delivery
from passive_lsp.engine.conversation.turn import TurnRunner
from passive_lsp.engine.engine import Engine
from passive_lsp.log import log

if TYPE_CHECKING:
    from passive_lsp.tools.toolbox import Tools


class Conversation:
    """Made by `Workspace.conversation`. It may be used from any thread or event loop."""

    def __init__(
        self, hub: Engine, thread: LoopThread, *, read_only: bool, keep: Callable[[Diagnostic], bool] | None
    ) -> None:
        self._thread = thread
        self._taking = threading.Lock()
        self._taken = self._committed = 0
        self._history = TurnRunner(hub, partial(_keeps, keep) if keep else None)
        self._builder = self._history.memory.builder
        self._read_only = read_only
        if not read_only:
            hub.join(self._history.memory)
            # Its maker may have been cancelled, and a conversation that nobody holds would cost every edit.
            weakref.finalize(self, thread.hand_in, partial(hub.leave, self._history.memory)).atexit = False

    @property
    def tools(self) -> "Tools":
        """Checks, navigation and refactoring. They are loaded on first use, and drain nothing."""
        from passive_lsp.engine.tool_context import tools_of

        memory = None if self._read_only else self._history.memory
        # The lambda holds this conversation, for as long as its tools are in use.
        return tools_of(self._history.hub, memory, read_only=self._read_only, run=lambda work: self._thread.run(work))

    async def before_turn(self, *, wait: float | None = None) -> Attachment | None:
        """What the edits since the last turn broke or fixed. None means that there is nothing to say.

        By default it waits at most the `wait` setting, and only if there is a new edit. An explicit *wait*
        covers all unfinished work.
        """
        return await self._deliver(partial(self._history.draft_turn, wait))

    async def before_stop(self, *, wait: float | None = None) -> Attachment | None:
        """Finish the wider check, within *wait* or the `stop_wait` setting. Returns the errors that stand, once."""
        return await self._deliver(partial(self._history.draft_stop, wait))

    def edited(self, path: str | os.PathLike[str]) -> None:
        """An optional hint: starts the check at once, covers an ignored file, and keeps the edit from others."""
        file = os.fspath(path)

        def claim() -> None:
            if self._history.is_open:
                self._history.claim(file)
                self._history.hub.scan_soon()

        self._thread.call_soon(claim)

    def forget(self) -> None:
        """After a compaction: deliver again what still stands."""
        self._thread.call(self._history.forget)

    def standing(self) -> list[Diagnostic]:
        """The new problems that were there at the last check, told or not. Drains nothing."""
        return self._thread.call(lambda: self._builder.standing() if self._history.is_open else [])

    def dismiss(self, diagnostic: Diagnostic) -> None:
        """Say no more about this problem, wherever edits move it."""
        self._thread.call(lambda: self._builder.dismiss(diagnostic))

    def close(self) -> None:
        """Its turns are None from now on. The servers stay for the other conversations."""
        self._thread.call(lambda: self._history.hub.leave(self._history.memory))

    async def _deliver(self, make_draft: Callable[[], Awaitable[Draft | None]]) -> Attachment | None:
        """A draft is committed only once it has reached the caller's side, so a cancelled turn loses nothing."""

        async def numbered() -> tuple[Draft | None, int]:
            return await make_draft(), self._committed

        while True:
            draft, committed = await self._thread.run(numbered())
            if draft is None:
                return None
            with self._taking:
                if is_first := committed == self._taken:  # else an overlapping turn has taken the same news
                    self._taken += 1
            if is_first:
                self._thread.call_soon(partial(self._commit, draft))
                log_delivery(draft.attachment)
                return draft.attachment

    def _commit(self, draft: Draft) -> None:
        self._committed += 1
        draft.commit()


def _keeps(keep: Callable[[Diagnostic], bool], diagnostic: Diagnostic) -> bool:
    """The predicate also runs behind the turn, where its failure must not cost the other conversations a scan."""
    try:
        return keep(diagnostic)
    except Exception:
        log().exception("keep.failed", path=diagnostic.path)
        return True
