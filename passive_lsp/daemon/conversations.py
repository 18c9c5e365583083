"""The daemon's conversations, by the names that hosts give them: a few in memory, the rest on disk."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from attrs import define, field

from passive_lsp.core.editor.state import EditorState
from passive_lsp.daemon import logs
from passive_lsp.daemon.moments import Hook
from passive_lsp.daemon.store import BlobWriter, ConversationStore
from passive_lsp.daemon.stored_log import StoredChangeLog
from passive_lsp.daemon.visit import Visit
from passive_lsp.engine import DamagedRecord, Engine, EngineConversation
from passive_lsp.files.late_changes import Evidence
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
    async def use(self, hook: Hook, visit: Visit) -> AsyncIterator[LoadedConversation]:
        """Users take turns, so overlapping hooks deliver once."""
        async with self._store_lock:
            await self._change_log.load()
            loaded = await self._load(hook, visit)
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

    async def push_editor_state(self, key: str, name: str, state: EditorState) -> None:
        """A save is a claim, so it is stored like one."""
        async with self._store_lock:
            await self._change_log.load()
        await self.engine.push_editor_state(key, name, state)
        if state.has_saves:
            async with self._store_lock:
                await self._change_log.save()

    async def unload(self, *, everything: bool = False) -> None:
        """Store and close the conversations that are idle or too many."""
        async with self._store_lock:
            for rank, (name, loaded) in enumerate(sorted(self.loaded.items(), key=lambda item: -item[1].last_used)):
                is_spare = rank >= _IN_MEMORY or loaded.last_used < time.time() - _IDLE_SECONDS
                if (everything or (is_spare and not loaded.users)) and await self._save(loaded):
                    self.loaded.pop(name).conversation.close()

    async def _load(self, hook: Hook, visit: Visit) -> LoadedConversation:
        """A subagent's parent is loaded with it, since it answers for what the subagent does here."""
        name, is_anew = hook.conversation, hook.moment == "begin" or visit.is_return
        if is_anew and name in self.loaded:
            self.loaded.pop(name).conversation.close()
        parent = await self._find(hook.parent, None, visit) if hook.parent else None
        if not is_anew and (loaded := await self._find(name, hook.parent, visit)):
            return loaded
        if parent and not (is_anew or visit.is_announced):
            # No hook announced this subagent's start, so its first edit has already been made.
            return self._add(await parent.conversation.fork(name))
        evidence = visit.evidence(hook, self.engine.catalog.root)
        loaded = await self._begin(name, hook.parent, visit, evidence)
        if hook.parent and not parent:
            await self._save(self._add(await loaded.conversation.begin_parent(hook.parent)))
        return loaded

    async def _find(self, name: str, parent: str | None, visit: Visit) -> LoadedConversation | None:
        if name in self.loaded:
            self.loaded[name].last_used = time.time()
            return self.loaded[name]
        try:
            if (record := await asyncio.to_thread(self.store.load, name)) is None:
                return None
            restore = partial(EngineConversation.restore, max_bytes=_HOST_BYTES, warm=visit.is_home)
            return self._add(await restore(self.engine, name, record, self.store))
        except DamagedRecord as error:
            await self._set_aside(name, error)
        loaded = await self._begin(name, parent, visit, None)
        loaded.conversation.add_note(_SET_ASIDE)
        return loaded

    async def _begin(
        self, name: str, parent: str | None, visit: Visit, evidence: Evidence | None
    ) -> LoadedConversation:
        begin = partial(EngineConversation.begin, max_bytes=_HOST_BYTES, warm=visit.is_home)
        return self._add(await begin(self.engine, name, parent, late=evidence))

    def _add(self, conversation: EngineConversation) -> LoadedConversation:
        self.loaded[conversation.name] = loaded = LoadedConversation(conversation)
        return loaded

    async def _set_aside(self, name: str, error: DamagedRecord) -> None:
        aside = await asyncio.to_thread(self.store.set_aside, name)
        for loaded in self.loaded.values():
            loaded.last_writer = None  # Damaged parts were removed, and another record may need them written again.
        self._change_log.forget_parts()
        log().warning("conversation.damaged", conversation=name, cause=repr(error.__cause__), moved_to=str(aside))
        logs.record(
            self.engine.catalog.root, "failure", cause=f"A stored conversation was set aside as {aside}: {error}"
        )

    async def _save(self, loaded: LoadedConversation) -> bool:
        conversation, writer = loaded.conversation, BlobWriter(self.engine.context.scanner.secrets, loaded.last_writer)
        if not conversation.is_open:
            return True
        record, settled = json.dumps(conversation.dump(writer)).encode(), conversation.settled
        try:
            await self._change_log.save()
            if record != loaded.last_record or writer.new:
                await asyncio.to_thread(self.store.save, conversation.name, record, writer)
        except OSError as error:
            log().warning("conversation.not_saved", conversation=conversation.name, cause=str(error))
            logs.record(self.engine.catalog.root, "failure", cause=f"A conversation could not be stored: {error}")
            loaded.last_writer = None
            return False
        loaded.last_writer, loaded.last_record, loaded.last_settled = writer, record, settled
        return True
