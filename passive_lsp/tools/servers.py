"""Chooses which of a file's servers gets a query, and turns a server's failure into a `ToolError`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.notebook import is_notebook
from passive_lsp.core.render import MESSAGE_LIMIT, escaped, one_line
from passive_lsp.queries import Feature, Position, Queries
from passive_lsp.source import NoAnswer
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.arguments import BadPath, why_no_server
from passive_lsp.tools.context import T, ToolContext


class Unsupported(ToolError):
    """The server does not have the feature that the query needs."""


def servers_for(context: ToolContext, path: str) -> list[ResolvedServer]:
    """The file's servers, less any commands beside them. Those that know the whole project come before linters."""
    if not (resolved_servers := context.router.route(path).resolved_servers):
        raise BadPath(path, why_no_server(context.router, path))
    servers = [resolved for resolved in resolved_servers if not resolved.server.is_command] or resolved_servers
    return sorted(servers, key=lambda resolved: resolved.server.reach != "project")


async def query_first_server(
    context: ToolContext, path: str, feature: Feature, job: Callable[[Queries], Awaitable[T]]
) -> T:
    """Run *job* on the first of the file's servers that supports *feature*."""
    resolved_servers = servers_for(context, path)
    for resolved in resolved_servers:
        with suppress(Unsupported):
            return await query_server(context, resolved, path, feature, job)
    raise Unsupported(f"{escaped(path)}: {unsupported_message(resolved_servers, feature)}.")


async def query_server(
    context: ToolContext, resolved: ResolvedServer, path: str, feature: Feature, job: Callable[[Queries], Awaitable[T]]
) -> T:
    """Open *path* in the server and run *job*, or raise `Unsupported` if the server lacks *feature*."""

    async def run(queries: Queries) -> T:
        if not queries.supports(feature):
            raise Unsupported(unsupported_message([resolved], feature))
        await queries.open([path])
        return await job(queries)

    if resolved.server.is_command:
        raise Unsupported(unsupported_message([resolved], feature))
    try:
        return await context.query(resolved, run)
    except NoAnswer as error:
        raise ToolError(one_line(f"{resolved.server.name} {error}", MESSAGE_LIMIT)) from None


async def open_files_with_name(context: ToolContext, queries: Queries, position: Position) -> str:
    """Open every file that contains the name at *position*, and that the server searches only if it is open.

    The result is a warning if there are more such files than the server may have open, and is empty otherwise.
    """
    server = queries.resolved.server
    wanted = (lambda _: True) if server.knows_only_open_files else is_notebook
    if not (position.name and any(map(wanted, context.paths()))):
        return ""
    naming = filter(wanted, await context.files_containing(queries.resolved, position.name))
    paths = list(dict.fromkeys([position.path, *naming]))
    await queries.open(paths[: server.max_open])
    if len(paths) <= server.max_open:
        return ""
    return (
        f"{server.name} knows only open files, and {len(paths)} hold this name. "
        f"Raise servers.{server.name}.max_open from {server.max_open} to cover them."
    )


async def unsearched_files(context: ToolContext, resolved: ResolvedServer, name: str) -> list[str]:
    """Notes on the files that hold *name*, but that the server cannot read."""
    return await asyncio.to_thread(resolved.language.unsearched, resolved, context.paths(), name) if name else []


def unsupported_message(resolved_servers: Iterable[ResolvedServer], feature: Feature) -> str:
    names = [resolved.server.name for resolved in resolved_servers]
    return f"{' and '.join(names)} {'does' if len(names) == 1 else 'do'} not support {feature.value}"
