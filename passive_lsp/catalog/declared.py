"""Which of a project's declared checks are in force, and what they mean for one file's route."""

from collections.abc import Collection, Iterable
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.catalog import Catalog, Permissions
from passive_lsp.catalog.resolved import Route
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.table import built_in
from passive_lsp.core.diagnostic import Doubt, Effect

OUT_OF_SCOPE = Doubt(Effect.DROPPED, "the project does not run that tool on this file")
_MAY_FAIL = Doubt(Effect.UNSURE, "CI lets that check fail")


def why_set_aside(entry: ServerConfig, catalog: Catalog, permissions: Permissions) -> str:
    """The setting that keeps a declared check from running. It is empty if there is none."""
    declared, table, use = entry.declared, catalog.table(permissions), catalog.use(permissions)
    assert declared
    servers = [table[name] for name in (declared.replaces, *declared.decides_for) if name in table]
    own = (one for one in table.values() if one.origin and one.is_command and one.diagnostics)
    if entry.name in catalog.settings.skip_checks:
        return "it is in `skip_checks`"
    if use is not None and not {entry.name, *(one.name for one in servers)}.intersection(use):
        return "`use` leaves it out"
    if servers and not any(one.diagnostics for one in servers):
        return f"the diagnostics of {servers[0].name} are turned off"
    if declared.replaces and servers[0].command != built_in()[declared.replaces].command:
        return f"the settings give {declared.replaces} a command of their own"
    twin = next((one for one in own if entry.name in (one.name, Path(one.command[0]).name)), None)
    return f"the settings run it as servers.{twin.name}" if twin else ""


def is_worth_running(entry: ServerConfig) -> bool:
    """A check that holds no stop has nothing to say at one."""
    return not (entry.declared and entry.declared.may_fail and entry.declared.at_stop)


def working_folders(entries: Iterable[ServerConfig]) -> Collection[str]:
    return {entry.declared.scope.folder.removesuffix("/") for entry in entries if entry.declared}


def standing_of(path: str, route: Route) -> tuple[bool | None, ...]:
    """For each of the route's checks, whether the file is in its scope. It is None if the file cannot affect it."""
    return tuple(
        None if path.startswith(one.declared.unaffected_by) else one.entry.admits(path) for one in route.checks
    )


def narrowed(route: Route, standing: tuple[bool | None, ...]) -> Route:
    """The route of a file with this standing."""
    own = evolve(route, resolved_servers=[*route.resolved_servers], obstacles=[*route.obstacles])
    own.for_stop, own.deciders, own.doubts = [], {}, {}
    for (entry, declared, resolved, obstacle), is_admitted in zip(route.checks, standing, strict=True):
        if is_admitted is None:
            continue
        if resolved and (is_admitted or entry.reach == "project"):  # Its files may import this one.
            (own.for_stop if declared.at_stop else own.resolved_servers).append(resolved)
        if is_admitted and obstacle and obstacle not in own.obstacles:
            own.obstacles.append(obstacle)
        if entry.last_word_on:
            own.is_last_word_heard = is_admitted or (own.last_word is not None and own.is_last_word_heard)
            own.last_word = entry
        for name in declared.decides_for:
            doubt = OUT_OF_SCOPE if not is_admitted else _MAY_FAIL if declared.may_fail else None
            own.doubts[name] = min(doubt, own.doubts.get(name, doubt), key=(None, _MAY_FAIL, OUT_OF_SCOPE).index)
            if resolved and doubt is None:
                own.deciders.setdefault(name, []).append(resolved)
    return own
