"""What a person is told about a built-in server: how to install it on this system, and whether it was ever run."""

import shutil
from functools import cache
from typing import Any

from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.settings import read_toml
from passive_lsp.catalog.table import built_in
from passive_lsp.system.state_dir import shipped

_UV = "uv tool install "
_CONDAS = ("micromamba", "mamba", "conda")


def install_hint(server: ServerConfig) -> str:
    """The first command that this system has the programs for, else a page to read, else the table's command."""
    # A hint of the user's own has no alternatives, while one that a plugin inherited keeps them.
    known = next((name for name, known in built_in().items() if known.install == server.install), None)
    if known is None or not server.install:
        return server.install
    ways = _other_ways().get(known, {})
    commands = [server.install, *ways.get("commands", ())]
    if server.install.startswith(_UV):
        commands += [f"{tool} install {server.install.removeprefix(_UV)}" for tool in ("pipx", "pip")]
    if packages := ways.get("conda"):
        commands += [f"{tool} install -c conda-forge {packages}" for tool in _CONDAS]
    return str(next(filter(_can_run, commands), ways.get("page", server.install)))


def install_advice(server: ServerConfig) -> str:
    """The hint as a sentence, without its full stop."""
    if not (hint := install_hint(server)):
        return "Install it, or mend its command"
    if " -D " in hint:  # Most projects that ask for such a tool have declared it.
        return f"Install the project's packages, or add it with `{hint}`"
    return f"Install it from {hint}" if hint.startswith("https://") else f"Install it with `{hint}`"


def was_never_run(server: ServerConfig) -> bool:
    """Whether it is a built-in entry that the conformance checks have not played against its real program."""
    return not server.origin and server.name not in _tested()


def is_data(language: str) -> bool:
    """Whether the language is one of data or markup, for which few people want a server."""
    return any(language in built_in()[name].languages.values() for name in _servers_for_data())


@cache
def _servers_for_data() -> list[str]:
    return list(read_toml(shipped("config/servers/data.toml"))["servers"])


def _can_run(command: str) -> bool:
    return all(shutil.which(step.split()[0]) for step in command.split(" && "))


@cache
def _other_ways() -> dict[str, Any]:
    return read_toml(shipped("config/install.toml"))


@cache
def _tested() -> list[str]:
    return shipped("config/tested.txt").read_text("utf-8").split()
