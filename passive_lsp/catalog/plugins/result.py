"""The result of loading plugins. Invariant: after `merge`, no two servers have the same name."""

from itertools import chain, count
from typing import Any

from attrs import asdict, evolve, frozen

from passive_lsp.catalog.plugins.variables import DATA, ROOT, map_strings
from passive_lsp.catalog.server import ServerConfig


@frozen
class Skipped:
    """A plugin, file or entry that could not be loaded, with the reason."""

    origin: str
    name: str
    """The entry or plugin. Empty when the whole of *origin* was skipped."""
    reason: str

    def __str__(self) -> str:
        what = f'"{self.name}" in {self.origin}' if self.name else self.origin
        return "".join(c if c.isprintable() else " " for c in f"Skipped {what}: {self.reason}")


@frozen
class Plugins:
    """The servers that were loaded from plugins, and the entries that were skipped."""

    servers: tuple[ServerConfig, ...] = ()
    skipped: tuple[Skipped, ...] = ()


def skip(origin: object, name: str, reason: object) -> Plugins:
    return Plugins(skipped=(Skipped(str(origin), name, str(reason)),))


def merge(*loaded: Plugins) -> Plugins:
    """Drop duplicates. A different server with a taken name becomes `name#2`, `name#3` and so on."""
    servers: dict[str, ServerConfig] = {}
    seen: list[Any] = []
    for server in chain.from_iterable(plugins.servers for plugins in loaded):
        if (definition := _definition(server)) in seen:
            continue
        seen.append(definition)
        names = chain([server.name], (f"{_given_name(server)}#{number}" for number in count(2)))
        name = next(name for name in names if name not in servers)
        servers[name] = evolve(server, name=name)
    skipped = dict.fromkeys(chain.from_iterable(plugins.skipped for plugins in loaded))
    return Plugins(tuple(servers.values()), tuple(skipped))


def _given_name(server: ServerConfig) -> str:
    return server.name.partition("#")[0]


def _definition(server: ServerConfig) -> Any:
    """Return the server's fields without those that depend on where it was found, so that duplicates compare equal."""
    env = {key: value for key, value in server.env.items() if key not in (ROOT, DATA)}
    fields = asdict(evolve(server, name=_given_name(server), env=env, origin="", plugin_root=""))
    # One plugin has two data folders when it is both installed in Claude Code and named by its path.
    data = server.env.get(DATA)
    return map_strings(fields, lambda text: text.replace(data, f"{server.plugin_root}:data") if data else text)
