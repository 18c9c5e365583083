"""The tools that look code up: definitions, references, hover and symbols."""

from collections.abc import Iterable, Sequence

from attrs import asdict

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.render import count, escaped
from passive_lsp.queries import Feature, Place, Position, Queries
from passive_lsp.tools.answer import Answer, ToolError, cell_data, cut_note
from passive_lsp.tools.arguments import require_text
from passive_lsp.tools.context import ToolContext
from passive_lsp.tools.servers import open_files_with_name, query_first_server, query_server, unsearched_files


async def definition(context: ToolContext, position: Position, limit: int) -> Answer:
    places = await query_first_server(
        context, position.path, Feature.DEFINITIONS, lambda queries: queries.definitions(position)
    )
    return _listing("definition", f"of {_subject(position)}", places, limit)


async def references(context: ToolContext, position: Position, limit: int) -> Answer:
    async def job(queries: Queries) -> tuple[list[Place], list[str]]:
        warning = await open_files_with_name(context, queries, position)
        gaps = await unsearched_files(context, queries.resolved, position.name)
        return await queries.references(position), [warning, *gaps]

    places, notes = await query_first_server(context, position.path, Feature.REFERENCES, job)
    return _listing("reference", f"to {_subject(position)}", places, limit, filter(None, notes))


async def hover(context: ToolContext, position: Position) -> Answer:
    text = await query_first_server(context, position.path, Feature.HOVER, lambda queries: queries.hover(position))
    indented = "".join(f"\n  {line}".rstrip(" ") for line in text.splitlines())
    shown = f"{position} {position.name}".rstrip() + indented if text else f"Nothing is known of {_subject(position)}."
    data = {"path": position.path, "line": position.line, "column": position.column, "hover": text}
    return Answer(shown, data | cell_data(position.cell))


async def file_symbols(context: ToolContext, path: str, query: str, limit: int) -> Answer:
    require_text(context.root, path)
    symbols = await query_first_server(context, path, Feature.FILE_SYMBOLS, lambda queries: queries.file_symbols(path))
    places = sorted(place for place in symbols if query.lower() in place.name.lower())
    return _listing("symbol", f"of {escaped(path)}", places, limit)


async def workspace_symbols(context: ToolContext, folder: str, query: str, limit: int) -> Answer:
    prefix = "" if folder == "." else f"{folder}/"
    in_folder = {path for path in context.paths() if path.startswith(prefix)}
    first_files: dict[str, tuple[ResolvedServer, str]] = {}
    for path in sorted(in_folder):
        for resolved in context.router.route(path).resolved_servers:
            if resolved.server.reach == "project" and not resolved.server.is_command:
                first_files.setdefault(resolved.key, (resolved, path))
    found: set[Place] = set()
    failures = []
    for resolved, path in first_files.values():
        try:
            found.update(
                await query_server(
                    context, resolved, path, Feature.WORKSPACE_SYMBOLS, lambda queries: queries.workspace_symbols(query)
                )
            )
        except ToolError as error:
            failures.append(f"Not searched: {error}.")
    if len(failures) == len(first_files):
        raise ToolError(" ".join(failures) or "No server covers these files. `passive-lsp doctor` says why.")
    # Servers also search libraries and match loosely, so only the folder's files are kept, with exact matches first.
    wanted = query.lower()
    places = sorted(
        (place for place in found if place.path in in_folder),
        key=lambda place: (place.name.lower() != wanted, wanted not in place.name.lower(), place),
    )
    return _listing("symbol", f"matching {query!r}", places, limit, failures)


def _subject(position: Position) -> str:
    return f"{position.name} ({position})" if position.name else str(position)


def _listing(noun: str, about: str, places: Sequence[Place], limit: int, remarks: Iterable[str] = ()) -> Answer:
    shown, notes, files = places[:limit], list(remarks), len({place.path for place in places})
    file_count = f", in {files} files" if files > 1 else ""
    headline = f"{count(len(places), noun)} {about}{file_count}{cut_note(shown, len(places))}"
    data = [{key: value for key, value in asdict(place).items() if value or key == "code"} for place in shown]
    return Answer(
        "\n".join([headline if places else f"No {noun} {about} was found.", *map(str, shown), *notes]),
        {f"{noun}s": data, "total": len(places), "notes": notes},
    )
