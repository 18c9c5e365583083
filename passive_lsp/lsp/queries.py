"""The questions of the `Queries` protocol, as LSP requests."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from lsprotocol import types

from passive_lsp.core.diagnostic import Diagnostic, split_lines
from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.content import stamp_of, text_or_none
from passive_lsp.lsp.client import LspClient
from passive_lsp.lsp.convert import relative_path, to_json, to_offset
from passive_lsp.lsp.fix_hints import collect_hints
from passive_lsp.lsp.replies import PlaceReader, enabled_actions, read_action, read_hover, read_workspace_edit, uris_in
from passive_lsp.queries import CodeAction, Feature, FileOperation, Place, Position
from passive_lsp.source import NoAnswer, ServerTimeout

# Each feature has a request method, and a key under which the server's capabilities announce it.
_FEATURES = {
    Feature.DEFINITIONS: (types.TEXT_DOCUMENT_DEFINITION, "definitionProvider"),
    Feature.REFERENCES: (types.TEXT_DOCUMENT_REFERENCES, "referencesProvider"),
    Feature.HOVER: (types.TEXT_DOCUMENT_HOVER, "hoverProvider"),
    Feature.FILE_SYMBOLS: (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, "documentSymbolProvider"),
    Feature.WORKSPACE_SYMBOLS: (types.WORKSPACE_SYMBOL, "workspaceSymbolProvider"),
    Feature.CODE_ACTIONS: (types.TEXT_DOCUMENT_CODE_ACTION, "codeActionProvider"),
    Feature.RENAME: (types.TEXT_DOCUMENT_RENAME, "renameProvider"),
    Feature.FILE_MOVE: (types.WORKSPACE_WILL_RENAME_FILES, "workspace.fileOperations.willRename"),
}


class ServerQueries:
    """Implements `Queries` for one job. It owns the raw form of the code actions that it has returned."""

    def __init__(self, client: LspClient) -> None:
        self._client, self._session = client, client.session
        self.resolved = client.session.resolved
        self._kept_open: Sequence[str] = ()
        self._raw_actions: list[Any] = []

    def supports(self, feature: Feature) -> bool:
        return self._has_capability(*_FEATURES[feature])

    async def open(self, paths: Sequence[str]) -> None:
        # A server that is still loading gives empty replies. A finished check proves that it has read the files.
        self._kept_open = paths[:1]
        try:
            await self._client.check(paths, lambda path, report: None)
        except NoAnswer:
            if self._session.handlers.health_error or not self._client.proof.can_be_interrupted:
                raise

    async def definitions(self, position: Position) -> list[Place]:
        params = types.DefinitionParams(self._document(position.path), self._lsp_position(position))
        with _rejecting_malformed():
            reply = await self._ask(types.TEXT_DOCUMENT_DEFINITION, params)
            return self._place_reader().locations(reply)

    async def references(self, position: Position) -> list[Place]:
        context = types.ReferenceContext(include_declaration=True)
        params = types.ReferenceParams(context, self._document(position.path), self._lsp_position(position))
        with _rejecting_malformed():
            reply = await self._ask(types.TEXT_DOCUMENT_REFERENCES, params)
            return self._place_reader().locations(reply)

    async def hover(self, position: Position) -> str:
        params = types.HoverParams(self._document(position.path), self._lsp_position(position))
        with _rejecting_malformed():
            return read_hover(await self._ask(types.TEXT_DOCUMENT_HOVER, params))

    async def file_symbols(self, path: str) -> list[Place]:
        document = self._document(path)
        with _rejecting_malformed():
            reply = await self._ask(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.DocumentSymbolParams(document))
            return list(self._place_reader().symbols(reply, document.uri))

    async def workspace_symbols(self, query: str) -> list[Place]:
        with _rejecting_malformed():
            reply = await self._ask(types.WORKSPACE_SYMBOL, types.WorkspaceSymbolParams(query))
            return list(self._place_reader().symbols(reply))

    async def rename(self, position: Position, name: str) -> list[FileOperation]:
        params = types.RenameParams(self._document(position.path), self._lsp_position(position), name)
        with _rejecting_malformed():
            return read_workspace_edit(await self._ask(types.TEXT_DOCUMENT_RENAME, params), self._session.encoding)

    async def file_move(self, old: str, new: str) -> list[FileOperation]:
        uri = self._session.documents.uri
        params = types.RenameFilesParams([types.FileRename(uri(old), uri(new))])
        with _rejecting_malformed():
            reply = await self._ask(types.WORKSPACE_WILL_RENAME_FILES, params)
            return read_workspace_edit(reply, self._session.encoding)

    async def code_actions(self, position: Position) -> list[CodeAction]:
        end = self._lsp_position(position, len(position.code) + 1 if position.is_whole_line else None)
        # The diagnostics go back exactly as the server sent them, because servers keep their fixes in them.
        on_line = [item for item in self._client.items_of(position.path) if _covers(item, position.text_line - 1)]
        params = {
            "textDocument": to_json(self._document(position.path)),
            "range": to_json(types.Range(self._lsp_position(position), end)),
            "context": {"diagnostics": on_line},
        }
        with _rejecting_malformed():
            raw_actions = enabled_actions(await self._ask(types.TEXT_DOCUMENT_CODE_ACTION, params))
            first_id = len(self._raw_actions)
            self._raw_actions += raw_actions
            return [read_action(raw, number) for number, raw in enumerate(raw_actions, first_id)]

    async def operations_of(self, action: CodeAction) -> list[FileOperation] | None:
        raw = self._raw_actions[action.id]
        with _rejecting_malformed():
            edit = raw.get("edit") or await self._resolve_edit(raw)
            return read_workspace_edit(edit, self._session.encoding) if edit else None

    async def fix_hints(self, diagnostic: Diagnostic) -> list[str]:
        return await collect_hints(self, diagnostic, self._lines_of)

    async def _resolve_edit(self, raw_action: Any) -> Any:
        can_resolve = self._has_capability(types.CODE_ACTION_RESOLVE, "codeActionProvider.resolveProvider")
        if isinstance(raw_action.get("command"), str) or not can_resolve:
            return None
        try:
            return (await self._ask(types.CODE_ACTION_RESOLVE, raw_action)).get("edit")
        except ServerTimeout:
            raise
        except NoAnswer:  # A server may offer an action, and find out only now that it does not apply.
            return None

    async def _ask(self, method: str, params: object) -> Any:
        reply = await self._client.ask(method, params)
        # Servers differ in whether a byte-order mark counts as a column in a file that they read from disk.
        # If the reply names such files, they are opened without the mark and the request is repeated.
        # The same goes for a notebook, whose lines a server counts in its own way until we have opened it.
        if unsure := [path for path in self._closed_files_in(reply) if is_notebook(path) or self._has_bom(path)]:
            await self.open([*self._kept_open, *unsure][: self.resolved.server.max_open])
            return await self._client.ask(method, params)
        return reply

    def _has_capability(self, method: str, dotted_key: str) -> bool:
        value: Any = self._session.capabilities
        for key in dotted_key.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value not in (None, False) or method in self._session.handlers.registered.values()

    def _document(self, path: str) -> types.TextDocumentIdentifier:
        return self._session.documents.identifier(path)

    def _lsp_position(self, position: Position, column: int | None = None) -> types.Position:
        offset = to_offset(position.code, column or position.column, self._session.encoding)
        return types.Position(position.text_line - 1, offset)

    def _place_reader(self) -> PlaceReader:
        return PlaceReader(self.resolved.workspace, self._session.encoding, self._lines_of)

    def _lines_of(self, path: str) -> list[str]:
        document = self._session.documents.open.get(path)
        return split_lines(document.text if document else text_or_none(self.resolved.workspace / path) or "")

    def _closed_files_in(self, reply: object) -> set[str]:
        paths = (relative_path(uri, self.resolved.workspace) for uri in set(uris_in(reply)))
        opened = self._session.documents.open
        return {path for path in paths if path and path not in opened and self.resolved.server.language_of(path)}

    def _has_bom(self, path: str) -> bool:
        with suppress(OSError):
            if stamp_of(self.resolved.workspace / path):
                with (self.resolved.workspace / path).open("rb") as file:
                    return file.read(3) == codecs.BOM_UTF8
        return False


@contextmanager
def _rejecting_malformed() -> Iterator[None]:
    """Turn the errors that come from reading a reply of the wrong shape into `NoAnswer`."""
    try:
        yield
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        raise NoAnswer(f"gave an answer that LSP does not allow: {error!r}") from error


def _covers(raw_diagnostic: Any, line: int) -> bool:
    with suppress(TypeError, LookupError):
        return bool(raw_diagnostic["range"]["start"]["line"] <= line <= raw_diagnostic["range"]["end"]["line"])
    return False
