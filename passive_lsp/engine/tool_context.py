"""Lends the workspace to the tools for one call. `tools/context.py` says what each method promises."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.core.edits import Change
from passive_lsp.core.registry import ResultKey
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.conversation.turn import TurnRunner
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.snapshot import Snapshot
from passive_lsp.lsp.client import LspClient
from passive_lsp.lsp.queries import ServerQueries
from passive_lsp.queries import Queries
from passive_lsp.source import NoAnswer
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.context import Survey, T
from passive_lsp.tools.toolbox import Run, Tools

_ATTEMPTS = 3
_SURVEY_SECONDS = 300


def tools_of(
    hub: Engine, memory: ConversationState | None = None, *, read_only: bool = False, run: Run = lambda work: work
) -> Tools:
    return Tools(partial(EngineToolContext, hub, memory, read_only=read_only), run)


class EngineToolContext:
    def __init__(self, hub: Engine, memory: ConversationState | None, *, read_only: bool) -> None:
        if hub.is_closed:
            raise RuntimeError("The workspace is closed. Use its tools inside the `with` statement.")
        self._hub, self._memory, self.read_only = hub, memory, read_only
        self.root, self.router = hub.site.tree.root, hub.site.router
        self._used: dict[str, Checker] = {}

    def paths(self) -> Collection[str]:
        return self._hub.site.tree.paths

    def edited(self) -> tuple[set[str], bool]:
        memories = [self._memory] if self._memory else self._hub.site.memories
        edited = {path for memory in memories for path in memory.edits.changes}
        is_all_we_know = not self._memory and self._hub.site.tree.moves is None  # there is no git to ask
        return edited.union(self._hub.snapshot.since if is_all_we_know else ()), self._memory is not None

    def troubled(self) -> set[str]:
        registry = self._hub.site.registry
        keys = (ResultKey(server, path) for server in self._hub.checkers for path in registry.paths_of(server))
        return {key.path for key in keys if (registry.latest(key) or FileDiagnostics()).diagnostics}

    async def steady(self, work: Callable[[], Awaitable[T]]) -> T:
        await self._hub.scan()
        for _ in range(_ATTEMPTS):
            before = dict(self._hub.snapshot.since)
            try:
                result = await work()
            except OSError as error:
                raise ToolError(f"A file could not be read: {error}") from error
            await self._hub.scan()
            now = self._hub.snapshot.since
            changes = [Change(path, before.get(path), now[path]) for path in now if before.get(path, 0) != now[path]]
            if not any(checker.territory.is_changed_by(changes) for checker in self._used.values()):
                return result
        raise ToolError("The files kept changing while the server was asked. Ask again when they are at rest.")

    async def query(self, resolved: ResolvedServer, job: Callable[[Queries], Awaitable[T]]) -> T:
        return await self._request(resolved, lambda client: job(ServerQueries(client)))

    async def check(self, resolved: ResolvedServer, paths: Sequence[str]) -> tuple[dict[str, FileDiagnostics], str]:
        answers: dict[str, FileDiagnostics] = {}

        async def job(client: LspClient) -> None:
            answers.clear()  # The job runs again if it is interrupted, and the files may have changed by then.
            await client.check(paths, answers.__setitem__)

        try:
            await self._request(resolved, job)
        except NoAnswer as error:
            cause = str(error)
        else:
            cause = "" if answers.keys() >= set(paths) else "gave no answer"
        return {path: self._used[resolved.key].results.read(report) for path, report in answers.items()}, cause

    async def _request(self, resolved: ResolvedServer, job: Callable[[LspClient], Awaitable[T]]) -> T:
        if self._hub.is_closed:
            raise NoAnswer("was shut down")
        self._used[resolved.key] = self._hub.checker(resolved)
        return await self._used[resolved.key].errands.run(job)

    async def naming(self, resolved: ResolvedServer, word: str) -> list[str]:
        return await asyncio.to_thread(self._used[resolved.key].territory.dependents.words.naming, [word])

    @asynccontextmanager
    async def observe(self, earlier: Mapping[str, str | None]) -> AsyncIterator[Callable[[], Awaitable[Survey]]]:
        """It is a conversation that nobody listens to."""
        hub, history = self._hub, TurnRunner(self._hub, with_baseline=True)
        await hub.scan()
        try:
            if earlier:
                then = Snapshot(hub.snapshot.contents(), dict(earlier), hub.snapshot.git_steps)
                await hub.rejoin(history.memory, then, {})
            else:
                hub.join(history.memory)
            yield partial(history.survey, _SURVEY_SECONDS)
        finally:
            hub.leave(history.memory)
