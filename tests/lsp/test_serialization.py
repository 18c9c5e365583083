"""Our conversion to JSON must give what lsprotocol's own converter gives."""

import json

import pytest
from lsprotocol import types
from lsprotocol.converters import get_converter

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.table import built_in
from passive_lsp.lsp.convert import to_json
from passive_lsp.lsp.handshake import Handshake, initialize_params

DOCUMENT = types.TextDocumentIdentifier("file:///a.py")
RANGE = types.Range(types.Position(0, 0), types.Position(1, 2))
CELL = types.NotebookCell(types.NotebookCellKind.Code, "cell:1")


def check(message):
    assert json.loads(json.dumps(to_json(message))) == json.loads(json.dumps(get_converter().unstructure(message)))


@pytest.mark.parametrize(
    "message",
    [
        types.InitializedParams(),
        types.InitializeParams(types.ClientCapabilities()),
        types.DidChangeConfigurationParams({"python": {"snake_case": None, "list": [1]}}),
        types.DidChangeConfigurationParams(None),
        types.DidChangeTextDocumentParams(
            types.VersionedTextDocumentIdentifier(0, DOCUMENT.uri),
            [types.TextDocumentContentChangePartial(RANGE, ""), types.TextDocumentContentChangeWholeDocument("a")],
        ),
        types.DidChangeWatchedFilesParams([types.FileEvent(DOCUMENT.uri, types.FileChangeType.Deleted)]),
        types.DidOpenNotebookDocumentParams(types.NotebookDocument(DOCUMENT.uri, "jupyter-notebook", 1, [CELL]), []),
        types.DidSaveTextDocumentParams(DOCUMENT, ""),
        types.ExecuteCommandParams("run", ["a", {"file_name": None}, False]),
        types.CodeActionParams(DOCUMENT, RANGE, types.CodeActionContext([], only=[types.CodeActionKind.QuickFix])),
        types.ReferenceParams(types.ReferenceContext(include_declaration=False), DOCUMENT, RANGE.start),
        types.CallHierarchyIncomingCall(types.CallHierarchyItem("f", types.SymbolKind.Class, "u", RANGE, RANGE), []),
        types.CreateFile(DOCUMENT.uri),
    ],
    ids=lambda message: type(message).__name__,
)
def test_a_message(message):
    check(message)


@pytest.mark.exhaustive
@pytest.mark.parametrize("pulls", [True, False])
def test_the_first_message_to_each_server(tmp_path, pulls):
    for server in built_in().values():
        resolved = ResolvedServer(server=server, root=tmp_path, workspace=tmp_path, chosen=False)
        check(initialize_params(resolved, Handshake(advertises_pull=pulls)))
