"""Asks servers what a rename, a move or a code action would change."""

import asyncio
import os
from collections.abc import Container, Iterable
from functools import partial
from pathlib import Path

from attrs import define, field

from passive_lsp.core.render import count, escaped, some
from passive_lsp.queries import IDENTIFIER, Feature, MoveFile, Place, Position, Queries
from passive_lsp.system.links import is_link
from passive_lsp.system.paths import path_from_root, relative_name
from passive_lsp.system.spelling import has_other_spelling
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.arguments import BadPath, new_name_in_root, path_in_root
from passive_lsp.tools.context import ToolContext
from passive_lsp.tools.placement import renaming_only, with_certain_lines
from passive_lsp.tools.plan import Plan
from passive_lsp.tools.servers import (
    Unsupported,
    open_files_with_name,
    query_first_server,
    query_server,
    servers_for,
    unsearched_files,
    unsupported_message,
)

_MAX_ACTIONS = 12


@define
class Proposal:
    """The plans that a caller can choose from, with the notes to show beside them."""

    plans: list[Plan] = field(factory=list)
    notes: list[str] = field(factory=list)
    renamed: dict[str, str] = field(factory=dict)
    """After a rename, this maps the old name to the new one."""


async def rename(context: ToolContext, position: Position, name: str) -> Proposal:
    async def job(queries: Queries) -> Proposal:
        if warning := await open_files_with_name(context, queries, position):
            raise ToolError(warning)
        operations = renaming_only(position.name, name, await queries.rename(position, name))
        plan = Plan(context.root, f"Rename {position.name} to {name}").add(operations)
        if not plan.changed:
            raise ToolError(f"{queries.resolved.server.name} finds nothing to rename at {position}.")
        uses = await queries.references(position) if queries.supports(Feature.REFERENCES) else []
        left = [use.where for use in uses if _keeps_name(plan, use, position.name)]
        notes = [f"Left with the old name: {some(left)}."] if left else []
        notes += await unsearched_files(context, queries.resolved, position.name)
        return Proposal([plan], notes, {position.name: name})

    if not name.isprintable() or name.split() != [name] or name[0].isdigit():
        raise ToolError(f"{name!r} is no name. Give one word that does not begin with a digit.")
    return await query_first_server(context, position.path, Feature.RENAME, job)


def _keeps_name(plan: Plan, use: Place, name: str) -> bool:
    """Say whether a reference keeps the old name. Servers stop renaming at an alias or re-export, and may break it."""
    return path_from_root(plan.root, use.path) not in plan.after and name in IDENTIFIER.findall(use.code)


async def rename_file(context: ToolContext, old: str, new: str) -> Proposal:
    if (context.root / old).is_symlink():
        raise BadPath(old, "it is a link. Name the file itself")
    old = path_in_root(context.root, old)
    new = new_name_in_root(context.root, old, new)
    is_taken = (context.root / new).exists() and not has_other_spelling(context.root / new)
    if old == "." or f"{new}/".startswith(f"{old}/") or is_taken:
        raise BadPath(new, "the new name must be a free one, outside the old")
    plan, notes = Plan(context.root, f"Move {escaped(old)} to {escaped(new)}"), []
    # This trial refuses an impossible move before any server is asked.
    Plan(context.root, "").add([MoveFile(context.root / old, context.root / new, "refuse")])
    await asyncio.to_thread(_refuse_if_linked_to, context.root, old, list(context.paths()), context.places.never_source)
    files = [path for path in sorted(context.paths()) if path.startswith(f"{old}/")] or [old]
    resolved_servers = {
        resolved.key: (resolved, path)
        for path in files
        for resolved in context.router.route(path).resolved_servers
        if not resolved.server.is_command
    }
    asked: set[str] = set()
    for resolved, path in resolved_servers.values():
        # Only one server is asked for each file, because two would make each edit twice.
        if resolved.server.reach == "project" and path not in asked:
            try:
                operations = await query_server(
                    context, resolved, path, Feature.FILE_MOVE, lambda queries: queries.file_move(old, new)
                )
            except Unsupported:
                notes.append(f"Imports are not updated: {unsupported_message([resolved], Feature.FILE_MOVE)}.")
            else:
                asked.add(path)
                plan.add(with_certain_lines(operations))
    if not resolved_servers:
        notes.append("Imports are not updated: no server covers it.")
    plan.move(old, new)
    return Proposal([plan], notes)


def _refuse_if_linked_to(root: Path, old: str, paths: Iterable[str], skipped: Container[str]) -> None:
    """Links are not among *paths*. They are looked for beside those, and one folder deeper, as in `bin/`."""
    listed = {
        root / folder for path in {path.rpartition("/")[0] for path in paths} for folder in Path(path, "_").parents
    }
    for folder, inner, names in os.walk(root):
        for link in filter(is_link, (Path(folder, name) for name in (*inner, *names))):
            if f"{path_from_root(root, link)}/".startswith(f"{old}/"):
                name = escaped(relative_name(link, root))
                raise BadPath(old, f"the link {name} would lead nowhere after the move. Remove the link first")
        is_listed = Path(folder) in listed
        inner[:] = [name for name in inner if is_listed and name not in skipped and not is_link(Path(folder, name))]


async def actions(context: ToolContext, position: Position) -> Proposal:
    """Collect the code actions of all the file's servers, since a linter has fixes that the type checker lacks."""
    resolved_servers, proposal, unsupported = servers_for(context, position.path), Proposal(), 0
    for resolved in resolved_servers:
        try:
            from_server = await query_server(
                context, resolved, position.path, Feature.CODE_ACTIONS, partial(_plan_actions, position)
            )
        except Unsupported:
            unsupported += 1
        else:
            proposal.plans += from_server.plans
            proposal.notes += from_server.notes
    if unsupported == len(resolved_servers):
        raise Unsupported(f"{escaped(position.path)}: {unsupported_message(resolved_servers, Feature.CODE_ACTIONS)}.")
    return proposal


async def _plan_actions(position: Position, queries: Queries) -> Proposal:
    offered, proposal, commands = await queries.code_actions(position), Proposal(), 0
    for number, action in enumerate(offered):
        if len(proposal.plans) == _MAX_ACTIONS:
            proposal.notes.append(f"{len(offered) - number} more were cut.")
            break
        operations = await queries.operations_of(action)
        try:
            plan = Plan(queries.resolved.workspace, action.label).add(with_certain_lines(operations or ()))
        except BadPath as error:
            proposal.notes.append(f"Refused: {action.label}. {error}")
        else:
            proposal.plans += [plan] if plan.changed else []
            commands += operations is None and action.has_command
    if commands:
        proposal.notes.append(f"Left out: {count(commands, 'server command')}, whose effects cannot be previewed.")
    return proposal
