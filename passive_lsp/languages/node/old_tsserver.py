"""Proof for typescript-language-server before 4.4, which passes no request of ours on to tsserver."""

import asyncio
import itertools
import os
import re
from pathlib import Path
from typing import Any

from passive_lsp.catalog.markers import read_marker
from passive_lsp.languages.node import guessed_options
from passive_lsp.languages.node.tsserver import TypeScript
from passive_lsp.lsp.session import Session
from passive_lsp.system.paths import relative_name

_OLD_RELEASE = re.compile(r"[0-3]\.|4\.[0-3]\.")
_HINT = 4


def is_old_release(session: Session) -> bool:
    """The release is read from the server's package, since it decides what we say of ourselves at the start."""
    original = session.resolved.copy_of or session.resolved  # On a copy, the command may begin with a launcher.
    package = Path(os.path.realpath(original.server.command[0])).parent.parent
    is_its_package = read_marker(package, "package.json#name") == "typescript-language-server"
    return is_its_package and bool(_OLD_RELEASE.match(str(read_marker(package, "package.json#version"))))


class OldTsserver(TypeScript):
    """Its pushes have no version, but it checks files in the order of their changes.

    So we change a made-up file last, to hold a syntax error in a new place. The push of that error ends the wait.
    """

    accepts_pushes = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._last_file = relative_name(session.resolved.root / "__last__.ts", session.resolved.workspace)
        self._columns = itertools.cycle(range(1000))
        self._one_round = asyncio.Lock()
        self._wanted: set[str] = set()
        self._was_interrupted = False

    async def _check(self, path: str) -> list[Any]:
        items = await super()._check(path)
        # It cannot say whether `tsconfig.json` includes the file, so it may have guessed the options.
        return guessed_options.sorted_out(items) if self._has_types_checked(path) else items

    async def _has_project(self, path: str) -> bool:
        return True

    async def _diagnose(self, path: str) -> list[Any]:
        self._wanted.add(path)
        await asyncio.sleep(0)  # Files that are asked about together share a round.
        async with self._one_round:
            if path in self._wanted:
                await self._check_wanted()
        return [item for item in self._pushed(path) if item.get("severity") != _HINT]

    async def _check_wanted(self) -> None:
        documents, column = self.session.documents, next(self._columns)
        paths = self._wanted & documents.open.keys()
        for path in paths:
            documents.change(path, documents.open[path].text)
        if self._was_interrupted:  # The made-up file may still have its earlier place in the server's queue.
            documents.close(self._last_file)
        self._was_interrupted = True
        documents.show(self._last_file, f"{' ' * column})")
        start = {"line": 0, "character": column}
        await self.session.until(
            lambda: any(item.get("range", {}).get("start") == start for item in self._pushed(self._last_file))
        )
        self._was_interrupted = False
        self._wanted -= paths

    def _pushed(self, path: str) -> list[dict[str, Any]]:
        publish = self.session.handlers.published.get(path)
        return [item for item in publish.items if isinstance(item, dict)] if publish else []
