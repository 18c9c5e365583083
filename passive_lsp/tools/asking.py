"""Puts one question to the first of a file's servers that can answer it."""

import codecs
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from lsprotocol import types

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.render import MESSAGE_LIMIT, escaped, one_line
from passive_lsp.files.content import stamp_of, text_or_none
from passive_lsp.lsp.client import LspClient
from passive_lsp.lsp.convert import to_offset
from passive_lsp.lsp.serialization import relative_path
from passive_lsp.source import NoAnswer
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.arguments import BadPath, Position, why_unserved
from passive_lsp.tools.context import T, ToolContext

# For each method, where a server says that it has it, and what to call it.
_CAPABILITIES = {
    types.TEXT_DOCUMENT_DEFINITION: ("definitionProvider", "definitions"),
    types.TEXT_DOCUMENT_REFERENCES: ("referencesProvider", "references"),
    types.TEXT_DOCUMENT_HOVER: ("hoverProvider", "hover"),
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: ("documentSymbolProvider", "a file's symbols"),
    types.WORKSPACE_SYMBOL: ("workspaceSymbolProvider", "workspace symbols"),
    types.TEXT_DOCUMENT_CODE_ACTION: ("codeActionProvider", "code actions"),
    types.CODE_ACTION_RESOLVE: ("codeActionProvider.resolveProvider", "resolving code actions"),
    types.TEXT_DOCUMENT_RENAME: ("renameProvider", "renaming"),
    types.WORKSPACE_WILL_RENAME_FILES: ("workspace.fileOperations.willRename", "updating imports when a file moves"),
}


class Unsupported(ToolError):
    pass


class Asker:
    """One server, which has been shown one file."""

    def __init__(self, client: LspClient, path: str) -> None:
        self.client, self.path = client, path
        self.resolved = client.session.resolved
        self.document = client.session.documents.identifier(path)
        self.encoding = client.session.encoding

    def offers(self, method: str) -> bool:
        offer: Any = self.client.session.capabilities
        for key in _CAPABILITIES[method][0].split("."):
            offer = offer.get(key) if isinstance(offer, dict) else None
        return offer not in (None, False) or method in self.client.session.handlers.registered.values()

    def at(self, position: Position, column: int | None = None) -> types.Position:
        return types.Position(position.line - 1, to_offset(position.code, column or position.column, self.encoding))

    async def show(self, paths: Sequence[str]) -> None:
        """A server that is still loading answers with nothing, so it must first prove that it has read them."""
        try:
            await self.client.check(paths, lambda path, report: None)
        except NoAnswer:
            if self.client.session.handlers.health_error or not self.client.proof.can_be_interrupted:
                raise

    async def ask(self, method: str, params: object) -> Any:
        reply = await self.client.ask(method, params)
        # Servers differ in whether a byte-order mark is a column in a file that they read themselves.
        if marked := [path for path in self._closed_files(reply) if self._has_mark(path)]:
            await self.show([self.path, *marked][: self.resolved.server.max_open])
            return await self.client.ask(method, params)
        return reply

    def lines_of(self, path: str) -> list[str]:
        document = self.client.session.documents.open.get(path)
        return split_lines(document.text if document else text_or_none(self.resolved.workspace / path) or "")

    def _closed_files(self, reply: object) -> set[str]:
        paths = (relative_path(text, self.resolved.workspace) for text in set(_uris_in(reply)))
        known = self.client.session.documents.open
        return {path for path in paths if path and path not in known and self.resolved.server.language_of(path)}

    def _has_mark(self, path: str) -> bool:
        with suppress(OSError):
            if stamp_of(self.resolved.workspace / path):
                with (self.resolved.workspace / path).open("rb") as file:
                    return file.read(3) == codecs.BOM_UTF8
        return False


def servers_for(context: ToolContext, path: str) -> list[ResolvedServer]:
    """Those that know the whole project go before linters."""
    if not (resolved_servers := context.router.route(path).resolved_servers):
        raise BadPath(path, why_unserved(context.router, path))
    return sorted(resolved_servers, key=lambda resolved: resolved.server.reach != "project")


async def ask_first(context: ToolContext, path: str, method: str, job: Callable[[Asker], Awaitable[T]]) -> T:
    resolved_servers = servers_for(context, path)
    for resolved in resolved_servers:
        with suppress(Unsupported):
            return await ask_one(context, resolved, path, method, job)
    raise Unsupported(f"{escaped(path)}: {lacking(resolved_servers, method)}.")


async def ask_one(
    context: ToolContext, resolved: ResolvedServer, path: str, method: str, job: Callable[[Asker], Awaitable[T]]
) -> T:
    async def run(client: LspClient) -> T:
        asker = Asker(client, path)
        if not asker.offers(method):
            raise Unsupported(lacking([resolved], method))
        await asker.show([path])
        try:
            return await job(asker)
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            raise NoAnswer(f"gave an answer that LSP does not allow: {error!r}") from error

    try:
        return await context.use(resolved, run)
    except NoAnswer as error:
        raise ToolError(one_line(f"{resolved.server.name} {error}", MESSAGE_LIMIT)) from None


async def show_users(context: ToolContext, asker: Asker, position: Position) -> str:
    """Open the files that hold the name, for a server that knows no others. Returns what it still cannot see."""
    server = asker.resolved.server
    if not (server.knows_only_open_files and position.name):
        return ""
    users = list(dict.fromkeys([position.path, *await context.naming(asker.resolved, position.name)]))
    await asker.show(users[: server.max_open])
    if len(users) <= server.max_open:
        return ""
    return (
        f"{server.name} knows only open files, and {len(users)} hold this name. "
        f"Raise servers.{server.name}.max_open from {server.max_open} to cover them."
    )


def lacking(resolved_servers: Iterable[ResolvedServer], method: str) -> str:
    names = [resolved.server.name for resolved in resolved_servers]
    return f"{' and '.join(names)} {'does' if len(names) == 1 else 'do'} not support {_CAPABILITIES[method][1]}"


def _uris_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _uris_in([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _uris_in(item)
    elif isinstance(value, str) and value.startswith("file:"):
        yield value
