"""Conversions at the wire: a server's diagnostics into our records, URIs into paths, and our requests into JSON.

Invariant: out-of-range values are clamped, and an unusable diagnostic is dropped without affecting the others. The JSON
is read directly, because lsprotocol rejects a whole list for one bad item and turns a markup message into a `repr`.
"""

import math
import os
from array import array
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from enum import Enum
from functools import cache, lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import attrs
from lsprotocol import types

from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics, Severity, split_lines
from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.content import text_or_none
from passive_lsp.log import log
from passive_lsp.system.paths import uri_to_path
from passive_lsp.system.spelling import as_on_disk

_SEVERITIES = {severity.rank: severity for severity in Severity}
_CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_LARGEST_POSITION = 2**31 - 1


class Published(list[Diagnostic]):
    """A list of diagnostics that knows its file, even when it is empty."""

    def __init__(self, path: str, text: str | None, diagnostics: Iterable[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.path = path
        self.text = text


def from_lsp(
    params: object, root: str | os.PathLike[str], *, encoding: str = "utf-16", text: str | None = None
) -> Published:
    """Read the params of a `publishDiagnostics`, given as plain data or as lsprotocol's object.

    *encoding* is the position encoding agreed with the server. *text* is what the server was shown; it is
    needed to count columns in characters, and is read from disk by default. A file outside *root* gives nothing.
    """
    data = to_json(params)
    listed = (data.get("diagnostics") or ()) if isinstance(data, Mapping) else None
    if not isinstance(listed, list | tuple) or not isinstance(data.get("uri"), str):
        raise ValueError(f"Expected the params of publishDiagnostics, with uri and diagnostics, not {data!r:.80}")
    if encoding not in _CODE_UNITS:
        raise ValueError(f"encoding must be one of {', '.join(_CODE_UNITS)}, not {encoding!r}")
    spelt = path_of(data["uri"])
    for file, top in ((spelt, Path(root).absolute()), (spelt and Path(os.path.realpath(spelt)), Path(root).resolve())):
        if file and file.is_relative_to(top):
            path = as_on_disk(top, file.relative_to(top).as_posix())
            text = text_or_none(file) if text is None and not is_notebook(path) else text
            items = [to_json(item) for item in listed]
            return Published(path, text, to_report(items, path, text, encoding).diagnostics)
    return Published(data["uri"], None, ())


def to_report(items: object, path: str, text: str | None, encoding: str, source: str = "") -> FileDiagnostics:
    """Convert LSP diagnostics for one file. *source* is the default for those that name no source."""
    if not isinstance(items, list | tuple) or not items:
        return FileDiagnostics()
    lines = None if text is None else split_lines(text)
    position = partial(_position, lines=lines, encoding=encoding, ends=cache(_character_ends))
    found = []
    for item in items:
        message = item.get("message") if isinstance(item, Mapping) else None
        if isinstance(message, Mapping):
            message = message.get("value")
        if isinstance(message, str):
            found.append(_read(item, path, message, position, source))
        else:
            log().warning("diagnostics.dropped", server=source, path=path, count=1, reason="no message")
    return FileDiagnostics(tuple(dict.fromkeys(found)), text)


def _read(
    item: Mapping[str, Any], path: str, message: str, position: Callable[[object], tuple[int, int]], source: str
) -> Diagnostic:
    span, severity, code = item.get("range"), item.get("severity"), item.get("code")
    start = position(_part(span, "start"))
    end = max(start, position(_part(span, "end")))
    return Diagnostic(
        path=path,
        line=start[0],
        column=start[1],
        end_line=end[0],
        end_column=end[1],
        severity=_SEVERITIES[min(max(severity, 1), 4)] if isinstance(severity, int) else Severity.ERROR,
        source=item["source"] if item.get("source") and isinstance(item["source"], str) else source,
        code=str(code) if isinstance(code, str | int) else "",
        message=message,
    )


def read_position(position: object, lines: Sequence[str] | None, encoding: str) -> tuple[int, int]:
    """Convert an LSP position to a line and a column that count from 1, in characters."""
    return _position(position, lines, encoding, _character_ends)


def _position(
    position: object, lines: Sequence[str] | None, encoding: str, ends: Callable[[str, str], Sequence[int]]
) -> tuple[int, int]:
    line, offset = _whole(_part(position, "line")), _whole(_part(position, "character"))
    if lines is None:
        return line + 1, offset + 1
    if line >= len(lines):
        return len(lines), len(lines[-1]) + 1
    if lines[line].isascii():
        return line + 1, min(offset, len(lines[line])) + 1
    return line + 1, bisect_right(ends(lines[line], encoding), offset) + 1


def _character_ends(line: str, encoding: str) -> Sequence[int]:
    """The offset at which each character ends. One table serves all the problems on a line."""
    codec, width = _CODE_UNITS[encoding]
    units = {character: len(character.encode(codec, errors="replace")) // width for character in set(line)}
    return array("L", accumulate(map(units.__getitem__, line)))


def to_offset(line: str, column: int, encoding: str) -> int:
    codec, width = _CODE_UNITS[encoding]
    return len(line[: column - 1].encode(codec, errors="replace")) // width


def _part(value: object, key: str) -> object:
    return value.get(key) if isinstance(value, Mapping) else None


def _whole(value: object) -> int:
    if not isinstance(value, int | float) or (isinstance(value, float) and math.isnan(value)):
        return 0
    return int(min(max(value, 0), _LARGEST_POSITION))


def to_json(value: Any) -> Any:
    """Convert an lsprotocol object. Plain data passes unchanged, for extensions that lsprotocol does not know.

    lsprotocol's own converter gives the same, but first generates code for every type that a message could hold,
    which delays the first server's start.
    """
    return _convert(value) if attrs.has(type(value)) else value


def _convert(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, list | tuple):
        return list(map(_convert, value))
    if isinstance(value, dict):
        return {key: _convert(item) for key, item in value.items()}
    if (properties := _properties(value.__class__)) is None:
        return value
    held = ((key, getattr(value, name), omitted) for name, key, omitted in properties)
    return {key: _convert(item) for key, item, omitted in held if item != omitted}


@cache
def _properties(kind: type) -> list[tuple[str, str, object]] | None:
    """Each field's name, its key in JSON, and the value at which it is left out. None for plain data."""
    if not attrs.has(kind):
        return None
    properties = []
    for field in attrs.fields(kind):
        first, *rest = field.name.split("_")
        omitted = attrs.NOTHING if types.is_special_property(kind, field.name) else field.default
        properties.append((field.name, first + "".join(map(str.title, rest)), omitted))
    return properties


def path_of(uri: object) -> Path | None:
    path = uri_to_path(uri) if isinstance(uri, str) else None
    return None if path is None else Path(path)


def relative_path(uri: object, root: Path, known: Container[str] = ()) -> str | None:
    """Return the URI's path relative to *root*, or None if it is outside *root*.

    A server may spell a path otherwise than the disk. A *known* path keeps its own, as it may be a file's old name.
    """
    if not isinstance(uri, str) or (path := _below(uri, root)) is None:
        return None
    return path if path in known else as_on_disk(root, path)


@lru_cache(maxsize=2**14)
def _below(uri: str, root: Path) -> str | None:
    """It is cached because each sweep names the same files again."""
    file = path_of(uri)
    return file.relative_to(root).as_posix() if file and file.is_relative_to(root) else None
