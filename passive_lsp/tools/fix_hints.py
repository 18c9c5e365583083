"""What a server knows about an error that the model has failed to fix."""

import re
from collections.abc import Iterator

from lsprotocol import types

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import one_line
from passive_lsp.lsp.client import LspClient
from passive_lsp.tools.arguments import NAME, Position
from passive_lsp.tools.asking import Asker
from passive_lsp.tools.navigation import definitions_at, hover_at
from passive_lsp.tools.proposals import is_quick_fix, offers_at, title_of

_CHAIN = re.compile(r"[\w$]+(?:(?:\.|::|->)[\w$]+)*")
_TYPE_LIMIT, _MOST_FIXES = 240, 3
# To silence a checker is no help to a model that is stuck.
_SILENCING = re.compile(r"(?i)\b(ignore|disable|suppress|noqa|allow)\b")


async def advise(client: LspClient, diagnostic: Diagnostic) -> list[str]:
    asker, lines = Asker(client, diagnostic.path), []
    methods = (types.TEXT_DOCUMENT_HOVER, types.TEXT_DOCUMENT_DEFINITION, types.TEXT_DOCUMENT_CODE_ACTION)
    has_hover, has_definitions, has_actions = map(asker.offers, methods)
    if not (has_hover or has_definitions or has_actions):
        return []
    await asker.show([diagnostic.path])
    code = asker.lines_of(diagnostic.path)[diagnostic.line - 1]
    for column in dict.fromkeys(_names_involved(code, diagnostic.column)):
        position = Position(diagnostic.path, diagnostic.line, column, code)
        places = await definitions_at(asker, position) if has_definitions else []
        if places or not has_definitions:
            kind = _signature(await hover_at(asker, position), position.name) if has_hover else ""
            facts = [kind or (places[0].code if places else ""), f"defined at {places[0].where}" if places else ""]
            lines += [f"{position.name}: {', '.join(filter(None, facts))}"] if any(facts) else []
    if has_actions:
        offers = await offers_at(asker, Position(diagnostic.path, diagnostic.line, diagnostic.column, code))
        titles = [title_of(offer) for offer in offers if is_quick_fix(offer) and not _SILENCING.search(offer["title"])]
        lines += [f"quick fixes: {'; '.join(titles[:_MOST_FIXES])}"] if titles else []
    return lines


def _names_involved(code: str, column: int) -> Iterator[int]:
    """The columns of the name that is pointed at, and of the function whose arguments it is among."""
    if (chain := _CHAIN.match(code, column - 1)) and not chain[0][0].isdigit():
        yield [*NAME.finditer(code, chain.start(), chain.end())][-1].start() + 1
    opened: list[int] = []
    for at, character in enumerate(code[:column]):
        if character == "(":
            opened.append(at)
        elif character == ")" and opened and at < column - 1:
            opened.pop()
    if opened and (callee := [name for name in NAME.finditer(code, 0, opened[-1]) if name.end() == opened[-1]]):
        yield callee[0].start() + 1


def _signature(hover: str, name: str) -> str:
    """Some servers put the module first, and most put the documentation after."""
    paragraphs = hover.split("\n\n")
    return one_line(next((part for part in paragraphs[:2] if name in part), paragraphs[0]), _TYPE_LIMIT)
