"""Between our values and the wire's: lsprotocol objects going out, URIs both ways."""

from functools import cache
from pathlib import Path
from typing import Any

import attrs
from cattrs import Converter
from lsprotocol.converters import get_converter

from passive_lsp.system.paths import uri_to_path


@cache
def _converter() -> Converter:
    return get_converter()


def to_json(value: object) -> Any:
    """Plain data passes as it is, for the extensions that lsprotocol does not know."""
    return _converter().unstructure(value) if attrs.has(type(value)) else value


def path_of(uri: object) -> Path | None:
    path = uri_to_path(uri) if isinstance(uri, str) else None
    return None if path is None else Path(path)


def relative_path(uri: object, root: Path) -> str | None:
    """None for anything outside *root*."""
    path = path_of(uri)
    return path.relative_to(root).as_posix() if path and path.is_relative_to(root) else None
