"""Converts lsprotocol objects to JSON values, and URIs to paths."""

from collections.abc import Container
from functools import cache
from pathlib import Path
from typing import Any

import attrs
from cattrs import Converter
from lsprotocol.converters import get_converter

from passive_lsp.system.paths import in_disk_case, uri_to_path


@cache
def _converter() -> Converter:
    return get_converter()


def to_json(value: object) -> Any:
    """Convert an lsprotocol object. Plain data passes unchanged, for extensions that lsprotocol does not know."""
    return _converter().unstructure(value) if attrs.has(type(value)) else value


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
