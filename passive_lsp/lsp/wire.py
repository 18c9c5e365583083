"""Between our values and the wire's: lsprotocol objects going out, URIs both ways."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import attrs
from cattrs import Converter
from lsprotocol.converters import get_converter


@cache
def _converter() -> Converter:
    return get_converter()


def to_json(value: object) -> Any:
    """Plain data passes as it is, for the extensions that lsprotocol does not know."""
    return _converter().unstructure(value) if attrs.has(type(value)) else value


def path_of(uri: object) -> Path | None:
    """Servers differ in what they escape, and some escape nothing, so URIs are never compared as strings."""
    if not isinstance(uri, str) or not uri.lower().startswith("file:"):
        return None
    path = uri[len("file:") :]
    if path.startswith("//"):
        path = "/" + path[2:].partition("/")[2]
    return Path(os.path.normpath(unquote(path, errors="surrogateescape")))


def relative_path(uri: object, root: Path) -> str | None:
    """None for anything outside *root*."""
    path = path_of(uri)
    return path.relative_to(root).as_posix() if path and path.is_relative_to(root) else None
