"""Markers. A marker is a file name, or `file#dotted.key` for one key of a TOML, JSON or INI file."""

import configparser
import io
import os
import re
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import tomli

from passive_lsp.core import jsonc
from passive_lsp.core.edits import Change
from passive_lsp.files.content import text_or_none


@lru_cache(maxsize=1024)
def folders_above(start: Path, top: Path) -> tuple[Path, ...]:
    """Return the folders from *start* up to *top*, both included."""
    return tuple(folder for folder in (start, *start.parents) if folder.is_relative_to(top))


def read_marker(folder: Path, marker: str) -> Any:
    """Return the key's value, or True if the marker has no key and its file exists. Otherwise return None."""
    name, _, key = marker.partition("#")
    if key:
        return _value(name, text_or_none(folder / name), key)
    if "*" not in name:
        return os.path.exists(f"{folder}/{name}") or None  # noqa: PTH110 - this runs before every turn
    try:
        return any(folder.glob(name)) or None
    except OSError:
        return None


def read_document(file: Path) -> Any:
    """The whole of a TOML, JSON or INI file, or None if it is missing or malformed."""
    text = text_or_none(file)
    return None if text is None else _parse(text, file.name.rpartition(".")[2])


def marked(folders: Iterable[Path], markers: Iterable[str]) -> list[Path]:
    return [folder for folder in folders if any(read_marker(folder, m) is not None for m in markers)]


def file_of(marker: str) -> str:
    return marker.partition("#")[0]


class NameMatcher:
    """A set of file names and a few glob patterns, with a fast membership test that ignores letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._plain = {name.lower() for name in names}
        self._patterned = re.compile(
            "|".join(translate(name) for name in self._plain if set(name) & set("*?[")) or "(?!)"
        )

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._plain or self._patterned.match(name.lower()) is not None


def is_changed(marker: str, change: Change) -> bool:
    name, _, key = marker.partition("#")
    if not PurePosixPath(change.path).match(name):
        return False
    return not key or _value(name, change.before, key) != _value(name, change.after, key)


def is_near(marker: str, path: str, workspace: Path, root: Path) -> bool:
    """Whether the file is this marker for a folder above or below *root*. A marker may name folders of its own."""
    if not PurePosixPath(path).match(name := file_of(marker)):
        return False
    folder = (workspace / path).parents[name.count("/")]
    return folder.is_relative_to(root) or root.is_relative_to(folder)


def _value(name: str, text: str | None, key: str) -> Any:
    value = _parse(text, name.rpartition(".")[2]) if text else None
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


@lru_cache(maxsize=64)
def _parse(text: str, suffix: str) -> Any:
    try:
        if suffix in ("ini", "cfg"):
            (parser := configparser.RawConfigParser()).read_file(io.StringIO(text, newline=None))
            return {section: dict(parser[section]) for section in parser.sections()}
        return tomli.loads(text) if suffix in ("toml", "Pipfile") else jsonc.loads(text)
    except (ValueError, RecursionError, configparser.Error):
        return None
