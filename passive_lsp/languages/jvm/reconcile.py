"""Proof for jdtls. Its own pushes carry no version and may be about earlier texts, so it is ordered to check a file."""

import re
import time
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from lsprotocol import types

from passive_lsp.catalog.markers import folders_above
from passive_lsp.files.content import text_or_none
from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.proofs.base import EmitItems, Proof
from passive_lsp.lsp.proofs.publish import QUIET
from passive_lsp.lsp.session import Session

_SENTINEL = ".passive-lsp-barrier"
_MOST_ASKED = 3  # times
# These are problem ids of the Eclipse compiler, and of jdtls itself.
_SYNTAX_BIT = 0x40000000
_UNKNOWN_IMPORT = {"268435846"}
_UNKNOWN_NAME = {*_UNKNOWN_IMPORT, "16777218", "570425394"}
_NO_PROJECT = "16"
_OUTSIDE_THE_BUILD = {_NO_PROJECT, "32"}
_NOT_FETCHED = re.compile(r"Missing artifact \S+|Unresolved dependency: \S+|Non-resolvable \w+ POM")


class Reconcile(Proof):
    """The command publishes a file's problems before it replies."""

    # It may read an open file again from the disk, and a range would then leave the end of that text in place.
    handshake = Handshake(sends_settings=True)
    accepts_pushes = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._has_unread_events = False
        self._is_loaded = False
        self._proved_at = 0.0

    def notice_disk(self, *, files_came_or_went: bool) -> None:
        self._has_unread_events |= files_came_or_went

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        if self._has_unread_events:
            await self._await_events()
        await self._take_in_changes(paths)
        for path in paths:
            items = await self._problems_of(path)
            if any(map(_is_syntax_error, items)):
                # A change that meets the server's own reading of the disk can leave part of the text there twice.
                self.session.documents.change(path, self.session.documents.open[path].text)
                items = await self._problems_of(path)
            if not self._is_loaded and _has_code(items, _UNKNOWN_NAME | _OUTSIDE_THE_BUILD):
                # A class in a file of another name is found only by the index, and the build's faults come after it.
                await self._await_events()
                await self.session.activity(QUIET)
                self._is_loaded = True
                items = await self._problems_of(path)
            self.mark(path, cause := self._why_only_syntax(path, items))
            answer(path, list(filter(_is_syntax_error, items)) if cause else items)
        self._proved_at = time.monotonic()

    async def _take_in_changes(self, paths: Sequence[str]) -> None:
        """A change that closely follows another can make the server forget the first, until that file is checked."""
        documents = self.session.documents
        if documents.dependency_changed_at > self._proved_at:
            unread = [path for path, document in documents.open.items() if not document.answered]
            for path in unread if len({*unread, *paths}) > 1 else ():
                await self._problems_of(path)
                self.advanced_at = time.monotonic()

    async def _problems_of(self, path: str) -> list[Any]:
        session = self.session
        # The flags keep a file outside the build to a syntax check, and make the server finish its own work first.
        arguments = [session.documents.uri(path), "thisFile", True, True]
        command = types.ExecuteCommandParams("java.project.refreshDiagnostics", arguments)
        for _ in range(_MOST_ASKED):
            earlier = session.handlers.published.get(path)
            await session.ask(types.WORKSPACE_EXECUTE_COMMAND, command)
            session.documents.open[path].answered = True
            if (latest := session.handlers.published.get(path)) and latest is not earlier:
                return latest.items
        # It says nothing at all about a file in a module that has no Java, such as the top of a build.
        return [{"code": _NO_PROJECT}]

    async def _await_events(self) -> None:
        """The server takes file events in order, once it has loaded, and answers each deletion with a publish."""
        session, documents = self.session, self.session.documents
        documents.show(_SENTINEL, "")
        try:
            event = types.FileEvent(documents.uri(_SENTINEL), types.FileChangeType.Deleted)
            session.connection.notify(
                types.WORKSPACE_DID_CHANGE_WATCHED_FILES, types.DidChangeWatchedFilesParams([event])
            )
            await session.until(lambda: _SENTINEL in session.handlers.published)
            self._has_unread_events = False
        finally:
            documents.close(_SENTINEL)
            session.handlers.forget_files([_SENTINEL])

    def _why_only_syntax(self, path: str, items: list[Any]) -> str:
        if _has_code(items, _OUTSIDE_THE_BUILD):
            return "it is in no build that jdtls could import offline, so only its syntax is checked"
        if _has_code(items, _UNKNOWN_IMPORT) and (fault := self._fault_of_build(path)):
            return f"only its syntax is checked until the build has fetched its dependencies ({fault})"
        if any(item.get("severity") == 1 and not _is_syntax_error(item) for item in items) and self._lacks_lombok(path):
            return "only its syntax is checked, since the build uses Lombok and jdtls runs without Lombok's Java agent"
        return ""

    def _lacks_lombok(self, path: str) -> bool:
        """Without the agent, every use of what Lombok generates is an error."""
        resolved = self.session.resolved
        options = (*resolved.server.command, self.session.variables.get("JAVA_TOOL_OPTIONS", ""))
        above = folders_above((resolved.workspace / path).parent, resolved.root)
        builds = (text_or_none(folder / name) or "" for folder in above for name in resolved.server.roots)
        return not any("lombok" in option for option in options) and any("lombok" in text for text in builds)

    def _fault_of_build(self, path: str) -> str:
        """The server publishes these for a module's folder, or for the build file in it."""
        above, language_of = PurePosixPath(path).parents, self.session.resolved.server.language_of
        for other, publication in self.session.handlers.published.items():
            place = PurePosixPath(other)
            if not language_of(other) and (place in above or (place.suffix and place.parent in above)):
                for item in publication.items:
                    if found := _NOT_FETCHED.search(item["message"]):
                        return found[0]
        return ""


def _has_code(items: list[Any], codes: set[str]) -> bool:
    return any(item.get("code") in codes for item in items)


def _is_syntax_error(item: Any) -> bool:
    code = str(item.get("code"))
    return code.isdecimal() and bool(int(code) & _SYNTAX_BIT)
