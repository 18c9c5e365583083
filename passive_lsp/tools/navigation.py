"""Definitions, references, hover and symbols."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from attrs import asdict, frozen
from lsprotocol import types

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.core.render import count, cut, escaped, one_line
from passive_lsp.lsp.convert import read_position
from passive_lsp.lsp.serialization import path_of, relative_path
from passive_lsp.tools.answer import Answer, ToolError, cut_note
from passive_lsp.tools.arguments import Position, source_of
from passive_lsp.tools.asking import Asker, ask_first, ask_one, show_users
from passive_lsp.tools.context import ToolContext

_LINE_LIMIT, _HOVER_LIMIT = 160, 2000
_KINDS = {kind.value: re.sub(r"\B(?=[A-Z])", "-", kind.name).lower() for kind in types.SymbolKind}
_FENCE_OR_RULE = re.compile(r"\s*(```.*|-{3,})\s*")


@frozen(order=True)
class Place:
    path: str
    """Absolute if it lies outside the root."""
    line: int
    column: int
    code: str
    kind: str = ""
    name: str = ""

    @property
    def where(self) -> str:
        return f"{escaped(self.path)}:{self.line}:{self.column}"

    def __str__(self) -> str:
        label = f"{self.kind} {one_line(self.name, _LINE_LIMIT)}: " if self.name else ""
        return f"{self.where} {label}{self.code}".rstrip(": " if not self.code else "")


class Places:
    """Reads a server's locations."""

    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self._lines_of = cache(asker.lines_of)

    def at(self, uri: str, span: Any, kind: str = "", name: str = "") -> Place:
        file = path_of(uri)
        path = relative_path(uri, self._asker.resolved.workspace) or str(file or uri)
        lines = self._lines_of(path) if file else [""]
        line, column = read_position(span and span["start"], lines if lines != [""] else None, self._asker.encoding)
        code = lines[line - 1] if line <= len(lines) else ""
        if name and not code.startswith(last := name.rpartition(".")[2], column - 1) and last in code:
            column = code.index(last) + 1  # the place of the name is what other questions need
        return Place(path, line, column, one_line(code, _LINE_LIMIT), kind, name)

    def of_locations(self, reply: Any) -> list[Place]:
        entries = reply if isinstance(reply, list) else [reply] if reply else []
        return sorted(
            {self.at(e.get("targetUri") or e["uri"], e.get("targetSelectionRange") or e["range"]) for e in entries}
        )

    def of_symbols(self, reply: Any, within: str = "") -> Iterator[Place]:
        for entry in reply or ():
            kind, name = _KINDS.get(entry["kind"], "symbol"), within + entry["name"]
            if location := entry.get("location"):
                yield self.at(location["uri"], location.get("range"), kind, name)
            else:
                yield self.at(self._asker.document.uri, entry["selectionRange"], kind, name)
                if kind not in ("function", "method", "constructor"):  # their locals are no outline
                    yield from self.of_symbols(entry.get("children"), f"{name}.")


async def definitions_at(asker: Asker, position: Position) -> list[Place]:
    params = types.DefinitionParams(asker.document, asker.at(position))
    return Places(asker).of_locations(await asker.ask(types.TEXT_DOCUMENT_DEFINITION, params))


async def references_at(asker: Asker, position: Position) -> list[Place]:
    params = types.ReferenceParams(types.ReferenceContext(True), asker.document, asker.at(position))
    return Places(asker).of_locations(await asker.ask(types.TEXT_DOCUMENT_REFERENCES, params))


async def hover_at(asker: Asker, position: Position) -> str:
    reply = await asker.ask(types.TEXT_DOCUMENT_HOVER, types.HoverParams(asker.document, asker.at(position)))
    contents = reply["contents"] if reply else []
    parts = [p if isinstance(p, str) else p["value"] for p in (contents if isinstance(contents, list) else [contents])]
    lines = "\n\n".join(parts)[: 4 * _HOVER_LIMIT].expandtabs(4).splitlines()
    plain = (
        "" if _FENCE_OR_RULE.fullmatch(line) else "".join(filter(str.isprintable, line)).rstrip() for line in lines
    )
    return cut(re.sub(r"\n{3,}", "\n\n", "\n".join(plain)).strip(), _HOVER_LIMIT)


async def definition(context: ToolContext, position: Position, limit: int) -> Answer:
    places = await ask_first(
        context, position.path, types.TEXT_DOCUMENT_DEFINITION, partial(definitions_at, position=position)
    )
    return _listing("definition", f"of {_subject(position)}", places, limit)


async def references(context: ToolContext, position: Position, limit: int) -> Answer:
    async def job(asker: Asker) -> tuple[list[Place], str]:
        unseen = await show_users(context, asker, position)
        return await references_at(asker, position), unseen

    places, unseen = await ask_first(context, position.path, types.TEXT_DOCUMENT_REFERENCES, job)
    return _listing("reference", f"to {_subject(position)}", places, limit, filter(None, [unseen]))


async def hover(context: ToolContext, position: Position) -> Answer:
    text = await ask_first(context, position.path, types.TEXT_DOCUMENT_HOVER, partial(hover_at, position=position))
    indented = "".join(f"\n  {line}".rstrip(" ") for line in text.splitlines())
    said = f"{position} {position.name}".rstrip() + indented if text else f"Nothing is known of {_subject(position)}."
    return Answer(said, {"path": position.path, "line": position.line, "column": position.column, "hover": text})


async def file_symbols(context: ToolContext, path: str, query: str, limit: int) -> Answer:
    async def job(asker: Asker) -> list[Place]:
        reply = await asker.ask(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, types.DocumentSymbolParams(asker.document))
        return sorted(place for place in Places(asker).of_symbols(reply) if query.lower() in place.name.lower())

    source_of(context.root, path)
    places = await ask_first(context, path, types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, job)
    return _listing("symbol", f"of {escaped(path)}", places, limit)


async def workspace_symbols(context: ToolContext, folder: str, query: str, limit: int) -> Answer:
    async def job(asker: Asker) -> list[Place]:
        reply = await asker.ask(types.WORKSPACE_SYMBOL, types.WorkspaceSymbolParams(query))
        return list(Places(asker).of_symbols(reply))

    prefix = "" if folder == "." else f"{folder}/"
    own = {path for path in context.paths() if path.startswith(prefix)}
    first_files: dict[str, tuple[ResolvedServer, str]] = {}
    for path in sorted(own):
        for resolved in context.router.route(path).resolved_servers:
            if resolved.server.reach == "project":
                first_files.setdefault(resolved.key, (resolved, path))
    found: set[Place] = set()
    refusals = []
    for resolved, path in first_files.values():
        try:
            found.update(await ask_one(context, resolved, path, types.WORKSPACE_SYMBOL, job))
        except ToolError as error:
            refusals.append(f"Not searched: {error}.")
    if len(refusals) == len(first_files):
        raise ToolError(" ".join(refusals) or "No server covers these files. `passive-lsp doctor` says why.")
    # Servers match loosely, and also search the libraries.
    wanted = query.lower()
    places = sorted(
        (place for place in found if place.path in own),
        key=lambda place: (place.name.lower() != wanted, wanted not in place.name.lower(), place),
    )
    return _listing("symbol", f"matching {query!r}", places, limit, refusals)


def _subject(position: Position) -> str:
    return f"{position.name} ({position})" if position.name else str(position)


def _listing(noun: str, about: str, places: Sequence[Place], limit: int, remarks: Iterable[str] = ()) -> Answer:
    shown, notes, files = places[:limit], list(remarks), len({place.path for place in places})
    spread = f", in {files} files" if files > 1 else ""
    headline = f"{count(len(places), noun)} {about}{spread}{cut_note(shown, len(places))}"
    data = [{key: value for key, value in asdict(place).items() if value or key == "code"} for place in shown]
    return Answer(
        "\n".join([headline if places else f"No {noun} {about} was found.", *map(str, shown), *notes]),
        {f"{noun}s": data, "total": len(places), "notes": notes},
    )
