"""The servers of one project, shared by its conversations."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.engine.conversation import Conversation
from passive_lsp.engine.hub import Hub

StrPath = str | os.PathLike[str]


class Workspace:
    """Use it with `async with`. Bad settings raise `SettingsError` at once; no server fault ever raises."""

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
        self._hub: Hub | None = None

    async def __aenter__(self) -> Self:
        if self._hub:
            raise RuntimeError("This workspace is open already. Share it, and give each history a conversation.")
        self._hub = await Hub.open(self._catalog)
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        hub, self._hub = self._hub, None
        if hub:
            await asyncio.shield(hub.close())

    async def conversation(
        self, *, read_only: bool = False, keep: Callable[[Diagnostic], bool] | None = None
    ) -> Conversation:
        """Begin one model history. Whatever is wrong at this moment is old to it.

        A *read_only* conversation cannot edit, so it is told nothing. *keep* filters the diagnostics.
        """
        if self._hub is None:
            raise RuntimeError("The workspace is not open. Use it as `async with Workspace(root) as workspace`.")
        await self._hub.scan()
        return Conversation(self._hub, read_only=read_only, keep=keep)
