"""Notebooks as a server is shown them, in the form that its entry asks for.

Invariant: the rest of the client knows a notebook as one document, the joined text at the file's own URI. The URIs
and lines of what the server is really shown are translated here, in both directions.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from attrs import evolve
from lsprotocol import types

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics
from passive_lsp.core.notebook import cells_of, is_notebook, join, locate
from passive_lsp.language import Language
from passive_lsp.lsp.connection import Connection, ResponseError
from passive_lsp.lsp.convert import path_of, to_json

# With a `file:` URI, ty takes each cell for the whole notebook.
_CELL_SCHEME = "vscode-notebook-cell"
_SCRIPT_SUFFIX = ".py"


class _Part(NamedTuple):
    """A document that the server has for a notebook, and how many lines of the joined text come before it."""

    uri: str
    offset: int
    text: str


class Notebooks:
    """Owns the documents that stand for one server's open notebooks."""

    def __init__(self, resolved: ResolvedServer, connection: Connection) -> None:
        self._by_cell, self._language = resolved.server.notebooks == "cells", resolved.language
        self._connection = connection
        self._parts: dict[str, list[_Part]] = {}
        self._origins: dict[object, tuple[str, int]] = {}

    def open(self, uri: str, text: str, language_id: str, version: int) -> None:
        parts = _cells(uri, text, self._language) if self._by_cell else [_script(uri, text, self._language)]
        self._parts[uri] = parts
        self._origins |= {_key(part.uri): (uri, part.offset) for part in parts}
        items = [types.TextDocumentItem(part.uri, language_id, version, part.text) for part in parts]
        if not self._by_cell:
            self._connection.notify(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(items[0]))
            return
        cells = [types.NotebookCell(types.NotebookCellKind.Code, part.uri) for part in parts]
        notebook = types.NotebookDocument(uri, "jupyter-notebook", version, cells)
        self._connection.notify(types.NOTEBOOK_DOCUMENT_DID_OPEN, types.DidOpenNotebookDocumentParams(notebook, items))

    def close(self, uri: str) -> None:
        documents = [types.TextDocumentIdentifier(part.uri) for part in self._parts.pop(uri)]
        for document in documents:
            self._origins.pop(_key(document.uri), None)
        if self._by_cell:
            params = types.DidCloseNotebookDocumentParams(types.NotebookDocumentIdentifier(uri), documents)
            self._connection.notify(types.NOTEBOOK_DOCUMENT_DID_CLOSE, params)
        else:
            self._connection.notify(types.TEXT_DOCUMENT_DID_CLOSE, types.DidCloseTextDocumentParams(documents[0]))

    async def ask(self, send: Callable[[Any], Awaitable[Any]], params: object) -> Any:
        """Put a request to the cell at its position. One about a whole notebook goes to each cell."""
        if not self._parts:
            return await send(params)
        request = to_json(params)
        if not (parts := self._parts.get(_document_of(request))):
            return self._joined(await send(request), 0)
        if position := request.get("position") or request.get("range", {}).get("start"):
            part = next((part for part in reversed(parts) if part.offset <= position["line"]), parts[0])
            return await self._ask_part(send, request, part)
        replies = [await self._ask_part(send, request, part) for part in parts]
        if all(isinstance(reply, list | None) for reply in replies):
            return [entry for reply in replies for entry in reply or ()]
        if not all(isinstance(reply, dict) and isinstance(reply.get("items"), list) for reply in replies):
            raise ResponseError(None, "the reply for a cell held no list")
        return {"items": [item for reply in replies for item in reply["items"]]}

    async def _ask_part(self, send: Callable[[Any], Awaitable[Any]], request: Any, part: _Part) -> Any:
        reply = await send(_moved(request, -part.offset) | {"textDocument": {"uri": part.uri}})
        return self._joined(reply, part.offset)

    def _joined(self, value: Any, offset: int) -> Any:
        """Translate a reply. A position belongs to the nearest document that is named around it."""
        if isinstance(value, list):
            return [self._joined(item, offset) for item in value]
        if not isinstance(value, dict):
            return value
        if _is_position(value):
            return _moved(value, offset)
        if named := _document_of(value):
            offset = self._origin(named)[1]
        joined = {key: item if key == "data" else self._joined(item, offset) for key, item in value.items()}
        joined |= {key: self._origin(value[key])[0] for key in ("uri", "targetUri") if isinstance(value.get(key), str)}
        if isinstance(changes := value.get("changes"), dict):
            by_file = [{"textDocument": {"uri": uri}, "edits": edits} for uri, edits in changes.items()]
            del joined["changes"]
            joined["documentChanges"] = joined.get("documentChanges") or self._joined(by_file, 0)
        if isinstance(joined.get("documentChanges"), list):
            joined["documentChanges"] = self._merged(joined["documentChanges"])
        return joined

    def _merged(self, changes: list[Any]) -> list[Any]:
        """The edits of a notebook's cells all refer to the same joined text, so they must be applied together."""
        merged, first = [], dict[str, Any]()
        for change in changes:
            uri = _document_of(change)
            if (
                uri not in self._parts
                or not isinstance(change.get("edits"), list)
                or first.setdefault(uri, change) is change
            ):
                merged.append(change)
            else:
                first[uri]["edits"] += change["edits"]
        return merged

    def _origin(self, uri: str) -> tuple[str, int]:
        return self._origins.get(_key(uri), (uri, 0)) if "ipynb" in uri.lower() else (uri, 0)


def notebook_behind(path: str) -> str | None:
    """The notebook for which a server may have been shown a script at this path."""
    return notebook if is_notebook(notebook := path.removesuffix(_SCRIPT_SUFFIX)) else None


def in_cells(report: FileDiagnostics, resolved: ResolvedServer) -> FileDiagnostics:
    """The findings that are true of the notebook, each with its cell. *report* has the lines of the joined text."""
    if not (text := report.text):
        return report
    true = resolved.language.true_in_notebook(report, resolved)
    return evolve(report, diagnostics=tuple(_in_cell(d, text) for d in true))


def _in_cell(d: Diagnostic, text: str) -> Diagnostic:
    cell, line = locate(text, d.line)
    end_line, end_column = d.end_line - cell.offset, d.end_column
    if end_line > cell.length:
        end_line, end_column = cell.length, len(cell.source.rpartition("\n")[2]) + 1
    column = d.column if line == d.line - cell.offset else end_column
    end_line, end_column = max((end_line, end_column), (line, column))
    place = evolve(d, line=line, column=column, end_line=end_line, end_column=end_column)
    return evolve(place, cell=cell.number, cell_offset=cell.offset)


def _cells(uri: str, text: str, language: Language) -> list[_Part]:
    base = _CELL_SCHEME + uri.removeprefix("file")
    return [
        _Part(f"{base}#{index}", cell.offset, language.cell_for_server(cell.source, knows_notebooks=True))
        for index, cell in enumerate(cells_of(text))
    ]


def _script(uri: str, text: str, language: Language) -> _Part:
    """A Python file beside the notebook, which is not on disk."""
    sources = ((cell.number, language.cell_for_server(cell.source, knows_notebooks=False)) for cell in cells_of(text))
    return _Part(uri + _SCRIPT_SUFFIX, 0, join(sources) if cells_of(text)[0].offset else text)


def _key(uri: str) -> object:
    """Servers escape the characters of a URI in their own ways."""
    address, _, cell = uri.partition("#")
    return path_of(address.replace(f"{_CELL_SCHEME}:", "file:", 1)), cell


def _document_of(value: Any) -> str:
    if not isinstance(value, dict):
        return ""
    uri = value.get("uri") or value.get("targetUri") or _document_of(value.get("textDocument"))
    return uri if isinstance(uri, str) else ""


def _is_position(value: dict[str, Any]) -> bool:
    return isinstance(value.get("line"), int) and "character" in value


def _moved(value: Any, lines: int) -> Any:
    """Move every position. A `data` field is the server's own, and goes back to it unchanged."""
    if isinstance(value, list):
        return [_moved(item, lines) for item in value]
    if not isinstance(value, dict):
        return value
    if _is_position(value):
        return value | {"line": max(value["line"] + lines, 0)}
    return {key: item if key == "data" else _moved(item, lines) for key, item in value.items()}
