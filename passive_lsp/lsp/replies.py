"""The locations, symbols, hover text, code actions and workspace edits in a server's JSON replies.

A reply of the wrong shape raises a built-in error such as `KeyError`, which `ServerQueries` turns into `NoAnswer`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from lsprotocol import types

from passive_lsp.core.notebook import is_notebook, locate
from passive_lsp.core.render import cut, one_line
from passive_lsp.lsp.convert import path_of, read_position, relative_path
from passive_lsp.queries import (
    LABEL_LIMIT,
    BadEdit,
    CodeAction,
    CreateFile,
    DeleteFile,
    EditFile,
    EditsForLines,
    FileOperation,
    IfExists,
    MoveFile,
    Place,
    Target,
    TextEdit,
)

_HOVER_LIMIT = 2000
_SYMBOL_KINDS = {kind.value: re.sub(r"\B(?=[A-Z])", "-", kind.name).lower() for kind in types.SymbolKind}
_FENCE_OR_RULE = re.compile(r"\s*(```.*|-{3,})\s*")


class PlaceReader:
    """Converts the locations in one reply to places. It owns a cache of the lines of the files that they name."""

    def __init__(self, root: Path, encoding: str, lines_of: Callable[[str], list[str]]) -> None:
        self._root, self._encoding = root, encoding
        self._lines_of = cache(lines_of)

    def locations(self, reply: Any) -> list[Place]:
        entries = reply if isinstance(reply, list) else [reply] if reply else []
        return sorted(
            {self._place(e.get("targetUri") or e["uri"], e.get("targetSelectionRange") or e["range"]) for e in entries}
        )

    def symbols(self, reply: Any, document_uri: str | None = None, prefix: str = "") -> Iterator[Place]:
        """Flatten the symbols. One that has no location of its own lies in the document that was asked about."""
        for entry in reply or ():
            kind, name = _SYMBOL_KINDS.get(entry["kind"], "symbol"), prefix + entry["name"]
            if location := entry.get("location"):
                yield self._place(location["uri"], location.get("range"), kind, name)
            elif document_uri is None:
                raise KeyError("location")
            else:
                yield self._place(document_uri, entry["selectionRange"], kind, name)
                if kind not in ("function", "method", "constructor"):  # An outline leaves out local variables.
                    yield from self.symbols(entry.get("children"), document_uri, f"{name}.")

    def _place(self, uri: str, span: Any, kind: str = "", name: str = "") -> Place:
        file = path_of(uri)
        path = relative_path(uri, self._root) or str(file or uri)
        lines = self._lines_of(path) if file else [""]
        line, column = read_position(span and span["start"], lines if lines != [""] else None, self._encoding)
        code = lines[line - 1] if line <= len(lines) else ""
        # Some servers point at the start of the declaration, but a follow-up question needs the column of the name.
        if name and not code.startswith(last := name.rpartition(".")[2], column - 1) and last in code:
            column = code.index(last) + 1
        number = None
        if is_notebook(path):
            cell, line = locate("\n".join(lines), line)
            number = cell.number
        return Place(path, line, column, one_line(code, LABEL_LIMIT), kind, name, cell=number)


def read_hover(reply: Any) -> str:
    """Return the hover text without Markdown fences, rules or unprintable characters."""
    contents = reply["contents"] if reply else []
    parts = [p if isinstance(p, str) else p["value"] for p in (contents if isinstance(contents, list) else [contents])]
    lines = "\n\n".join(parts)[: 4 * _HOVER_LIMIT].expandtabs(4).splitlines()
    plain = (
        "" if _FENCE_OR_RULE.fullmatch(line) else "".join(filter(str.isprintable, line)).rstrip() for line in lines
    )
    return cut(re.sub(r"\n{3,}", "\n\n", "\n".join(plain)).strip(), _HOVER_LIMIT)


def enabled_actions(reply: Any) -> list[Any]:
    """Return the raw code actions that are not disabled, with quick fixes first and then by the server's preference."""
    enabled = [raw for raw in reply or () if "disabled" not in raw]
    return sorted(enabled, key=lambda raw: (not _is_quick_fix(raw), not raw.get("isPreferred")))


def read_action(raw: Any, number: int) -> CodeAction:
    if not isinstance(raw["title"], str):
        raise TypeError("the title of a code action is not a string")
    return CodeAction(number, raw["title"], is_quick_fix=_is_quick_fix(raw), has_command="command" in raw)


def uris_in(value: object) -> Iterator[str]:
    """Yield every file URI in a reply, whether it is a key or a value."""
    if isinstance(value, dict):
        yield from uris_in([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from uris_in(item)
    elif isinstance(value, str) and value.startswith("file:"):
        yield value


def _is_quick_fix(raw: Any) -> bool:
    return str(raw.get("kind")).startswith("quickfix")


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
