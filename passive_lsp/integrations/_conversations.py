"""What the framework adapters share: a conversation for each model history, usable from any thread or event loop."""

import asyncio
import atexit
import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Iterable

from attrs import Factory, define

from passive_lsp import Conversation, Workspace, blocking
from passive_lsp.log import log

Project = str | os.PathLike[str] | Workspace | Conversation | blocking.Workspace | blocking.Conversation
MAX_CONVERSATIONS = 64


class _OwnWorkspace:
    """Opens on first use, so that an agent defined at import time starts nothing."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self._workspace = blocking.Workspace(root)
        self._lock = threading.Lock()
        self._is_open = self._is_closed = False

    def conversation(self) -> blocking.Conversation | None:
        with self._lock:
            if self._is_closed:
                return None
            if not self._is_open:
                self._workspace.__enter__()
                self._is_open = True
                atexit.register(self.close)
            return self._workspace.conversation()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._workspace.__exit__()
            atexit.unregister(self.close)

    def close_soon(self) -> None:
        """For the garbage collector, which may run on the very thread that closing waits for."""
        if self._is_open and not self._is_closed:
            threading.Thread(target=self.close, name="passive-lsp-close", daemon=False).start()


@define
class _Record:
    chat: Conversation
    told: set[str] = Factory(set)
    held_for: str | None = None


class ConversationCache:
    """Keys name histories. The least recently used is closed to make room."""

    def __init__(self, project: Project, wait: float | None) -> None:
        self._wait = wait
        self._lock = threading.Lock()
        self._by_key: OrderedDict[Hashable, _Record] = OrderedDict()
        self._is_closed = False
        self._source: _Record | _OwnWorkspace | Workspace | blocking.Workspace
        if isinstance(project, Conversation | blocking.Conversation):
            self._source = _Record(_awaitable(project))
        elif isinstance(project, Workspace | blocking.Workspace):
            self._source = project
        else:
            self._source = _OwnWorkspace(project)
            weakref.finalize(self, self._source.close_soon).atexit = False
        self.are_one = isinstance(self._source, _Record)

    async def begin(self, key: Hashable) -> None:
        """Takes the baseline, if this history has none yet."""
        await self._history(key)

    async def before_turn(self, key: Hashable, visible: Iterable[str] | None = None) -> str | None:
        """*visible* are the attachments that the model can still read.

        If one is missing, the history was compacted, trimmed or rolled back, and what stands is told again.
        """
        if (history := await self._history(key)) is None:
            return None
        if visible is not None and not history.told.issubset(visible):
            await self.forget(key)
        if (attachment := await history.chat.before_turn(wait=self._wait)) is None:
            return None
        if attachment.fixed:
            history.held_for = None
        history.told.add(attachment.text)
        return attachment.text

    async def before_stop(self, key: Hashable) -> str | None:
        if (history := await self._history(key)) is None:
            return None
        attachment = await history.chat.before_stop()
        # A history that is trimmed at every turn forgets at every turn, and must still be able to end.
        if attachment is None or attachment.text == history.held_for:
            return None
        history.held_for = attachment.text
        history.told.add(attachment.text)
        return attachment.text

    async def forget(self, key: Hashable) -> None:
        if history := await self._history(key):
            history.told.clear()
            await asyncio.to_thread(history.chat.forget)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            conversations, self._by_key = self._by_key, OrderedDict()
        for history in conversations.values():
            history.chat.close()
        if isinstance(self._source, _OwnWorkspace):
            self._source.close()

    async def _history(self, key: Hashable) -> _Record | None:
        with self._lock:
            if self._is_closed:
                return None
            if isinstance(self._source, _Record):
                return self._source
            if key in self._by_key:
                self._by_key.move_to_end(key)
                return self._by_key[key]
        if isinstance(self._source, Workspace):
            chat = await self._source.conversation()
        elif made := await asyncio.to_thread(self._source.conversation):
            chat = _awaitable(made)
        else:
            return None
        with self._lock:
            history = None if self._is_closed else self._by_key.setdefault(key, _Record(chat))
            spare = None if history and history.chat is chat else chat
            if len(self._by_key) > MAX_CONVERSATIONS:
                spare = self._by_key.popitem(last=False)[1].chat
                log().debug("history.evicted")
        if spare:
            await asyncio.to_thread(spare.close)
        return history


def _awaitable(chat: Conversation | blocking.Conversation) -> Conversation:
    """A blocking turn on a thread could not be cancelled, and would still drain."""
    return chat._inner if isinstance(chat, blocking.Conversation) else chat
