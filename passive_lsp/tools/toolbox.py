"""The operations, as the Python API offers them. The command line and MCP call these same methods."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from typing import Any

from passive_lsp.engine import Engine, EngineConversation
from passive_lsp.queries import Position
from passive_lsp.system.paths import StrPath
from passive_lsp.tools import check, journal_report, navigation, proposals
from passive_lsp.tools.answer import DEFAULT_LIMIT, Answer, ToolError, validate_limit
from passive_lsp.tools.arguments import parse_position, path_in_root
from passive_lsp.tools.context import ToolContext
from passive_lsp.tools.previews import Preview
from passive_lsp.tools.refactoring import refactor

OPERATIONS = ("check", "definition", "references", "hover", "symbols", "actions", "rename", "rename_file", "log")
Run = Callable[[Coroutine[Any, Any, Answer]], Awaitable[Answer]]
"""A function that runs a coroutine on the engine's event loop, where a `ToolContext` must be used."""


class Tools:
    """The tools of one workspace or conversation. The object holds no state: each call gets a new context.

    A *position* is `path:line:column` or `path:line:name`. A question that has no answer raises `ToolError`.
    """

    def __init__(
        self,
        engine: Engine,
        conversation: EngineConversation | None = None,
        *,
        read_only: bool = False,
        run: Run = lambda work: work,
    ) -> None:
        self._new_context = partial(ToolContext, engine, conversation, read_only=read_only)
        self._run_as_is, self._secrets = run, engine.context.scanner.secrets

    async def check(
        self, paths: Iterable[StrPath] | StrPath = (), *, since: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Answer:
        """List the problems in these files or folders, or else in the edited files.

        With *since*, only the problems that are new since that commit are listed.
        """
        validate_limit(limit)
        listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if since is None:
            return await self._run_as_is(check.check(self._new_context(), listed, limit))
        return await self._run_as_is(check.check_since(self._new_context(), listed, since, limit))

    async def definition(self, position: str, *, limit: int = DEFAULT_LIMIT) -> Answer:
        validate_limit(limit)
        return await self._look_up(position, partial(navigation.definition, limit=limit))

    async def references(self, position: str, *, limit: int = DEFAULT_LIMIT) -> Answer:
        validate_limit(limit)
        return await self._look_up(position, partial(navigation.references, limit=limit))

    async def hover(self, position: str) -> Answer:
        return await self._look_up(position, navigation.hover)

    async def symbols(self, path: StrPath = ".", *, query: str = "", limit: int = DEFAULT_LIMIT) -> Answer:
        """List the outline of a file, or the symbols in a folder that match *query*."""
        validate_limit(limit)
        context = self._new_context()
        where = path_in_root(context.root, path)
        if not os.path.isdir(context.root / where):  # noqa: PTH112 - Path.is_dir can raise OSError.
            return await self._run(
                context.on_stable_files(lambda: navigation.file_symbols(context, where, query, limit))
            )
        if not query:
            raise ToolError("Name a file for its outline, or give a part of a name to search for.")
        return await self._run(
            context.on_stable_files(lambda: navigation.workspace_symbols(context, where, query, limit))
        )

    async def actions(self, position: str, *, pick: int | str | None = None, apply: bool = False) -> Answer:
        """Preview or apply the quick fixes and refactorings at a position, or on a whole `path:line`.

        *pick* selects one by its number or title.
        """
        context = self._new_context()
        return await self._run(
            refactor(
                context,
                Preview(context.root, "actions", position),
                lambda: proposals.actions(context, parse_position(context.root, position, allow_whole_line=True)),
                apply=apply,
                pick="" if pick is None else str(pick),
            )
        )

    async def rename(self, position: str, name: str, *, apply: bool = False) -> Answer:
        context = self._new_context()
        return await self._run(
            refactor(
                context,
                Preview(context.root, "rename", position, name),
                lambda: proposals.rename(context, parse_position(context.root, position), name),
                apply=apply,
            )
        )

    async def rename_file(self, old: StrPath, new: StrPath, *, apply: bool = False) -> Answer:
        """Move a file or folder, and update what imports it."""
        context = self._new_context()
        return await self._run(
            refactor(
                context,
                Preview(context.root, "rename_file", path_in_root(context.root, old), path_in_root(context.root, new)),
                lambda: proposals.rename_file(context, os.fspath(old), os.fspath(new)),
                apply=apply,
            )
        )

    async def log(
        self, about: StrPath = "", *, last: int = journal_report.DEFAULT_TURNS, export: bool = False
    ) -> Answer:
        """Explain what the model was told *about* a `path` or `path:line`, and why.

        With *export*, the answer is the evidence pack.
        """
        context = self._new_context()
        return await self._run_as_is(
            asyncio.to_thread(
                journal_report.read_journal, context.root, context.places, os.fspath(about), last, export=export
            )
        )

    def _run(self, work: Coroutine[Any, Any, Answer]) -> Awaitable[Answer]:
        """For work that shows a server's answers to queries. Diagnostics and the journal are redacted already."""

        async def redacted() -> Answer:
            try:
                answer = await work
            except ToolError as error:
                error.args = (self._secrets.redact(str(error)),)
                raise
            return Answer(self._secrets.redact(answer.text), self._secrets.redact_data(answer.data), answer.status)

        return self._run_as_is(redacted())

    async def _look_up(self, position: str, ask: Callable[[ToolContext, Position], Awaitable[Answer]]) -> Answer:
        """The position is read again for each try, since its file may have changed."""
        context = self._new_context()
        return await self._run(context.on_stable_files(lambda: ask(context, parse_position(context.root, position))))
