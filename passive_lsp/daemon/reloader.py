"""The daemon's engine, which is opened anew when the settings change."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from passive_lsp.api.opening import open_engine
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.daemon import logs
from passive_lsp.daemon.conversations import Conversations
from passive_lsp.daemon.root_list import remove_lists_older_than
from passive_lsp.daemon.store import KEPT_DAYS
from passive_lsp.daemon.user_limits import ServerPlaces
from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.languages import LANGUAGES
from passive_lsp.log import log
from passive_lsp.migrations.ignored_texts import clear_earlier_records


class EngineReloader:
    """Owns the current engine with its conversations. It replaces them only while no request is using them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.conversations: Conversations | None = None
        self._sources: dict[Path, Stamp | None] = {}
        self._first: Catalog | None = None
        self._is_outdated = False
        self._users = 0
        self._no_users = asyncio.Condition()

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Conversations]:
        async with self._no_users:
            conversations = await self._up_to_date()
            self._users += 1
        try:
            yield conversations
        finally:
            self._users -= 1
            async with self._no_users:
                self._no_users.notify_all()

    def catalog(self) -> Catalog:
        """The settings that are in force, or before the first use those that will be."""
        if self.conversations:
            return self.conversations.engine.catalog
        self._first = self._first or Catalog(self.root, LANGUAGES)
        return self._first

    def expire(self) -> None:
        """Make the next use open another engine, since this one has looked up its programs in another environment."""
        self._is_outdated = True

    async def close(self) -> None:
        conversations, self.conversations = self.conversations, None
        if conversations:
            await conversations.unload(everything=True)
            await conversations.engine.close()

    async def _up_to_date(self) -> Conversations:
        while (catalog := self._changed_catalog()) is not None:
            if self._users:
                # No file has this stamp, so the next request reads the settings again.
                self._sources = {self.root: (0, 0, 0, 0, 0)}
                await self._no_users.wait()
                continue
            log().info("settings.loaded")
            earlier, self._is_outdated = self.conversations, False
            await self.close()
            engine = await open_engine(catalog)
            if earlier:
                engine.inherit_editors(earlier.engine)
            engine.context.limiter.share(ServerPlaces(catalog.user_server_limit, engine.context.limiter.reclaim))
            self.conversations = Conversations(engine)
            await asyncio.to_thread(remove_lists_older_than, time.time() - KEPT_DAYS * 86400)
            await asyncio.to_thread(clear_earlier_records, engine, self.conversations.store)
            await asyncio.to_thread(self.conversations.store.tidy)
        assert self.conversations
        return self.conversations

    def _changed_catalog(self) -> Catalog | None:
        if self.conversations and not self._is_outdated and self._sources == _stamps(list(self._sources)):
            return None
        try:
            catalog, self._first = self._first or Catalog(self.root, LANGUAGES), None
        except SettingsError as error:
            if self.conversations is None:
                raise
            # The settings may be half-way through an edit, and the last good settings serve better than none.
            log().warning("settings.ignored", cause=str(error))
            logs.record(self.root, "failure", cause=str(error))
            catalog = self.conversations.engine.catalog
        self._sources = _stamps(catalog.sources())
        is_same = self.conversations and not self._is_outdated and catalog.is_like(self.conversations.engine.catalog)
        return None if is_same else catalog


def _stamps(files: list[Path]) -> dict[Path, Stamp | None]:
    return {file: stamp_of(file, follow_links=True) for file in files}
