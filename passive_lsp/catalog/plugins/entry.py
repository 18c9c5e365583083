"""Entries in `.lsp.json` form, as servers. Invariant: every value in the result can be passed to a process."""

import json
import os
import reprlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from passive_lsp.catalog.plugins.documents import BAD_INPUT
from passive_lsp.catalog.plugins.result import Plugins, Skipped
from passive_lsp.catalog.plugins.variables import Variables
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.system.paths import uri_to_path


@frozen
class ValueType:
    """The type of a field in a plugin entry: a validator, and a description for error messages."""

    expected: str
    accepts: Callable[[Any], bool]


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and b"\0" not in os.fsencode(value)


def _is_text_map(value: Any, *, not_in_keys: str) -> bool:
    return isinstance(value, dict) and all(
        key and _is_text(key) and _is_text(item) and set(key).isdisjoint(not_in_keys) for key, item in value.items()
    )


def _is_json_object(value: Any) -> bool:
    return isinstance(value, dict) and bool(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())


PROGRAM = ValueType("a program's name or path, as one string", lambda v: _is_text(v) and bool(v.strip()))
FOLDER = ValueType("a folder's path", _is_text)
ARGUMENTS = ValueType("a list of strings without NUL", lambda v: isinstance(v, list) and all(map(_is_text, v)))
ENVIRONMENT = ValueType("a map from names to strings without NUL", lambda v: _is_text_map(v, not_in_keys="="))
LANGUAGES = ValueType(
    'a map from suffixes or file names to language ids, such as {".py": "python"}',
    lambda v: bool(v) and _is_text_map(v, not_in_keys="*/"),
)
OBJECT = ValueType("an object of JSON values", _is_json_object)
MILLISECONDS = ValueType("a positive number of milliseconds", lambda v: type(v) in (int, float) and 0 < v < 2**53)
COUNT = ValueType("a whole number, 0 or more", lambda v: type(v) is int and v >= 0)
FLAG = ValueType("true or false", lambda v: isinstance(v, bool))
TRANSPORT = ValueType('"stdio" or "socket"', lambda v: v in ("stdio", "socket"))

# Maps a plugin's field names to ours. If an entry uses two spellings of one field, the one listed later wins.
FIELDS = {
    "command": ("command", PROGRAM),
    "args": ("args", ARGUMENTS),
    "fileExtensions": ("languages", LANGUAGES),
    "extensionToLanguage": ("languages", LANGUAGES),
    "env": ("env", ENVIRONMENT),
    "initializationOptions": ("initialization_options", OBJECT),
    "settings": ("settings", OBJECT),
    "transport": ("transport", TRANSPORT),
    "rootUri": ("root_uri", FOLDER),
    "workspaceFolder": ("workspace_folder", FOLDER),
    "startupTimeout": ("startup_timeout", MILLISECONDS),
    "shutdownTimeout": ("shutdown_timeout", MILLISECONDS),
    "requestTimeoutMs": ("request_timeout", MILLISECONDS),
    "requestTimeout": ("request_timeout", MILLISECONDS),
    "restartOnCrash": ("restart_on_crash", FLAG),
    "maxRestarts": ("max_restarts", COUNT),
    "diagnostics": ("diagnostics", FLAG),
}
REQUIRED = ("command", "extensionToLanguage")


def load_entries(entries: Mapping[Any, Any], origin: str, variables: Variables) -> Plugins:
    """*entries* maps names to entries, bare or wrapped in `lspServers`."""
    if isinstance(wrapped := entries.get("lspServers"), Mapping):
        entries = wrapped
    servers, skipped = [], []
    for name, entry in entries.items():
        if str(name).startswith(("$", "_", "//")) and not isinstance(entry, Mapping):
            continue  # `$schema`, `_comment`
        try:
            servers.append(_server(name, entry, origin, variables))
        except BAD_INPUT as error:
            skipped.append(Skipped(origin, str(name), str(error)))
    return Plugins(tuple(servers), tuple(skipped))


def _server(name: Any, entry: Any, origin: str, variables: Variables) -> ServerConfig:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise ValueError("a server's name must be one line of text. Rename it.")
    if not isinstance(entry, Mapping):
        raise ValueError('an entry must be an object: {"NAME": {"command": ..., "extensionToLanguage": ...}}.')
    if not all(map(_is_text, variables.exported.values())):
        raise ValueError("the plugin's folder, or one of its options, holds a NUL character. Remove that.")
    fields = _read_fields(entry, variables)
    fields.pop("transport", None)  # Claude Code uses stdio for both transports, so plugins expect it.
    if root_uri := fields.pop("root_uri", ""):
        fields.setdefault("workspace_folder", _folder_of(root_uri, variables.project))
    fields["command"] = (_program(fields["command"], variables.root), *fields.pop("args", ()))
    fields["env"] = fields.get("env", {}) | variables.exported
    return ServerConfig(name=name, origin=origin, plugin_root=str(variables.root), **fields)


def _read_fields(entry: Mapping[Any, Any], variables: Variables) -> dict[str, Any]:
    fields = {}
    for key, (ours, kind) in FIELDS.items():
        if entry.get(key) is None:
            continue
        value = variables.expand(entry[key])
        try:
            accepted = kind.accepts(value)
        except (TypeError, ValueError):  # The value cannot be encoded.
            accepted = False
        if not accepted:
            # The message shows the value as written, because the expanded value may hold a secret from the environment.
            raise ValueError(f'"{key}" is {reprlib.repr(entry[key])}. Make it {kind.expected}.')
        fields[ours] = value / 1000 if kind is MILLISECONDS else value
    for key in REQUIRED:
        ours, kind = FIELDS[key]
        if ours not in fields:
            raise ValueError(f'"{key}" is missing. Add {kind.expected}.')
    return fields


def _program(command: str, root: Path) -> str:
    is_path = "/" in command or os.sep in command
    return str(root / Path(command).expanduser()) if is_path and not command.startswith("${") else command


def _folder_of(root_uri: str, project: Path) -> str:
    """Copilot's `rootUri` is relative to the git root, which may lie above the workspace."""
    if root_uri.startswith("file://"):
        if (folder := uri_to_path(root_uri)) is None:
            raise ValueError('"rootUri" names no folder that could exist. Correct it.')
        return folder
    git_root = next((folder for folder in (project, *project.parents) if (folder / ".git").exists()), project)
    return os.path.normpath(git_root / root_uri)
