"""The list of servers, from the built-in table, settings and plugins."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any

import attrs

from passive_lsp.catalog.schema import SettingsError, read_fields
from passive_lsp.catalog.server import FILES, FORMATS, PROOFS, ServerConfig
from passive_lsp.catalog.settings import Layer, read_toml
from passive_lsp.language import PATTERN, Languages
from passive_lsp.system.state_dir import shipped

_LAUNCHERS = "mise|env"  # Programs that run another one, named among their arguments. Each language adds its own.
_PATTERNS = (
    "module",
    "syntax",
    "unused",
    "certain",
    "trim",
    "not_working",
    "build_starts",
    "build_ends",
    "files_listed",
    "provisional",
    "silenced_line",
    "silenced_file",
)
_MARKERS = ("roots", "outer_roots", "root_encloses", "syntax_only_without", "chosen_by", "config", "include", "exclude")
_NO_MARKER = re.compile(r"^\.?(#|$)|^/|\*\*")
_NO_FILE_NAME = re.compile(r"^$|^\*|/")
_GENERAL = frozenset(attrs.fields_dict(ServerConfig))
_NOT_INHERITED = {"name", "command", "languages", "role", "chosen_by", "fallback", "origin"}
_UNMARKED = {"runs_project_code": True}


@cache
def built_in() -> dict[str, ServerConfig]:
    """Return the built-in servers. Those with the same role are in order of preference.

    Only a test checks their values, since compiling every server's patterns would delay each start.
    """
    servers = {}
    for file in sorted(shipped("config/servers").glob("*.toml")):
        for name, data in read_toml(file)["servers"].items():
            servers[name] = ServerConfig(name=name, **_with_defaults(shipped_fields(name, data, file)))
    return servers


def shipped_fields(name: str, data: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """The fields of one of our own entries. A key that `ServerConfig` lacks is taken for a language's."""
    general, own = _split(data)
    return read_fields(ServerConfig, general, str(file), f"servers.{name}.") | {"language_fields": own}


def command_entry(name: str, data: Mapping[str, Any], inherited: Mapping[str, Any]) -> ServerConfig:
    """The entry for one of our own commands, on top of fields that it has *inherited* from a server."""
    return ServerConfig(name=name, **_with_defaults({**inherited, **read_fields(ServerConfig, data, name)}))


def _split(fields: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    general = {key: value for key, value in fields.items() if key in _GENERAL}
    return general, {key: value for key, value in fields.items() if key not in _GENERAL}


def assemble(
    plugins: Iterable[ServerConfig],
    layers: Iterable[Layer],
    languages: Languages,
    table: Mapping[str, ServerConfig] | None = None,
) -> dict[str, ServerConfig]:
    table = table or built_in()
    servers = dict(table)
    for server in plugins:
        servers[server.name] = _inherit(server, table, languages)
    for layer in layers:
        for name, data in layer.values.get("servers", {}).items():
            fields = _fields(name, data, layer.origin, languages)
            if name in servers and _is_of_another_kind(fields, servers[name]):
                earlier = servers.pop(name)
                fields = {"command": earlier.command, "languages": earlier.languages} | fields
            if name in servers:
                servers[name] = _amend(servers[name], fields)
            elif missing := [key for key in ("command", "languages") if key not in fields]:
                known = ", ".join(servers)
                raise SettingsError(
                    f"{layer.origin}: servers.{name} is a new server, so it needs {' and '.join(missing)}. "
                    f"Known servers: {known}."
                )
            else:
                new = ServerConfig(name=name, origin=layer.origin, **_with_defaults(fields))
                servers[name] = _amend(_inherit(new, table, languages), fields)
            if servers[name].is_command and servers[name].rewind != "none":
                raise SettingsError(
                    f'{layer.origin}: servers.{name}.rewind must be "none": a command reads only the disk'
                )
    return servers


def _fields(name: str, data: object, origin: str, languages: Languages) -> dict[str, Any]:
    records = [profile.fields for profile in languages if profile.fields]
    fields = read_fields(ServerConfig, data, origin, f"servers.{name}.", records)
    entry = f"{origin}: servers.{name}"
    if "command" in fields and not any(fields["command"][:1]):
        raise SettingsError(f'{entry}.command must name a program, as in ["ty", "server"]')
    if odd := list(filter(_NO_FILE_NAME.search, fields.get("languages", ()))):
        raise SettingsError(f"{entry}.languages takes suffixes such as '.py' or whole file names, not {odd[0]!r}")
    for key, folder in (("user_config", "configuration"), ("cache_files", "cache")):
        if odd := [file for file in fields.get(key, ()) if PurePath(file).anchor or ".." in file]:
            raise SettingsError(f"{entry}.{key} takes paths inside the {folder} folder, not {odd[0]!r}")
    for key in _MARKERS:
        if odd := list(filter(_NO_MARKER.search, fields.get(key, ()))):
            raise SettingsError(f"{entry}.{key} takes file names such as 'go.mod' or '*.cabal', not {odd[0]!r}")
    for key in ("settings", "initialization_options"):
        try:
            json.dumps(fields.get(key), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise SettingsError(f"{entry}.{key} must hold only what JSON can: {error}") from None
    if output := fields.get("output"):
        _check_output(output, entry, [*FORMATS, *(name for profile in languages for name in profile.outputs)])
    choices = {
        "toolchain": ["", *(profile.name for profile in languages)],
        "proof": [*PROOFS, *(name for profile in languages for name in profile.proofs)],
    }
    for key, names in choices.items():
        if key in fields and fields[key] not in names:
            raise SettingsError(f"{entry}.{key} must be one of {', '.join(map(repr, names))}, not {fields[key]!r:.60}")
    conditions = [condition.partition("=") for condition in fields.get("fails_on_if", ())]
    if odd := [marker for marker, _, _ in conditions if _NO_MARKER.search(marker)]:
        raise SettingsError(f"{entry}.fails_on_if takes keys such as 'lint.toml#strict=true', not {odd[0]!r}")
    own_patterns = (field.name for one in records for field in attrs.fields(one) if field.metadata == PATTERN)
    patterns = [(key, fields.get(key, "")) for key in (*_PATTERNS, *own_patterns)]
    for key, pattern in [*patterns, *(("fails_on_if", pattern) for _, _, pattern in conditions)]:
        try:
            re.compile(pattern)
        except re.error as error:
            raise SettingsError(f"{entry}.{key} must be a regular expression: {error}") from None
    general, own = _split(fields)
    return general | {"language_fields": own}


def _is_of_another_kind(fields: Mapping[str, Any], server: ServerConfig) -> bool:
    """A server's quirks mean nothing for a command that takes its name, and the same goes the other way."""
    if server.is_command and server.origin:
        return False
    is_whole_entry = {"command", "languages"} <= fields.keys()
    return bool(fields.get("output", "" if is_whole_entry else server.output) != server.output)


def _check_output(output: str, entry: str, formats: Sequence[str]) -> None:
    if output in formats:
        return
    expected = f"{entry}.output must be one of {', '.join(formats)}, or a regular expression"
    try:
        groups = re.compile(output).groupindex
    except re.error as error:
        raise SettingsError(f"{expected}: {error}") from None
    if lacking := [group for group in ("path", "line", "message") if group not in groups]:
        raise SettingsError(f"{expected} with the groups path, line and message. It lacks (?P<{lacking[0]}>...)")


def _with_defaults(fields: dict[str, Any]) -> dict[str, Any]:
    """A command reads only the disk, and takes longer than a server."""
    if not fields.get("output"):
        return fields
    return {"rewind": "none", "checks_copy": True, "request_timeout": 120} | _reach_of(fields["command"]) | fields


def _reach_of(command: Sequence[str]) -> dict[str, Any]:
    return {"reach": "file", "sweep": "none"} if FILES in command else {"reach": "project", "sweep": "pushed"}


def _amend(server: ServerConfig, fields: Mapping[str, Any]) -> ServerConfig:
    tables = ("env", "settings", "initialization_options", "language_fields")
    merged = {key: _overlay(getattr(server, key), fields[key]) for key in tables if key in fields}
    reach = _reach_of(fields["command"]) if server.is_command and "command" in fields else {}
    # The mark was given to one command. A launcher or another argument may well run the project's code.
    mark = {} if _is_same_command(fields.get("command", server.command), server.command) else _UNMARKED
    amended = attrs.evolve(server, **{**reach, **mark, **fields, **merged})
    if amended.rewind == "project" and amended.rewind_needs not in ("", *amended.command):
        return attrs.evolve(amended, rewind="file")
    return amended


def _is_same_command(one: Sequence[str], other: Sequence[str]) -> bool:
    return (_program_name(one[0]), one[1:]) == (_program_name(other[0]), other[1:])


def _inherit(server: ServerConfig, table: Mapping[str, ServerConfig], languages: Languages) -> ServerConfig:
    """If the command runs a built-in server, inherit that one's proof and quirks. Fields set on *server* win."""
    command = server.command
    launchers = "|".join([_LAUNCHERS, *(profile.launchers for profile in languages if profile.launchers)])
    starts = range(1, len(command)) if re.fullmatch(launchers, _program_name(command[0])) else [0]
    matches = [known for at in starts for known in table.values() if _runs(command[at:], known)]
    matches = [known for known in matches if known.output == server.output]
    if not matches:
        return server
    known = next((known for known in matches if any(map(known.language_of, server.languages))), matches[0])
    blank = ServerConfig(name="", command=(), languages={})
    own = {
        field.name: value
        for field in attrs.fields(ServerConfig)
        if (value := getattr(server, field.name)) != getattr(blank, field.name) or field.name in _NOT_INHERITED
    }
    return _amend(known, own)


def _runs(command: Sequence[str], known: ServerConfig) -> bool:
    """One program may hold several servers. Its subcommand, or the script after `-e`, tells which is meant."""
    if _program_name(command[0]) != _program_name(known.command[0]):
        return False
    match known.command[1:]:
        case [*_, "-e", script]:
            return ("-e", script) in pairwise(command)
        case [subcommand, *_] if not subcommand.startswith("-"):
            return subcommand == next((word for word in command[1:] if not word.startswith("-")), None)
    return True


def _program_name(word: str) -> str:
    return re.sub(r"(?<=.)(@|==).*|\.(exe|cmd|bat)$", "", PurePath(word).name.lower())


def _overlay(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _overlay(under.get(key), value) for key, value in over.items()}
    return over
