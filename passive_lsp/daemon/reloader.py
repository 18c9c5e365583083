"""The workspace behind the socket, made anew when its settings change."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.daemon import logs
from passive_lsp.daemon.conversations import Conversations
from passive_lsp.engine.engine import Engine
from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.log import log


class EngineReloader:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.conversations: Conversations | None = None
        self._sources: dict[Path, Stamp | None] = {}
        self._users = 0
        self._gate = asyncio.Condition()

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Conversations]:
        async with self._gate:
            conversations = await self._up_to_date()
            self._users += 1
        try:
            yield conversations
        finally:
            self._users -= 1
            async with self._gate:
                self._gate.notify_all()

    async def close(self) -> None:
        conversations, self.conversations = self.conversations, None
        if conversations:
            await conversations.put_away(everything=True)
            await conversations.hub.close()

    async def _up_to_date(self) -> Conversations:
        while (catalog := self._changed_catalog()) is not None:
            if self._users:
                self._sources = {self.root: (0, 0, 0, 0, 0)}  # so that whoever is let in next looks again
                await self._gate.wait()
                continue
            log().info("settings.loaded")
            await self.close()
            self.conversations = Conversations(await Engine.open(catalog))
            await asyncio.to_thread(self.conversations.archive.tidy)
        assert self.conversations
        return self.conversations

    def _changed_catalog(self) -> Catalog | None:
        if self.conversations and self._sources == _stamps(list(self._sources)):
            return None
        try:
            catalog = Catalog(self.root)
        except SettingsError as error:
            if self.conversations is None:
                raise
            # They may be half-way through an edit, and the last good settings serve better than none.
            log().warning("settings.ignored", cause=str(error))
            logs.note(self.root, "failure", cause=str(error))
            catalog = self.conversations.hub.catalog
        self._sources = _stamps(catalog.sources())
        return None if self.conversations and catalog.is_like(self.conversations.hub.catalog) else catalog


def _stamps(files: list[Path]) -> dict[Path, Stamp | None]:
    return {file: stamp_of(file, follow_links=True) for file in files}
