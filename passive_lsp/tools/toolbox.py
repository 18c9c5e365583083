"""The operations, as the Python API offers them. The command line and MCP call these same methods."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any

from passive_lsp.tools import check, journal_report, navigation, proposals
from passive_lsp.tools.answer import DEFAULT_LIMIT, Answer, ToolError, check_limit
from passive_lsp.tools.arguments import Position, StrPath, inside
from passive_lsp.tools.context import Desk
from passive_lsp.tools.previews import Preview
from passive_lsp.tools.refactoring import refactor

OPERATIONS = ("check", "definition", "references", "hover", "symbols", "actions", "rename", "rename_file", "log")
Run = Callable[[Coroutine[Any, Any, Answer]], Awaitable[Answer]]
"""Runs work on the event loop to which the desks belong."""


class Tools:
    """A *position* is `path:line:column` or `path:line:name`. A question that has no answer raises `ToolError`."""

    def __init__(self, new_desk: Callable[[], Desk], run: Run) -> None:
        self._new_desk, self._run = new_desk, run

    async def check(
        self, paths: Iterable[StrPath] | StrPath = (), *, since: str | None = None, limit: int = DEFAULT_LIMIT
    ) -> Answer:
        """All problems in these files or folders, or in the edited files. With *since*, those new since that commit."""
        check_limit(limit)
        listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if since is None:
            return await self._run(check.check(self._new_desk(), listed, limit))
        return await self._run(check.check_since(self._new_desk(), listed, since, limit))

    async def definition(self, position: str, *, limit: int = DEFAULT_LIMIT) -> Answer:
        check_limit(limit)
        desk = self._new_desk()
        return await self._run(
            desk.steady(lambda: navigation.definition(desk, Position.read(desk.root, position), limit))
        )

    async def references(self, position: str, *, limit: int = DEFAULT_LIMIT) -> Answer:
        check_limit(limit)
        desk = self._new_desk()
        return await self._run(
            desk.steady(lambda: navigation.references(desk, Position.read(desk.root, position), limit))
        )

    async def hover(self, position: str) -> Answer:
        desk = self._new_desk()
        return await self._run(desk.steady(lambda: navigation.hover(desk, Position.read(desk.root, position))))

    async def symbols(self, path: StrPath = ".", *, query: str = "", limit: int = DEFAULT_LIMIT) -> Answer:
        """The outline of a file, or the symbols in a folder that match *query*."""
        check_limit(limit)
        desk = self._new_desk()
        where = inside(desk.root, path)
        if not os.path.isdir(desk.root / where):  # noqa: PTH112 - Path's can raise
            return await self._run(desk.steady(lambda: navigation.file_symbols(desk, where, query, limit)))
        if not query:
            raise ToolError("Name a file for its outline, or give a part of a name to search for.")
        return await self._run(desk.steady(lambda: navigation.workspace_symbols(desk, where, query, limit)))

    async def actions(self, position: str, *, pick: int | str | None = None, apply: bool = False) -> Answer:
        """The quick fixes and refactorings at a position, or on a whole `path:line`. *pick* is a number or a title."""
        desk = self._new_desk()
        return await self._run(
            refactor(
                desk,
                Preview(desk.root, "actions", position),
                lambda: proposals.actions(desk, Position.read(desk.root, position, line_will_do=True)),
                apply=apply,
                pick="" if pick is None else str(pick),
            )
        )

    async def rename(self, position: str, name: str, *, apply: bool = False) -> Answer:
        desk = self._new_desk()
        return await self._run(
            refactor(
                desk,
                Preview(desk.root, "rename", position, name),
                lambda: proposals.rename(desk, Position.read(desk.root, position), name),
                apply=apply,
            )
        )

    async def rename_file(self, old: StrPath, new: StrPath, *, apply: bool = False) -> Answer:
        """Move a file or folder, and update what imports it."""
        desk = self._new_desk()
        return await self._run(
            refactor(
                desk,
                Preview(desk.root, "rename_file", inside(desk.root, old), inside(desk.root, new)),
                lambda: proposals.rename_file(desk, os.fspath(old), os.fspath(new)),
                apply=apply,
            )
        )

    async def log(
        self, about: StrPath = "", *, last: int = journal_report.DEFAULT_TURNS, export: bool = False
    ) -> Answer:
        """Why the model was told or not told *about* a `path` or `path:line`. *export* gives the evidence pack."""
        return await self._run(
            asyncio.to_thread(journal_report.log, self._new_desk().root, os.fspath(about), last, export=export)
        )
