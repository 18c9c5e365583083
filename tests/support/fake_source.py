"""A `DiagnosticSource` with no process, for testing the engine's choices.

It reports each line `error: TEXT`, and each `needs NAME` for which no file says `has NAME`.
"""

import asyncio
import re
import sys
from typing import NamedTuple

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics
from passive_lsp.engine import Engine, EngineConversation
from passive_lsp.languages import LANGUAGES
from passive_lsp.source import NO_OVERLAY, SourceStatus
from tests.support.agent import PATIENCE


class Call(NamedTuple):
    method: str
    paths: list[str]
    overlay: dict[str, str]


class FakeServer:
    """What the runs of one fake server share: the log of calls, and what the test wants of the next."""

    def __init__(self):
        self.calls, self.starts = [], 0
        self.failures = []
        """Each call takes the first entry, and raises it unless it is None."""
        self.stalls_on = set()
        """A call about one of these files never returns."""
        self.may_answer, self.was_called = asyncio.Event(), asyncio.Event()
        self.may_rewind, self.was_rewound = asyncio.Event(), asyncio.Event()
        self.may_answer.set()
        self.may_rewind.set()

    def make_source(self, inputs):
        return FakeSource(self, inputs)

    def take_calls(self):
        calls, self.calls = self.calls, []
        return calls


class FakeSource:
    is_interruptible = True
    may_ignore_overlay = False

    def __init__(self, server, inputs):
        self._server, self._read, self._root = server, inputs.read, inputs.resolved.root
        self._is_started = False

    async def start(self):
        self._server.starts += 1
        self._is_started = True

    async def stop(self):
        self._is_started = False

    async def check(self, paths, emit, *, overlay=NO_OVERLAY, may_stay_closed=False):
        await self._answer(Call("check", list(paths), dict(overlay)), emit)
        return False

    async def sweep(self, paths, emit, *, overlay=NO_OVERLAY):
        await self._answer(Call("sweep", list(paths), dict(overlay)), emit)

    async def restore(self, paths):
        pass

    def files_changed(self, events):
        pass

    def flush(self, emit):
        pass

    def take_refresh(self):
        return False

    def queries(self):
        return None

    def status(self):
        return SourceStatus(is_started=self._is_started)

    async def _answer(self, call, emit):
        server = self._server
        server.calls.append(call)
        texts = {
            path: self._read(path) or "" for path in (*call.paths, *(file.name for file in self._root.glob("*.x")))
        }
        texts |= call.overlay
        server.was_called.set()
        await server.may_answer.wait()
        if server.stalls_on.intersection(call.paths):
            await asyncio.Event().wait()
        if call.overlay:
            server.was_rewound.set()
            await server.may_rewind.wait()
        if server.failures and (failure := server.failures.pop(0)):
            raise failure
        for path in call.paths:
            emit(path, FileDiagnostics(tuple(_problems(path, texts)), texts.get(path)))


def _problems(path, texts):
    for number, line in enumerate(texts.get(path, "").splitlines(), 1):
        if match := re.match(r"error: (.*)", line):
            yield Diagnostic(path=path, line=number, message=match[1])
        elif (match := re.match(r"needs (\w+)", line)) and not any(f"has {match[1]}" in t for t in texts.values()):
            yield Diagnostic(path=path, line=number, message=f"{match[1]} is missing")


class FakeProject:
    """An engine on the test's own event loop, with one conversation and the fake server for `.x` files."""

    def __init__(self, agent):
        self.agent, self.server = agent, FakeServer()

    async def open(self, fields, config):
        entry = {"command": [sys.executable], "languages": {".x": "x"}, "rewind": "project", **fields}
        catalog = Catalog(self.agent.root, LANGUAGES, {"servers": {"fake": entry}, "warm": False, **config})
        self.engine = await Engine.open(catalog, self.server.make_source)
        self.conversation = await EngineConversation.begin(self.engine)
        return self

    async def turn(self, wait=PATIENCE):
        draft = await self.conversation.draft_turn(wait)
        return draft and draft.deliver()

    async def stop(self):
        draft = await self.conversation.draft_stop(PATIENCE)
        return draft and draft.deliver()
