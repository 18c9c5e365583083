"""One model history's view of a workspace."""

import os
import threading
import time
import weakref
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Literal

from passive_lsp.api.loop_thread import LoopThread
from passive_lsp.core.attachment import Attachment, Draft
from passive_lsp.core.authors.activity import Caller, Statement
from passive_lsp.core.authors.change_log import Claim
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import Unchecked
from passive_lsp.engine import Engine, EngineConversation, log_delivery
from passive_lsp.system.paths import StrPath

if TYPE_CHECKING:
    from passive_lsp.tools.toolbox import Tools

ChangesBy = Literal["agent", "others", "unknown"]
_STATEMENTS = {
    None: Statement(Claim.ASSUMED, Claim.ASSUMED),
    "agent": Statement(Claim.COMMAND, Claim.BACKGROUND),
    "others": Statement(Claim.DENIED, Claim.DENIED),
    "unknown": Statement(Claim.UNSURE, Claim.UNSURE),
}


class Conversation:
    """Made by `Workspace.conversation`. It may be used from any thread or event loop.

    It hands each call to the engine's thread, and owns only the count of drafts that were delivered.
    """

    def __init__(self, engine: Engine, inner: EngineConversation, thread: LoopThread, *, read_only: bool) -> None:
        self._engine, self._inner, self._thread, self._read_only = engine, inner, thread, read_only
        self._taking = threading.Lock()
        self._taken = self._committed = 0
        # The caller who asked for this may have been cancelled, and an open conversation adds work to every edit.
        weakref.finalize(self, thread.call_without_lock, inner.close).atexit = False

    @property
    def tools(self) -> "Tools":
        """Checks, navigation and refactoring. They are loaded on first use, and drain nothing."""
        from passive_lsp.tools.toolbox import Tools

        own = None if self._read_only else self._inner
        # The lambda keeps this conversation alive for as long as its tools are in use.
        return Tools(self._engine, own, read_only=self._read_only, run=lambda work: self._thread.run(work))

    async def before_turn(self, *, wait: float | None = None, changes_by: ChangesBy | None = None) -> Attachment | None:
        """What the edits since the last turn broke or fixed. None means that there is nothing to say.

        By default it waits at most the `wait` setting, and only if there is a new edit. An explicit *wait*
        covers all unfinished work. *changes_by* says who made the changes since the last turn that `edited` has not
        named.
        """
        return await self._deliver(partial(self._inner.draft_turn, wait), changes_by)

    async def before_stop(self, *, wait: float | None = None, changes_by: ChangesBy | None = None) -> Attachment | None:
        """Finish the wider check, within *wait* or the `stop_wait` setting. Returns the errors that stand, once."""
        return await self._deliver(partial(self._inner.draft_stop, wait), changes_by)

    def edited(self, path: StrPath) -> None:
        """An optional hint: starts the check at once, covers an ignored file, and keeps the edit from others."""
        file = os.fspath(path)

        def claim() -> None:
            if self._inner.is_open:
                self._inner.claim(file)
                self._engine.scan_soon()

        self._thread.post(claim, "an edit hint")

    def forget(self) -> None:
        """After a compaction: deliver again what still stands."""
        self._thread.call(self._inner.forget)

    def standing(self) -> list[Diagnostic]:
        """The new problems that were there at the last check, told or not. Drains nothing."""
        return self._thread.call(self._inner.standing)

    def unchecked(self) -> list[Unchecked]:
        """The edited files that have no result, as after a stop whose check failed or ran out of time."""
        return self._thread.call(self._inner.unchecked)

    def dismiss(self, diagnostic: Diagnostic) -> None:
        """Say no more about this problem, wherever edits move it."""
        self._thread.call(lambda: self._inner.dismiss(diagnostic))

    def close(self) -> None:
        """Its turns are None from now on. The servers stay for the other conversations."""
        self._thread.call(self._inner.close)

    async def _deliver(
        self, make_draft: Callable[[], Awaitable[Draft | None]], changes_by: ChangesBy | None
    ) -> Attachment | None:
        """A draft is committed only once it has reached the caller's side, so a cancelled turn loses nothing."""

        if changes_by not in _STATEMENTS:
            raise ValueError(f'changes_by must be "agent", "others", "unknown" or None, not {changes_by!r}.')

        has_left, has_spoken = threading.Event(), False
        caller = Caller(time.time_ns(), lambda: not has_left.is_set())

        def stating() -> AbstractContextManager[None]:
            nonlocal has_spoken
            has_spoken = True
            if changes_by != "others":
                self._inner.mark_command_run()
            return self._inner.stating(_STATEMENTS[changes_by], caller)

        async def numbered() -> tuple[Draft | None, int]:
            with stating():
                return await make_draft(), self._committed

        def speak_if_turn_never_began() -> None:
            if self._inner.is_open and not has_spoken:
                with stating():
                    self._engine.scan_soon()

        while True:
            try:
                draft, committed = await self._thread.run(numbered())
            except BaseException:
                has_left.set()
                self._thread.post(speak_if_turn_never_began, "a cancelled turn")
                raise
            if draft is None:
                return None
            with self._taking:
                # If the counts differ, an overlapping turn has taken a draft with the same problems.
                if is_first := committed == self._taken:
                    self._taken += 1
            if is_first:
                self._thread.post(partial(self._commit, draft), "committing a turn")
                log_delivery(draft.attachment)
                return draft.attachment

    def _commit(self, draft: Draft) -> None:
        self._committed += 1
        draft.commit()
