"""The daemon's conversations, by the names that hosts give them: a few in memory, the rest in the archive."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import copy

from attrs import define, field

from passive_lsp.daemon import logs
from passive_lsp.daemon.store import BlobWriter, ConversationStore
from passive_lsp.engine.conversation import format as stored
from passive_lsp.engine.conversation.turn import TurnRunner
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log

# Each one in memory is told of every edit, and may have a server rewound for it.
_IN_MEMORY = 16
_IDLE_SECONDS = 600
_HOST_BYTES = 9000  # hosts cut a text at about 10,000 characters, or bytes


@define(eq=False)
class LoadedConversation:
    history: TurnRunner
    lock: asyncio.Lock = field(factory=asyncio.Lock)
    users: int = 0
    last_used: float = field(factory=time.time)
    parts: BlobWriter | None = None
    saved: bytes = b""


class Conversations:
    def __init__(self, hub: Engine) -> None:
        self.hub = hub
        self.archive = ConversationStore(hub.catalog.root)
        self.live: dict[str, LoadedConversation] = {}
        self._archive_lock = asyncio.Lock()

    @asynccontextmanager
    async def use(
        self, name: str, parent: str | None = None, *, anew: bool = False
    ) -> AsyncIterator[LoadedConversation]:
        """One user at a time, so overlapping hooks deliver once. With *anew*, what is wrong now is old."""
        async with self._archive_lock:
            if anew and name in self.live:
                self.hub.leave(self.live.pop(name).history.memory)
            live = await self._find(name, parent, anew=anew)
            live.users += 1
        try:
            async with live.lock:
                yield live
        finally:
            live.users -= 1
            live.last_used = time.time()

    async def save(self, live: LoadedConversation) -> None:
        async with self._archive_lock:
            await self._save(live)

    async def put_away(self, *, everything: bool = False) -> None:
        async with self._archive_lock:
            for rank, (name, live) in enumerate(sorted(self.live.items(), key=lambda item: -item[1].last_used)):
                is_spare = rank >= _IN_MEMORY or live.last_used < time.time() - _IDLE_SECONDS
                if (everything or (is_spare and not live.users)) and await self._save(live):
                    self.hub.leave(self.live.pop(name).history.memory)

    async def _find(self, name: str, parent: str | None, *, anew: bool) -> LoadedConversation:
        if name in self.live:
            return self.live[name]
        await self.hub.scan()
        history, past = self._blank(name, parent), None
        try:
            if not anew and (record := await asyncio.to_thread(self.archive.load, name)) is not None:
                past = await asyncio.to_thread(stored.restore, record, history.memory, self.archive)
        except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            history = self._blank(name, parent)
            history.notes.append(await self._set_aside(name, error))
        if past:
            await self.hub.rejoin(history.memory, *past)
        elif parent is not None and not anew:
            # Its start went unannounced, so its first edit has been made: it takes its parent's past.
            _inherit(history.memory, (await self._find(parent, None, anew=False)).history.memory)
            await self.hub.rejoin(history.memory, self.hub.snapshot, {})
        else:
            self.hub.join(history.memory)
        self.live[name] = LoadedConversation(history)
        return self.live[name]

    def _blank(self, name: str, parent: str | None) -> TurnRunner:
        history = TurnRunner(self.hub)
        history.memory.name, history.memory.parent = name, parent
        history.limit_bytes(_HOST_BYTES)
        return history

    async def _set_aside(self, name: str, error: Exception) -> str:
        aside = await asyncio.to_thread(self.archive.set_aside, name)
        for live in self.live.values():
            live.parts = None
        log().warning("conversation.damaged", conversation=name, cause=repr(error), moved_to=str(aside))
        logs.note(self.hub.catalog.root, "failure", cause=f"A stored conversation was set aside as {aside}: {error}")
        return "Note: this conversation's stored state was damaged and is set aside, so earlier problems count as old."

    async def _save(self, live: LoadedConversation) -> bool:
        memory, parts = live.history.memory, BlobWriter(live.parts)
        if not live.history.is_open:
            return True
        record = json.dumps(stored.encode(memory, self.hub.snapshot, self.hub.environments(), parts)).encode()
        try:
            if record != live.saved or parts.new:
                await asyncio.to_thread(self.archive.save, memory.name, record, parts)
        except OSError as error:
            log().warning("conversation.not_saved", conversation=memory.name, cause=str(error))
            logs.note(self.hub.catalog.root, "failure", cause=f"A conversation could not be stored: {error}")
            live.parts = None
            return False
        live.parts, live.saved = parts, record
        return True


def _inherit(child: ConversationState, parent: ConversationState) -> None:
    for change in parent.edits:
        child.edits.record(change)
        child.builder.edited(change.path)
        child.awaited.add(change.path)
    if child.baseline and parent.baseline:
        for name in ("reports", "swept", "unseen", "asked", "masked"):
            setattr(child.baseline, name, copy(getattr(parent.baseline, name)))
