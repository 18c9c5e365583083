"""Gives the framework adapters one conversation for each message history, usable from any thread or event loop."""

import asyncio
import atexit
import logging
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from attrs import Factory, define

from passive_lsp import Conversation, Workspace, blocking
from passive_lsp.core.holds import MAX_HOLDS, notice_of_release
from passive_lsp.core.render import notice_for_person
from passive_lsp.integrations._tool_reports import EditsOf, ToolReport, ToolReporter
from passive_lsp.log import log
from passive_lsp.system.paths import StrPath

Project = StrPath | Workspace | Conversation | blocking.Workspace | blocking.Conversation
MAX_CONVERSATIONS = 64
NOTICE_LOGGER = "passive-lsp.notices"  # It lies outside `passive_lsp`, which is silent until logging is set up.
Reporting = Callable[[ToolReporter], ToolReport]
_running_tool_of: ContextVar[Conversation | None] = ContextVar("running_tool_of", default=None)
"""A history that begins inside another's tool call is that one's subagent."""


class StopOutcome(NamedTuple):
    """The text that holds a stop, and what the person should know. Either may be empty."""

    text: str = ""
    notice: str = ""

    def warn(self) -> None:
        """For a framework that has no way to address the person. Python shows this on standard error by default."""
        if self.notice:
            logging.getLogger(NOTICE_LOGGER).warning(self.notice)


class _OwnWorkspace:
    """A workspace that the adapter owns. It opens on first use, so an agent defined at import time starts nothing."""

    def __init__(self, root: StrPath) -> None:
        self._workspace = blocking.Workspace(root)
        self._lock = threading.Lock()
        self._is_open = self._is_closed = False

    def conversation(self, *, parent: Conversation | None) -> blocking.Conversation | None:
        with self._lock:
            if self._is_closed:
                return None
            if not self._is_open:
                self._workspace.__enter__()
                self._is_open = True
                atexit.register(self.close)
            return self._workspace.conversation(parent=parent)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._workspace.__exit__()
            atexit.unregister(self.close)

    def close_soon(self) -> None:
        """Close on a new thread. The garbage collector calls this, possibly on the thread that `close` waits for."""
        if self._is_open and not self._is_closed:
            threading.Thread(target=self.close, name="passive-lsp-close", daemon=False).start()


@define
class _Record:
    """A conversation, the attachment texts that it delivered (`told`), and the one that last blocked a stop."""

    chat: Conversation
    reporter: ToolReporter
    told: set[str] = Factory(set)
    last_stop_text: str | None = None
    holds: int = 0
    """How many stops have been held since one last passed."""


class ConversationCache:
    """An LRU cache of conversations, keyed by the adapter's id for a message history. An evicted one is closed.

    Given a folder, it owns the workspace too. Given a conversation, it uses that one for every key.
    """

    def __init__(self, project: Project, wait: float | None, edits_of: EditsOf | None = None) -> None:
        self._wait, self._edits_of = wait, edits_of
        self._lock = threading.Lock()
        self._by_key: OrderedDict[Hashable, _Record] = OrderedDict()
        self._is_closed = False
        self._source: _Record | _OwnWorkspace | Workspace | blocking.Workspace
        if isinstance(project, Conversation | blocking.Conversation):
            self._source = _Record(_awaitable(project), ToolReporter(edits_of))
        elif isinstance(project, Workspace | blocking.Workspace):
            self._source = project
        else:
            self._source = _OwnWorkspace(project)
            weakref.finalize(self, self._source.close_soon).atexit = False
        self.is_shared = isinstance(self._source, _Record)
        """Whether every key gets the same conversation."""

    async def begin(self, key: Hashable, parent: Conversation | None = None) -> Conversation | None:
        """Start the conversation for *key* if there is none yet, which fixes its baseline."""
        record = await self._record_for(key, parent)
        return record.chat if record else None

    async def before_turn(
        self, key: Hashable, reporting: Reporting = lambda _: ToolReport(), visible: Iterable[str] | None = None
    ) -> str | None:
        """Return the text for the next turn. *visible* are the attachments that the model can still read.

        If a delivered one is missing, the message history was compacted, trimmed or rolled back, so the unfixed
        problems are reported again.
        """
        if (record := await self._record_for(key)) is None:
            return None
        if visible is not None and not record.told.issubset(visible):
            await self.forget(key)
        report = reporting(record.reporter)
        for path in report.edited:
            record.chat.edited(path)
        if (attachment := await record.chat.before_turn(wait=self._wait, changes_by=report.changes_by)) is None:
            return None
        if attachment.fixed:
            record.last_stop_text = None
        record.told.add(attachment.text)
        return attachment.text

    async def before_stop(
        self, key: Hashable, reporting: Reporting = ToolReporter.before_stop, *, holds: bool
    ) -> StopOutcome:
        """Call this at every stop, even one that is never held, since what changes afterwards is not the agent's."""
        if (record := await self._record_for(key)) is None:
            return StopOutcome()
        report = reporting(record.reporter)
        if not holds:
            return StopOutcome()
        attachment = await record.chat.before_stop(changes_by=report.changes_by)
        notice = notice_for_person(await asyncio.to_thread(record.chat.unchecked))
        held, record.holds = record.holds, 0
        # Never block twice in a row with the same text. If the messages are trimmed at every turn, the conversation
        # forgets at every turn, and each problem would hold a stop again.
        if attachment is None or attachment.text == record.last_stop_text:
            return StopOutcome(notice=notice)
        if held >= MAX_HOLDS:
            await self.forget(key)  # The model has not heard this, and will in its next run.
            return StopOutcome(notice=f"{notice_of_release(attachment.diagnostics)}\n{notice}".rstrip())
        record.holds, record.last_stop_text = held + 1, attachment.text
        record.told.add(attachment.text)
        return StopOutcome(attachment.text, notice)

    async def forget(self, key: Hashable) -> None:
        if record := await self._record_for(key):
            record.told.clear()
            await asyncio.to_thread(record.chat.forget)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            conversations, self._by_key = self._by_key, OrderedDict()
        for record in conversations.values():
            record.chat.close()
        if isinstance(self._source, _OwnWorkspace):
            self._source.close()

    async def _record_for(self, key: Hashable, parent: Conversation | None = None) -> _Record | None:
        with self._lock:
            if self._is_closed:
                return None
            if isinstance(self._source, _Record):
                return self._source
            if key in self._by_key:
                self._by_key.move_to_end(key)
                return self._by_key[key]
        parent = parent or _running_tool_of.get()
        if isinstance(self._source, Workspace):
            chat = await self._source.conversation(parent=parent)
        elif made := await asyncio.to_thread(self._source.conversation, parent=parent):
            chat = _awaitable(made)
        else:
            return None
        with self._lock:
            record = (
                None if self._is_closed else self._by_key.setdefault(key, _Record(chat, ToolReporter(self._edits_of)))
            )
            spare = None if record and record.chat is chat else chat
            if len(self._by_key) > MAX_CONVERSATIONS:
                spare = self._by_key.popitem(last=False)[1].chat
                log().debug("history.evicted")
        if spare:
            await asyncio.to_thread(spare.close)
        return record


@contextmanager
def running_tool(chat: Conversation | None) -> Iterator[None]:
    token = _running_tool_of.set(chat)
    try:
        yield
    finally:
        _running_tool_of.reset(token)


def _awaitable(chat: Conversation | blocking.Conversation) -> Conversation:
    """Return the async conversation. A blocking turn on a thread cannot be cancelled, so its text would be lost."""
    return chat._inner if isinstance(chat, blocking.Conversation) else chat
