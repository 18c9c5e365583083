"""The checks of the tools' own settings. A tool that cannot read them checks nothing, or the wrong things."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import tomli

from passive_lsp.catalog.markers import file_of, read_marker
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.table import command_entry
from passive_lsp.core import jsonc
from passive_lsp.discovery.project import shipped_table
from passive_lsp.files.content import Unreadable, bytes_if_not_utf8, read_source

_SYNTAX = "syntax"


class SyntaxFault(NamedTuple):
    """The first place at which a file cannot be parsed."""

    message: str
    line: int = 1
    column: int = 1


@cache
def settings_checks() -> dict[str, ServerConfig]:
    words = {"${null}": os.devnull, "${own_python}": sys.executable}
    entries = {}
    for name, data in shipped_table("settings").items():
        fields = {
            "command": [words.get(word, word) for word in data["command"]],
            "languages": {Path(file_of(marker)).suffix: "settings" for marker in data["roots"]},
            "reach": "file",
            "sweep": "none",
        }
        entries[name] = command_entry(f"{name}-settings", data | fields, {})
    return entries


def checks_of(file: Path, in_use: Collection[str]) -> Iterator[ServerConfig]:
    """The checks that read this file, among those for the servers that are *in_use*."""
    for name, entry in settings_checks().items():
        markers = (marker for marker in entry.roots if fnmatchcase(file.name, file_of(marker)))
        is_wanted = name == _SYNTAX or any(server in in_use for server in entry.settings_of)
        if is_wanted and any("#" not in marker or read_marker(file.parent, marker) is not None for marker in markers):
            yield entry


def reads_only_syntax(entry: ServerConfig) -> bool:
    return entry.output == _SYNTAX


def unparsed_settings(folders: Iterable[Path], servers: Iterable[ServerConfig]) -> Iterator[tuple[Path, SyntaxFault]]:
    """The files in these folders that would choose or configure one of the servers, if they could be parsed."""
    markers = {file_of(marker) for server in servers for marker in (*server.chosen_by, *server.config)}
    names = [name for name in settings_checks()[_SYNTAX].roots if name in markers and "*" not in name]
    files = (folder / name for folder in folders for name in names)
    return ((file, fault) for file in files if (fault := syntax_fault(file)))


def syntax_fault(file: Path) -> SyntaxFault | None:
    """It is None for a file that is missing, or is neither TOML nor JSON."""
    try:
        text = read_source(file)
    except Unreadable as error:
        return SyntaxFault(f"It is {error}")
    if file.suffix == ".toml" and bytes_if_not_utf8(file):
        return SyntaxFault("It is not in UTF-8, as TOML must be")
    return _fault_in(text, file.name) if text else None


@lru_cache(maxsize=64)
def _fault_in(text: str, name: str) -> SyntaxFault | None:
    """Most tools allow comments in their JSON, and take a file with nothing else for an empty one."""
    try:
        if name.endswith(".toml"):
            tomli.loads(text)
        elif name == "package.json":
            json.loads(text)
        elif name.endswith((".json", ".jsonc")) and jsonc.without_comments(text).strip():
            jsonc.loads(text)
    except (tomli.TOMLDecodeError, json.JSONDecodeError) as error:
        return SyntaxFault(error.msg, error.lineno, error.colno)
    except (ValueError, RecursionError) as error:
        return SyntaxFault(str(error))
    return None
