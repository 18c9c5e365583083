"""Reads an LSP `WorkspaceEdit` as a list of file operations.

An edit of the wrong shape raises a built-in error such as `KeyError`, which `ServerQueries` turns into `NoAnswer`.
"""

from collections.abc import Sequence
from typing import Any

from passive_lsp.lsp.convert import read_position
from passive_lsp.lsp.serialization import path_of
from passive_lsp.queries import (
    BadEdit,
    CreateFile,
    DeleteFile,
    EditFile,
    EditsForLines,
    FileOperation,
    IfExists,
    MoveFile,
    Target,
    TextEdit,
)


def read_workspace_edit(edit: Any, encoding: str) -> list[FileOperation]:
    if not edit:
        return []
    by_file = [{"textDocument": {"uri": uri}, "edits": edits} for uri, edits in (edit.get("changes") or {}).items()]
    return [_operation(change, encoding) for change in edit.get("documentChanges") or by_file]


def read_text_edits(raw_edits: Any, encoding: str) -> EditsForLines:
    """Check the shape of the edits now, and return a function that converts their columns once the lines are known."""
    edits = [(_ends_of(raw["range"]), raw["newText"]) for raw in raw_edits]
    for _, text in edits:
        text.encode(errors="surrogateescape")  # This raises unless the text is a string that can be written to a file.

    def edits_for(lines: Sequence[str]) -> list[TextEdit]:
        if not all(isinstance(number, int) for ends, _ in edits for end in ends for number in end.values()):
            raise BadEdit("the server gave a position that is no number")
        return [
            TextEdit(read_position(start, lines, encoding), read_position(end, lines, encoding), text)
            for (start, end), text in edits
        ]

    return edits_for


def _operation(change: Any, encoding: str) -> FileOperation:
    options = change.get("options") or {}
    match change.get("kind"):
        case "create":
            return CreateFile(_target(change["uri"]), _if_exists(options))
        case "rename":
            return MoveFile(_target(change["oldUri"]), _target(change["newUri"]), _if_exists(options))
        case "delete":
            return DeleteFile(_target(change["uri"]), is_recursive=bool(options.get("recursive")))
        case _:
            return EditFile(_target(change["textDocument"]["uri"]), read_text_edits(change["edits"], encoding))


def _ends_of(span: Any) -> list[dict[str, object]]:
    return [{key: span[end][key] for key in ("line", "character")} for end in ("start", "end")]


def _target(uri: object) -> Target:
    return path_of(uri) or str(uri)


def _if_exists(options: Any) -> IfExists:
    return "overwrite" if options.get("overwrite") else "skip" if options.get("ignoreIfExists") else "refuse"
