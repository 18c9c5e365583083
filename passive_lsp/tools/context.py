"""One tool call's access to the engine."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, FileDiagnostics
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.render import Unchecked
from passive_lsp.engine import Checker, Engine, EngineConversation
from passive_lsp.queries import Queries
from passive_lsp.source import DiagnosticSource, NoAnswer
from passive_lsp.tools.answer import ToolError

T = TypeVar("T")
NewProblems = tuple[list[Diagnostic], list[Unchecked]]

_ATTEMPTS = 3
_QUERY_TIMEOUTS = 8
_WIDE_CHECK_SECONDS = 300


class ToolContext:
    """Owns the list of checkers that one call has used. Its coroutines must run on the engine's event loop."""

    def __init__(self, engine: Engine, conversation: EngineConversation | None, *, read_only: bool) -> None:
        if engine.is_closed:
            raise RuntimeError("The workspace is closed. Use its tools inside the `with` statement.")
        self._engine, self._conversation, self.read_only = engine, conversation, read_only
        self.root, self.router = engine.catalog.root, engine.context.router
        self.places = engine.context.scanner.places
        self._used: dict[str, Checker] = {}

    def paths(self) -> Collection[str]:
        """Return the files that are not ignored."""
        return self._engine.context.scanner.paths

    def edited(self) -> tuple[set[str], bool]:
        """Return the edited files, and whether the call belongs to a conversation.

        If it does, these are that conversation's edits. Otherwise they are the edits of all conversations, and
        where there is no git to ask, all changes since the engine was opened.
        """
        if self._conversation:
            return set(self._conversation.edited_paths), True
        changed = () if self._engine.context.scanner.has_git else self._engine.changed_paths
        return {*self._engine.context.edited_paths(), *changed}, False

    def paths_with_problems(self) -> set[str]:
        """Return the files that had problems when they were last checked."""
        registry, checkers = self._engine.context.registry, self._engine.dispatcher.checkers
        keys = (ResultKey(checker.key, path) for checker in checkers for path in registry.paths_of(checker.key))
        return {key.path for key in keys if (registry.latest(key) or CLEAN).diagnostics}

    def is_left_out(self, item: Unchecked) -> bool:
        """Whether the file has no result because the project's own checks leave it out, and not for a failure."""
        causes = (checker.uncovered.get(item.path) for checker in self._engine.dispatcher.checkers)
        return item.reason in causes or self.router.is_out_of_scope(item.path)

    async def on_stable_files(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run *work*, and run it again if the files of a server that it used changed meanwhile."""
        await self._scan()
        for _ in range(_ATTEMPTS):
            with self._engine.recording_changes() as changes:
                try:
                    result = await work()
                except OSError as error:
                    raise ToolError(f"A file could not be read: {error}") from error
                await self._scan()
            if not any(checker.scope.is_changed_by(changes) for checker in self._used.values()):
                return result
        raise ToolError("The files kept changing while the server was asked. Ask again when they are at rest.")

    async def query(self, resolved: ResolvedServer, job: Callable[[Queries], Awaitable[T]]) -> T:
        """Run *job* with sole use of the server, or raise `NoAnswer`. The job may be cancelled and run again."""

        async def run(source: DiagnosticSource) -> T:
            if (queries := source.queries()) is None:
                raise NoAnswer("only checks files, and answers no other questions")
            return await job(queries)

        # Each request has its own deadline. This one also covers the wait for a server that is busy or cannot start.
        seconds = resolved.server.startup_timeout + _QUERY_TIMEOUTS * resolved.server.request_timeout
        try:
            async with asyncio.timeout(seconds):
                return await self._checker(resolved).request(run)
        except TimeoutError:
            raise NoAnswer(f"gave no answer within {seconds:g} s") from None

    async def check(self, resolved: ResolvedServer, paths: Sequence[str]) -> tuple[dict[str, FileDiagnostics], str]:
        """Check the files. Return the classified answers that came, and the cause if some did not."""
        answers: dict[str, FileDiagnostics] = {}

        async def run(source: DiagnosticSource) -> None:
            answers.clear()  # The job runs again if it is interrupted, and the files may have changed by then.
            await source.check(paths, answers.__setitem__)

        try:
            await self._checker(resolved).request(run)
        except NoAnswer as error:
            cause = str(error)
        else:
            cause = "" if answers.keys() >= set(paths) else "gave no answer"
        return {
            path: self._used[resolved.key].classify(report).without_dropped() for path, report in answers.items()
        }, cause

    async def files_containing(self, resolved: ResolvedServer, word: str) -> list[str]:
        return await asyncio.to_thread(self._checker(resolved).scope.dependents.words.naming, [word])

    @asynccontextmanager
    async def tracking_problems(
        self, earlier: Mapping[str, str | None]
    ) -> AsyncIterator[Callable[[], Awaitable[NewProblems]]]:
        """Yield a function that lists the problems that are new since now, or since the *earlier* file texts."""
        conversation = await EngineConversation.begin_earlier(self._engine, earlier)
        try:
            yield partial(conversation.check_everything, _WIDE_CHECK_SECONDS)
        finally:
            conversation.close()

    def _checker(self, resolved: ResolvedServer) -> Checker:
        if self._engine.is_closed:
            raise NoAnswer("was shut down")
        self._used[resolved.key] = self._engine.dispatcher.checker_for(resolved)
        return self._used[resolved.key]

    async def _scan(self) -> None:
        await self._engine.scan(programs="all")
        if not self._engine.is_up_to_date:
            raise ToolError("The files could not be scanned, because of an internal error. The log describes it.")
