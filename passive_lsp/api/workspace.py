"""The servers of one project, shared by its conversations."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from passive_lsp.api.conversation import Conversation
from passive_lsp.api.loop_thread import LoopThread
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.engine.engine import Engine

StrPath = str | os.PathLike[str]


class EngineThread:
    """An open workspace: its hub, and the thread to which all of the hub's state belongs."""

    def __init__(self, catalog: Catalog) -> None:
        self.thread = LoopThread()
        self._opening = self.thread.call(lambda: asyncio.create_task(Engine.open(catalog)))

    async def hub(self) -> Engine:
        """On the thread."""
        return await asyncio.shield(self._opening)

    async def conversation(self, *, read_only: bool, keep: Callable[[Diagnostic], bool] | None) -> Conversation:
        """On the thread."""
        hub = await self.hub()
        await hub.scan()
        return Conversation(hub, self.thread, read_only=read_only, keep=keep)

    def close(self) -> None:
        """Blocks."""

        async def close_hub() -> None:
            with suppress(Exception):  # if it could not be opened, its opener has heard why
                await self.hub()
            if not self._opening.exception():
                await self._opening.result().close()

        self.thread.call(lambda: asyncio.create_task(close_hub()))
        self.thread.end()


class BaseWorkspace:
    """What the two kinds of workspace share."""

    def __init__(
        self,
        root: StrPath,
        *,
        config: Mapping[str, Any] | None = None,
        plugins: Iterable[StrPath] | StrPath = (),
    ) -> None:
        self.root = Path(root).expanduser().resolve()
        folders = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
        self._catalog = Catalog(self.root, config, [Path(folder).expanduser().absolute() for folder in folders])
        self.skipped_plugins = tuple(self._catalog.skipped)
        """The plugin entries that could not be loaded, each with its file and reason."""
        self._engine: EngineThread | None = None

    def _start(self) -> EngineThread:
        if self._engine:
            raise RuntimeError("This workspace is open already. Share it, and give each history a conversation.")
        self._engine = EngineThread(self._catalog)
        return self._engine

    def _started(self, statement: str = "async with") -> EngineThread:
        if self._engine is None:
            raise RuntimeError(f"The workspace is not open. Use it as `{statement} Workspace(root) as workspace`.")
        return self._engine

    def _end(self) -> None:
        engine, self._engine = self._engine, None
        if engine and not engine.thread.is_forked:
            engine.close()


class Workspace(BaseWorkspace):
    """Use it with `async with`. Bad settings raise `SettingsError` at once; no server fault ever raises."""

    async def __aenter__(self) -> Self:
        engine = self._start()
        try:
            await engine.thread.run(engine.hub())
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await asyncio.shield(asyncio.to_thread(self._end))

    async def conversation(
        self, *, read_only: bool = False, keep: Callable[[Diagnostic], bool] | None = None
    ) -> Conversation:
        """Begin one model history. Whatever is wrong at this moment is old to it.

        A *read_only* conversation cannot edit, so it is told nothing. *keep* filters the diagnostics.
        """
        engine = self._started()
        return await engine.thread.run(engine.conversation(read_only=read_only, keep=keep))
