"""Reads the snapshot that an editor pushes. `docs/maintainers/formats.md` describes it.

Invariant: what comes out shares nothing with what went in, so the caller may go on changing its own data.
"""

import json
import re
import reprlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NoReturn

from attrs import frozen

MAX_FILES = 200
MAX_DIAGNOSTICS = 2000
MAX_BYTES = 1_000_000
_SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_LAST_LINE = 2**31 - 1


@frozen(kw_only=True)
class EditorFile:
    """One file that is open in the editor."""

    path: str
    sha256: str | None = None
    dirty: bool = False
    saved: bool = False
    diagnostics: Sequence[Mapping[str, Any]] | None = None
    """LSP's. None means that the editor has said nothing, which is not the same as an empty list."""


@frozen
class ActiveFile:
    """The file that has the focus, with the first and the last selected line, counted from 1."""

    path: str
    lines: tuple[int, int] | None = None


@frozen
class EditorState:
    """All that one editor knows at one time."""

    files: Sequence[EditorFile] = ()
    active: ActiveFile | None = None

    @property
    def has_saves(self) -> bool:
        return any(file.saved for file in self.files)


def decode_snapshot(message: str | bytes) -> Any:
    """Turn one line or message into what `read_snapshot` takes. Raises ValueError."""
    if len(message) > MAX_BYTES:
        _refuse_size()
    try:
        return json.loads(message)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"An editor's snapshot must be one JSON object, in UTF-8: {error}") from None


def read_snapshot(data: object) -> EditorState:
    """Raises ValueError, which names the field at fault."""
    fields = _object(data, "the snapshot", ("files", "active"))
    listed = _list(fields.get("files", ()), "files")
    if len(listed) > MAX_FILES:
        _refuse("files", f"may list at most {MAX_FILES} files", len(listed))
    files: list[EditorFile] = []
    room = MAX_DIAGNOSTICS
    for index, item in enumerate(listed):
        files.append(_file(item, f"files[{index}]", room))
        room -= len(files[-1].diagnostics or ())
    state = EditorState(files, _active(fields["active"]) if "active" in fields else None)
    if len(json.dumps(to_json(state), separators=(",", ":"))) > MAX_BYTES:
        _refuse_size()
    return state


def to_json(state: EditorState) -> dict[str, Any]:
    """The snapshot without the fields that we do not read."""
    names = ("path", "sha256", "dirty", "saved", "diagnostics")
    files = [{name: value for name in names if (value := getattr(f, name)) not in (None, False)} for f in state.files]
    return {"files": files, "active": state.active and {"path": state.active.path, "lines": state.active.lines}}


def _file(data: object, name: str, room: int) -> EditorFile:
    fields = _object(data, name, ("path", "sha256", "dirty", "saved", "diagnostics"))
    path, digest, diagnostics = _path(fields, name), fields.get("sha256"), None
    if digest is not None and not (isinstance(digest, str) and _SHA256.fullmatch(digest)):
        _refuse(f"{name}.sha256", "must be 64 hexadecimal digits", digest)
    for flag in ("dirty", "saved"):
        if not isinstance(fields.get(flag, False), bool):
            _refuse(f"{name}.{flag}", "must be true or false", fields[flag])
    if "diagnostics" in fields:
        listed = _list(fields["diagnostics"], f"{name}.diagnostics")
        if len(listed) > room:
            total = MAX_DIAGNOSTICS - room + len(listed)
            _refuse(f"{name}.diagnostics", f"may bring the total to at most {MAX_DIAGNOSTICS}", total)
        diagnostics = [_diagnostic(item, f"{name}.diagnostics[{index}]") for index, item in enumerate(listed)]
    dirty, saved = fields.get("dirty", False), fields.get("saved", False)
    return EditorFile(path=path, sha256=digest and digest.lower(), dirty=dirty, saved=saved, diagnostics=diagnostics)


def _diagnostic(data: object, name: str) -> dict[str, Any]:
    """LSP lets a diagnostic have further fields, so those are passed over."""
    fields = _object(data, name)
    span, message = _object(fields.get("range"), f"{name}.range"), fields.get("message")
    if not isinstance(text := message.get("value") if isinstance(message, Mapping) else message, str):
        _refuse(f"{name}.message", "must be a string", message)
    if not _is_between(fields.get("severity", 1), 1, 4):
        _refuse(f"{name}.severity", "must be 1, 2, 3 or 4", fields["severity"])
    if not isinstance(fields.get("source", ""), str):
        _refuse(f"{name}.source", "must be a string", fields["source"])
    if not isinstance(fields.get("code", ""), str | int):
        _refuse(f"{name}.code", "must be a string or a whole number", fields["code"])
    return {
        "range": {end: _position(span.get(end), f"{name}.range.{end}") for end in ("start", "end")},
        "message": text,
        **{key: fields[key] for key in ("severity", "source", "code") if key in fields},
    }


def _position(data: object, name: str) -> dict[str, int]:
    fields = _object(data, name)
    for key in ("line", "character"):
        if not (_is_whole(fields.get(key)) and fields[key] >= 0):
            _refuse(f"{name}.{key}", "must be a whole number, from 0", fields.get(key))
    return {"line": fields["line"], "character": fields["character"]}


def _active(data: object) -> ActiveFile:
    fields = _object(data, "active", ("path", "lines"))
    path, lines = _path(fields, "active"), fields.get("lines")
    if lines is None:
        return ActiveFile(path)
    is_pair = isinstance(lines, list | tuple) and len(lines) == 2
    if not (is_pair and _is_between(lines[0], 1, _LAST_LINE) and _is_between(lines[1], lines[0], _LAST_LINE)):
        _refuse("active.lines", "must be the first and the last line, counted from 1", lines)
    return ActiveFile(path, (lines[0], lines[1]))


def _path(fields: Mapping[str, Any], name: str) -> str:
    if not isinstance(path := fields.get("path"), str) or not path or "\0" in path:
        _refuse(f"{name}.path", "must be a file's path", path)
    return path


def _object(data: object, name: str, known: Collection[str] = ()) -> Mapping[str, Any]:
    """A field that is null counts as left out."""
    if not isinstance(data, Mapping):
        _refuse(name, "must be an object", data)
    if known and (unknown := [key for key in data if key not in known]):
        _refuse(name, f"may have only the fields {', '.join(known)}", unknown[0])
    return {key: value for key, value in data.items() if value is not None}


def _list(data: object, name: str) -> Sequence[object]:
    if not isinstance(data, list | tuple):
        _refuse(name, "must be a list", data)
    return data


def _is_whole(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _is_between(value: Any, least: int, most: int) -> bool:
    return _is_whole(value) and bool(least <= value <= most)


def _refuse_size() -> NoReturn:
    raise ValueError(f"An editor's snapshot may take at most {MAX_BYTES} bytes. Send fewer files or diagnostics.")


def _refuse(name: str, rule: str, given: object) -> NoReturn:
    raise ValueError(f"In an editor's snapshot, {name} {rule}, not {reprlib.repr(given)}.")
