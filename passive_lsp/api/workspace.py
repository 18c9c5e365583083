"""The servers of one project, shared by its conversations."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Generator, Iterable, Mapping
from concurrent import futures
from pathlib import Path
from typing import Any, Self

from passive_lsp.api.conversation import Conversation
from passive_lsp.api.engine_thread import EngineThread
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.editor.state import read_snapshot
from passive_lsp.languages import LANGUAGES
from passive_lsp.system.paths import StrPath
from passive_lsp.system.spelling import real_path

APPLICATION = "application"
"""The key and the name of the editor whose snapshots the application pushes itself."""


class BaseWorkspace:
    """What the async and the blocking workspace share. It owns the settings and, while open, the engine's thread."""

    def __init__(
        self,
        root: StrPath,
        *,
        config: Mapping[str, Any] | None = None,
        plugins: Iterable[StrPath] | StrPath = (),
    ) -> None:
        self.root = Path(real_path(Path(root).expanduser()))
        folders = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
        self._catalog = Catalog(
            self.root, LANGUAGES, config, [Path(folder).expanduser().absolute() for folder in folders]
        )
        self.skipped_plugins = tuple(self._catalog.skipped)
        """The plugin entries that could not be loaded, each with its file and reason."""
        self._running: EngineThread | None = None

    def _start(self) -> EngineThread:
        if self._running:
            raise RuntimeError("This workspace is open already. Share it, and give each history a conversation.")
        self._running = EngineThread(self._catalog)
        return self._running

    def _started(self, statement: str = "async with") -> EngineThread:
        if self._running is None:
            raise RuntimeError(f"The workspace is not open. Use it as `{statement} Workspace(root) as workspace`.")
        return self._running

    def _push_editor_state(self, key: str, name: str, snapshot: object) -> futures.Future[None]:
        state, running = read_snapshot(snapshot), self._started()
        return running.thread.start(running.push_editor_state(key, name, state))

    def _forget_editor(self, key: str) -> None:
        if running := self._running:
            running.thread.start(running.forget_editor(key))

    def _end(self) -> None:
        running, self._running = self._running, None
        if running and not running.thread.is_forked:
            running.close()


class _Started:
    """Work that goes on whether or not it is awaited."""

    def __init__(self, future: futures.Future[None]) -> None:
        self._future = future

    def __await__(self) -> Generator[Any, None, None]:
        return asyncio.shield(asyncio.wrap_future(self._future)).__await__()


class Workspace(BaseWorkspace):
    """Use it with `async with`. Bad settings raise `SettingsError` at once; no server fault ever raises."""

    async def __aenter__(self) -> Self:
        running = self._start()
        try:
            await running.thread.run(running.engine())
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await asyncio.shield(asyncio.to_thread(self._end))

    async def conversation(
        self,
        *,
        read_only: bool = False,
        keep: Callable[[Diagnostic], bool] | None = None,
        parent: Conversation | None = None,
    ) -> Conversation:
        """Begin one model history. Whatever is wrong at this moment is old to it.

        A *read_only* conversation cannot edit, so it is told nothing. *keep* filters the diagnostics. For a subagent,
        *parent* is the conversation that delegates to it, which then hears what it breaks.
        """
        running = self._started()
        return await running.thread.run(running.conversation(read_only=read_only, keep=keep, parent=parent))

    def push_editor_state(self, state: Mapping[str, Any]) -> Awaitable[None]:
        """Replace the editor's last snapshot. A malformed one raises ValueError at once, naming the field.

        The next turn takes it into account, so a plain callback can call this. Awaiting the result waits until the
        snapshot has been compared with the disk.
        """
        return _Started(self._push_editor_state(APPLICATION, APPLICATION, state))
