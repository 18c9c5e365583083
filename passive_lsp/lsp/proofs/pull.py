"""Proof by asking: a reply is about the texts sent before the request."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from lsprotocol import types

from passive_lsp.files.scan_result import FileEvent
from passive_lsp.lsp.connection import ResponseError
from passive_lsp.lsp.convert import relative_path
from passive_lsp.lsp.handshake import Handshake
from passive_lsp.lsp.proofs.base import EmitItems, Proof, ask_each
from passive_lsp.lsp.session import Session

_BETWEEN_PAUSES = 0.002  # seconds. Taking in the findings of a large project must not hold up the event loop.
_MOST_TRIES = 3  # A server may show progress for the pull itself, and so for every try.


class Pull(Proof):
    """Sends `textDocument/diagnostic`. It owns the result ids of the last sweep, and which files were probed."""

    handshake = Handshake(advertises_pull=True, sends_ranges=True)
    accepts_pushes = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._swept: dict[str, tuple[str, list[Any]]] = {}
        self._probed: set[str] = set()
        self._has_loaded = False

    def notice_files(self, events: Mapping[str, FileEvent]) -> None:
        super().notice_files(events)
        self._probed.difference_update(path for path, event in events.items() if event is FileEvent.DELETED)

    async def prove(self, paths: Sequence[str], answer: EmitItems) -> None:
        if self.session.resolved.server.skips_excluded_files and self.session.resolved.chosen:
            await self._probe(paths)
        await ask_each(paths, self._pull, answer)

    async def sweep(self, paths: Sequence[str], answer: EmitItems) -> None:
        if self.session.resolved.server.sweep != "workspace":
            await self.prove(paths, answer)
            return
        uri = self.session.documents.uri
        known = [types.PreviousResultId(uri(path), result_id) for path, (result_id, _) in self._swept.items()]
        # With nothing to report the server would hold the request open; it answers at once to an unknown id.
        made_up = types.PreviousResultId((self.session.resolved.root / "__none__.py").as_uri(), "x")
        params = types.WorkspaceDiagnosticParams([*known, made_up])
        for entry in _items(await self.session.ask(types.WORKSPACE_DIAGNOSTIC, params)):
            path = relative_path(entry.get("uri"), self.session.resolved.workspace, self._swept)
            if path is None or entry.get("kind") == "unchanged":
                continue
            if items := _items(entry):
                self._swept[path] = str(entry.get("resultId")), items
            else:
                self._swept.pop(path, None)
        resumed = time.monotonic()
        for path, (_, items) in list(self._swept.items()):
            answer(path, items)
            if time.monotonic() - resumed > _BETWEEN_PAUSES:
                await asyncio.sleep(0)
                resumed = time.monotonic()

    async def _probe(self, paths: Sequence[str]) -> None:
        """A server that says nothing of a syntax error does not check the file. New settings start a new server."""
        documents, name = self.session.documents, self.session.resolved.server.name
        texts = {path: documents.open[path].text for path in (documents.open.keys() & paths) - self._probed}

        def note(path: str, items: list[Any]) -> None:
            self._probed.add(path)
            self.mark(path, "" if items else f"the configuration of {name} leaves it out")

        try:
            for path, text in texts.items():
                documents.change(path, f"{text}\n) $ (\n")  # It stays an error if it closes a bracket.
            with suppress(ResponseError):  # The file's own check reports that.
                await ask_each(list(texts), self._pull, note)
        finally:
            for path, text in texts.items():
                documents.change(path, text)

    async def _pull(self, path: str) -> list[Any]:
        """A server that is still loading the project may call every file clean, so its progress must end first."""
        if self._has_loaded:
            return await self._request(path)
        handlers = self.session.handlers
        for _ in range(_MOST_TRIES):
            await self.session.until(lambda: not handlers.in_progress)
            begun = handlers.begun
            items = await self._request(path)
            if handlers.begun == begun:
                break
        self._has_loaded = True
        return items

    async def _request(self, path: str) -> list[Any]:
        offer = self.session.capabilities.get("diagnosticProvider")
        name = offer.get("identifier") if isinstance(offer, dict) else None
        params = types.DocumentDiagnosticParams(self.session.documents.identifier(path), identifier=name)
        return _items(await self.session.ask(types.TEXT_DOCUMENT_DIAGNOSTIC, params))


def _items(reply: object) -> list[Any]:
    if isinstance(reply, dict) and isinstance(items := reply.get("items"), list):
        return items
    raise ResponseError(None, "the reply held no list of diagnostics")
