"""The JSON files of plugins. Invariant: a failure carries its file, cause and fix."""

import json
from pathlib import Path
from typing import Any

from passive_lsp.catalog.plugins.result import Plugins, skip

# Besides OSError: a NUL in a path is a ValueError; a symlink loop and endless nesting are RuntimeErrors.
BAD_INPUT = (OSError, ValueError, RuntimeError)


class InvalidDocument(Exception):
    """A plugin's JSON file cannot be used. `skipped` holds the failure as a load result."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(reason)
        self.skipped: Plugins = skip(path, "", reason)


def read_object(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        cause = f"invalid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
        raise InvalidDocument(path, f"{cause}. Correct it; JSON has no comments or trailing commas.") from error
    except UnicodeDecodeError as error:
        raise InvalidDocument(path, f"byte {error.start} is not {error.encoding}. Save it as UTF-8.") from error
    except OSError as error:
        raise InvalidDocument(path, f"{error.strerror}. Check the path and its permissions.") from error
    except RecursionError as error:
        raise InvalidDocument(path, "it nests too deeply. Check the file's content.") from error
    except BAD_INPUT as error:
        raise InvalidDocument(path, f"{error}. Check the path and the file's content.") from error
    if not isinstance(document, dict):
        raise InvalidDocument(path, "the file must hold one JSON object, {...}.")
    return document


def read_optional(path: Path) -> dict[str, Any]:
    try:
        return read_object(path)
    except InvalidDocument as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return {}
        raise


def object_at(document: Any, *keys: str) -> dict[str, Any]:
    """The object under *keys*, or an empty one."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}
