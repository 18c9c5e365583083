"""What a server knows about an error that the model has failed to fix."""

import re
from collections.abc import Callable, Iterator

from attrs import evolve

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import one_line
from passive_lsp.queries import IDENTIFIER, Feature, Position, Queries

_CHAIN = re.compile(r"[\w$]+(?:(?:\.|::|->)[\w$]+)*")
_TYPE_LIMIT, _MOST_FIXES = 240, 3
# Quick fixes that only suppress the diagnostic are left out, because they do not fix the error.
_SILENCING = re.compile(r"(?i)\b(ignore|disable|suppress|noqa|allow)\b")


async def collect_hints(queries: Queries, diagnostic: Diagnostic, lines_of: Callable[[str], list[str]]) -> list[str]:
    """Return the signature and definition of each name involved, and then the titles of the quick fixes."""
    hints = []
    features = (Feature.HOVER, Feature.DEFINITIONS, Feature.CODE_ACTIONS)
    has_hover, has_definitions, has_actions = map(queries.supports, features)
    if not (has_hover or has_definitions or has_actions):
        return []
    await queries.open([diagnostic.path])
    code = lines_of(diagnostic.path)[diagnostic.text_line - 1]
    start = Position(diagnostic.path, diagnostic.line, diagnostic.column, code, cell_offset=diagnostic.cell_offset)
    for column in dict.fromkeys(_names_involved(code, diagnostic.column)):
        position = evolve(start, column=column)
        places = await queries.definitions(position) if has_definitions else []
        if places or not has_definitions:
            signature = _signature(await queries.hover(position), position.name) if has_hover else ""
            facts = [signature or (places[0].code if places else ""), f"defined at {places[0].where}" if places else ""]
            hints += [f"{position.name}: {', '.join(filter(None, facts))}"] if any(facts) else []
    if has_actions:
        actions = await queries.code_actions(start)
        titles = [action.label for action in actions if action.is_quick_fix and not _SILENCING.search(action.title)]
        hints += [f"quick fixes: {'; '.join(titles[:_MOST_FIXES])}"] if titles else []
    return hints


def _names_involved(code: str, column: int) -> Iterator[int]:
    """Yield the columns of the name at *column*, and of the function in whose arguments that name stands."""
    if (chain := _CHAIN.match(code, column - 1)) and not chain[0][0].isdigit():
        yield [*IDENTIFIER.finditer(code, chain.start(), chain.end())][-1].start() + 1
    opened: list[int] = []
    for at, character in enumerate(code[:column]):
        if character == "(":
            opened.append(at)
        elif character == ")" and opened and at < column - 1:
            opened.pop()
    if opened and (callee := [name for name in IDENTIFIER.finditer(code, 0, opened[-1]) if name.end() == opened[-1]]):
        yield callee[0].start() + 1


def _signature(hover: str, name: str) -> str:
    """Pick the signature from hover text. Some servers put the module before it, and most put documentation after."""
    paragraphs = hover.split("\n\n")
    return one_line(next((part for part in paragraphs[:2] if name in part), paragraphs[0]), _TYPE_LIMIT)
