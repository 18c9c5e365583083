"""Asks servers what a rename, a move or a code action would change."""

from contextlib import suppress
from functools import partial
from typing import Any

from attrs import define, field
from lsprotocol import types

from passive_lsp.core.render import count, escaped, one_line, some
from passive_lsp.lsp.serialization import to_json
from passive_lsp.source import NoAnswer, ServerTimeout
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.arguments import NAME, BadPath, Position, inside
from passive_lsp.tools.asking import Asker, Unsupported, ask_first, ask_one, lacking, servers_for, show_users
from passive_lsp.tools.context import ToolContext
from passive_lsp.tools.navigation import Place, references_at
from passive_lsp.tools.plan import Plan

_MOST_ACTIONS, _TITLE_LIMIT = 12, 160


@define
class Proposal:
    plans: list[Plan] = field(factory=list)
    notes: list[str] = field(factory=list)
    renamed: dict[str, str] = field(factory=dict)


async def rename(context: ToolContext, position: Position, name: str) -> Proposal:
    async def job(asker: Asker) -> Proposal:
        if unseen := await show_users(context, asker, position):
            raise ToolError(unseen)
        params = types.RenameParams(asker.document, asker.at(position), name)
        edit = await asker.ask(types.TEXT_DOCUMENT_RENAME, params)
        plan = Plan(context.root, f"Rename {position.name} to {name}").add(edit or {}, asker.encoding)
        if not plan.changed:
            raise ToolError(f"{asker.resolved.server.name} finds nothing to rename at {position}.")
        uses = await references_at(asker, position) if asker.offers(types.TEXT_DOCUMENT_REFERENCES) else []
        left = [use.where for use in uses if _keeps_name(plan, use, position.name)]
        return Proposal([plan], [f"Left with the old name: {some(left)}."] if left else [], {position.name: name})

    if not name.isprintable() or name.split() != [name] or name[0].isdigit():
        raise ToolError(f"{name!r} is no name. Give one word that does not begin with a digit.")
    return await ask_first(context, position.path, types.TEXT_DOCUMENT_RENAME, job)


def _keeps_name(plan: Plan, use: Place, name: str) -> bool:
    """Servers stop at an alias or a re-export, and some thereby break it."""
    return use.path not in plan.after and name in NAME.findall(use.code)


async def rename_file(context: ToolContext, old: str, new: str) -> Proposal:
    async def job(asker: Asker) -> tuple[Any, str]:
        uri = asker.client.session.documents.uri
        params = types.RenameFilesParams([types.FileRename(uri(old), uri(new))])
        return await asker.ask(types.WORKSPACE_WILL_RENAME_FILES, params), asker.encoding

    if (context.root / old).is_symlink():
        raise BadPath(old, "it is a link. Name the file itself")
    old, new = inside(context.root, old), inside(context.root, new)
    if old == "." or f"{new}/".startswith(f"{old}/") or (context.root / new).exists():
        raise BadPath(new, "the new name must be a free one, outside the old")
    plan, notes = Plan(context.root, f"Move {escaped(old)} to {escaped(new)}"), []
    Plan(context.root, "").move(old, new)  # refuses before any server is troubled
    files = [path for path in sorted(context.paths()) if path.startswith(f"{old}/")] or [old]
    resolved_servers = {
        resolved.key: (resolved, path) for path in files for resolved in context.router.route(path).resolved_servers
    }
    asked: set[str] = set()
    for resolved, path in resolved_servers.values():
        if resolved.server.reach == "project" and path not in asked:  # two servers would make each edit twice
            try:
                edit, encoding = await ask_one(context, resolved, path, types.WORKSPACE_WILL_RENAME_FILES, job)
            except Unsupported:
                notes.append(f"Imports are not updated: {lacking([resolved], types.WORKSPACE_WILL_RENAME_FILES)}.")
            else:
                asked.add(path)
                plan.add(edit or {}, encoding)
    if not resolved_servers:
        notes.append("Imports are not updated: no server covers it.")
    plan.move(old, new)
    return Proposal([plan], notes)


async def actions(context: ToolContext, position: Position) -> Proposal:
    """From all of the file's servers: the linter has fixes that the type checker lacks."""
    resolved_servers, proposal, unsupported = servers_for(context, position.path), Proposal(), 0
    for resolved in resolved_servers:
        try:
            own = await ask_one(
                context, resolved, position.path, types.TEXT_DOCUMENT_CODE_ACTION, partial(_plans, position)
            )
        except Unsupported:
            unsupported += 1
        else:
            proposal.plans += own.plans
            proposal.notes += own.notes
    if unsupported == len(resolved_servers):
        raise Unsupported(f"{escaped(position.path)}: {lacking(resolved_servers, types.TEXT_DOCUMENT_CODE_ACTION)}.")
    return proposal


async def offers_at(asker: Asker, position: Position) -> list[dict[str, Any]]:
    """Quick fixes first."""
    line = position.line - 1
    near = [item for item in asker.client.items_of(asker.path) if _covers(item, line)]
    end = asker.at(position, len(position.code) + 1 if position.is_whole_line else None)
    span = to_json(types.Range(asker.at(position), end))
    # The diagnostics go back as they came: servers keep their fixes in them.
    params = {"textDocument": to_json(asker.document), "range": span, "context": {"diagnostics": near}}
    offers = [
        offer for offer in await asker.ask(types.TEXT_DOCUMENT_CODE_ACTION, params) or () if "disabled" not in offer
    ]
    return sorted(offers, key=lambda offer: (not is_quick_fix(offer), not offer.get("isPreferred")))


def is_quick_fix(offer: dict[str, Any]) -> bool:
    return str(offer.get("kind")).startswith("quickfix")


def title_of(offer: dict[str, Any]) -> str:
    return one_line(offer["title"], _TITLE_LIMIT)


async def _plans(position: Position, asker: Asker) -> Proposal:
    offers, proposal, commands = await offers_at(asker, position), Proposal(), 0
    for number, offer in enumerate(offers):
        if len(proposal.plans) == _MOST_ACTIONS:
            proposal.notes.append(f"{len(offers) - number} more were cut.")
            break
        edit = offer.get("edit") or await _resolved_edit(asker, offer)
        try:
            plan = Plan(asker.resolved.workspace, title_of(offer)).add(edit or {}, asker.encoding)
        except BadPath as error:
            proposal.notes.append(f"Refused: {title_of(offer)}. {error}")
        else:
            proposal.plans += [plan] if plan.changed else []
            commands += not edit and "command" in offer
    if commands:
        proposal.notes.append(f"Left out: {count(commands, 'server command')}, whose effects cannot be previewed.")
    return proposal


async def _resolved_edit(asker: Asker, offer: dict[str, Any]) -> Any:
    if isinstance(offer.get("command"), str) or not asker.offers(types.CODE_ACTION_RESOLVE):
        return None
    try:
        return (await asker.ask(types.CODE_ACTION_RESOLVE, offer)).get("edit")
    except ServerTimeout:
        raise
    except NoAnswer:  # offered in hope, and not possible after all
        return None


def _covers(item: Any, line: int) -> bool:
    with suppress(TypeError, LookupError):
        return bool(item["range"]["start"]["line"] <= line <= item["range"]["end"]["line"])
    return False
