"""Converts lsprotocol objects to JSON values, and URIs to paths."""

from collections.abc import Container
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

import attrs
from lsprotocol import types

from passive_lsp.system.paths import in_disk_case, uri_to_path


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

    On Windows a server may change a path's letter case. A *known* path keeps its own, as it may be a file's old name.
    """
    file = path_of(uri)
    if not (file and file.is_relative_to(root)):
        return None
    path = file.relative_to(root).as_posix()
    return path if path in known else in_disk_case(root, path)
