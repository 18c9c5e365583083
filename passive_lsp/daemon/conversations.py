"""The daemon's conversations, by the names that hosts give them: a few in memory, the rest on disk."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from attrs import define, field

from passive_lsp.daemon import logs
from passive_lsp.daemon.store import BlobWriter, ConversationStore
from passive_lsp.daemon.stored_log import StoredChangeLog
from passive_lsp.engine import DamagedRecord, Engine, EngineConversation
from passive_lsp.log import log

# Each conversation in memory is told of every edit, and may have a server rewound for it.
_IN_MEMORY = 16
_IDLE_SECONDS = 600
_HOST_BYTES = 9000  # Hosts cut a text at about 10,000 characters, or bytes.
_SET_ASIDE = "Note: this conversation's stored state was damaged and is set aside, so earlier problems count as old."


@define(eq=False)
class LoadedConversation:
    """A conversation in memory, with who is using it and what was last stored of it."""

    conversation: EngineConversation
    lock: asyncio.Lock = field(factory=asyncio.Lock)
    users: int = 0
    last_used: float = field(factory=time.time)
    last_writer: BlobWriter | None = None
    last_record: bytes = b""
    last_settled: int | None = None

    @property
    def is_stored(self) -> bool:
        """Whether the record says whose each change was."""
        return self.last_settled == self.conversation.settled


class Conversations:
    """Owns the loaded conversations of one engine, and moves them to and from the store."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.store = ConversationStore(engine.catalog.root)
        self.loaded: dict[str, LoadedConversation] = {}
        self._change_log = StoredChangeLog(engine, self.store)
        self._store_lock = asyncio.Lock()

    @asynccontextmanager
    async def use(
        self, name: str, parent: str | None = None, *, anew: bool = False
    ) -> AsyncIterator[LoadedConversation]:
        """Users take turns, so overlapping hooks deliver once. With *anew*, whatever is wrong now is old."""
        async with self._store_lock:
            await self._change_log.load()
            if anew and name in self.loaded:
                self.loaded.pop(name).conversation.close()
            loaded = await self._load(name, parent, anew=anew)
            loaded.users += 1
        try:
            async with loaded.lock:
                yield loaded
        finally:
            loaded.users -= 1
            loaded.last_used = time.time()

    async def save(self, loaded: LoadedConversation) -> None:
        async with self._store_lock:
            await self._save(loaded)

    async def unload(self, *, everything: bool = False) -> None:
        """Store and close the conversations that are idle or too many."""
        async with self._store_lock:
            for rank, (name, loaded) in enumerate(sorted(self.loaded.items(), key=lambda item: -item[1].last_used)):
                is_spare = rank >= _IN_MEMORY or loaded.last_used < time.time() - _IDLE_SECONDS
                if (everything or (is_spare and not loaded.users)) and await self._save(loaded):
                    self.loaded.pop(name).conversation.close()

    async def _load(self, name: str, parent: str | None, *, anew: bool) -> LoadedConversation:
        if name in self.loaded:
            return self.loaded[name]
        conversation, was_damaged = None, False
        try:
            if not anew and (record := await asyncio.to_thread(self.store.load, name)) is not None:
                restore = EngineConversation.restore
                conversation = await restore(self.engine, name, record, self.store, max_bytes=_HOST_BYTES)
        except DamagedRecord as error:
            await self._set_aside(name, error)
            was_damaged = True
        if conversation is None and parent is not None and not anew:
            # No hook announced this subagent's start, so its first edit has already been made.
            conversation = await (await self._load(parent, None, anew=False)).conversation.fork(name)
        conversation = conversation or await EngineConversation.begin(self.engine, name, parent, max_bytes=_HOST_BYTES)
        if was_damaged:
            conversation.add_note(_SET_ASIDE)
        self.loaded[name] = LoadedConversation(conversation)
        return self.loaded[name]

    async def _set_aside(self, name: str, error: DamagedRecord) -> None:
        aside = await asyncio.to_thread(self.store.set_aside, name)
        for loaded in self.loaded.values():
            loaded.last_writer = None  # Damaged parts were removed, and another record may need them written again.
        self._change_log.forget_parts()
        log().warning("conversation.damaged", conversation=name, cause=repr(error.__cause__), moved_to=str(aside))
        logs.note(self.engine.catalog.root, "failure", cause=f"A stored conversation was set aside as {aside}: {error}")

    async def _save(self, loaded: LoadedConversation) -> bool:
        conversation, writer = loaded.conversation, BlobWriter(loaded.last_writer)
        if not conversation.is_open:
            return True
        record, settled = json.dumps(conversation.dump(writer)).encode(), conversation.settled
        try:
            await self._change_log.save()
            if record != loaded.last_record or writer.new:
                await asyncio.to_thread(self.store.save, conversation.name, record, writer)
        except OSError as error:
            log().warning("conversation.not_saved", conversation=conversation.name, cause=str(error))
            logs.note(self.engine.catalog.root, "failure", cause=f"A conversation could not be stored: {error}")
            loaded.last_writer = None
            return False
        loaded.last_writer, loaded.last_record, loaded.last_settled = writer, record, settled
        return True
