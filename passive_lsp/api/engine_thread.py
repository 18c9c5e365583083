"""An engine on a thread of its own."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from passive_lsp.api.conversation import Conversation
from passive_lsp.api.loop_thread import LoopThread
from passive_lsp.api.opening import open_engine
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.editor.state import EditorState
from passive_lsp.engine import Engine, EngineConversation
from passive_lsp.log import log, logging_internal_errors


class EngineThread:
    """Owns an open workspace's `Engine` and the thread that it lives on. Run its coroutines on that thread."""

    def __init__(self, catalog: Catalog) -> None:
        self.thread = LoopThread()
        self._opening = self.thread.call(lambda: asyncio.create_task(open_engine(catalog)))

    async def engine(self) -> Engine:
        return await asyncio.shield(self._opening)

    async def conversation(
        self, *, read_only: bool, keep: Callable[[Diagnostic], bool] | None, parent: Conversation | None
    ) -> Conversation:
        engine = await self.engine()
        lineage = parent._inner.lineage if parent else ()
        inner = await EngineConversation.begin(
            engine, parent=lineage, keep=keep and _never_raising(keep), read_only=read_only
        )
        return Conversation(engine, inner, self.thread, read_only=read_only)

    async def push_editor_state(self, key: str, name: str, state: EditorState) -> None:
        await (await self.engine()).push_editor_state(key, name, state)

    async def forget_editor(self, key: str) -> None:
        (await self.engine()).editors.leave(key)

    def close(self) -> None:
        """This blocks until the servers and the thread have ended."""

        async def close_engine() -> None:
            with suppress(Exception):  # If it could not be opened, the caller who opened it has heard why.
                await self.engine()
            with logging_internal_errors("closing the workspace"):
                if not self._opening.exception():
                    await self._opening.result().close()

        self.thread.call(lambda: asyncio.create_task(close_engine()))
        self.thread.end()


def _never_raising(keep: Callable[[Diagnostic], bool]) -> Callable[[Diagnostic], bool]:
    """The predicate also runs between turns, where there is no caller to raise to. If it fails, the problem stays."""

    def guarded(diagnostic: Diagnostic) -> bool:
        try:
            return keep(diagnostic)
        except Exception:
            log().exception("keep.failed", path=diagnostic.path)
            return True

    return guarded
