"""Shows a proposed change as a diff, or applies it and says what it fixed and broke."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from passive_lsp.core.diagnostic import Diagnostic, Severity
from passive_lsp.core.matching import pair
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.render import count, cut, escaped, findings, some, tally
from passive_lsp.queries import IDENTIFIER
from passive_lsp.tools import transaction
from passive_lsp.tools.answer import DEFAULT_LIMIT, Answer, ToolError, as_data, cut_note
from passive_lsp.tools.check import ERRORS, CheckResults, SkippedFile, by_severity, check_files, skipped_lines
from passive_lsp.tools.context import ToolContext
from passive_lsp.tools.plan import Plan
from passive_lsp.tools.previews import Preview
from passive_lsp.tools.proposals import Proposal

_DIFF_LINES, _DIFF_LINES_OF_SEVERAL, _LINE_LIMIT = 300, 14, 300
_MAX_FIXES_LISTED, _MAX_OTHER_FILES = 10, 200


async def refactor(
    context: ToolContext, preview: Preview, propose: Callable[[], Awaitable[Proposal]], *, apply: bool, pick: str = ""
) -> Answer:
    if apply and context.read_only:
        raise ToolError("This conversation is read-only, so it can preview a change but not apply it.")
    if apply:
        preview.refuse_if_files_changed()
    proposal = await context.on_stable_files(propose)
    plans = _select(proposal.plans, pick)
    if not apply:
        preview.remember(proposal.plans)
        return _preview_answer(plans, proposal.notes)
    if len(plans) != 1:
        raise ToolError(
            f"Pick one action to apply: {_titles(plans)}." if plans else "There is no action to apply here."
        )
    preview.refuse_if_not_shown(plans[0])
    return await _apply_and_check(context, preview, plans[0], proposal)


def _select(plans: list[Plan], pick: str) -> list[Plan]:
    """Select a plan by its number, its title or a part of its title. An empty *pick* selects all of them."""
    if not pick:
        return plans
    exact = [plan for number, plan in enumerate(plans, 1) if pick in (str(number), plan.title)]
    alike = [plan for plan in plans if pick.lower() in plan.title.lower() and not pick.isdecimal()]
    if len(exact or alike) != 1:
        raise ToolError(f"{pick!r} names no single action. There are: {_titles(plans) or 'none'}.")
    return exact or alike


def _titles(plans: list[Plan]) -> str:
    return "; ".join(f"{number}. {plan.title}" for number, plan in enumerate(plans, 1))


def _preview_answer(plans: list[Plan], notes: list[str]) -> Answer:
    lines = []
    changes = list(map(_plan_data, plans))
    max_lines = _DIFF_LINES if len(plans) == 1 else _DIFF_LINES_OF_SEVERAL
    for number, change in enumerate(changes, 1):
        diff = change["diff"].split("\n")
        lines.append(f"{f'{number}. ' * (len(plans) > 1)}{change['title']}: {count(len(change['files']), 'file')}")
        lines += [cut(line, _LINE_LIMIT) for line in diff[:max_lines]]
        lines += [f"… and {len(diff) - max_lines} more lines"] if len(diff) > max_lines else []
    closing = "This is a preview. Nothing was changed." if plans else "No action is offered here."
    return Answer("\n".join([*lines, *notes, closing]), {"applied": False, "changes": changes, "notes": notes})


async def _apply_and_check(context: ToolContext, preview: Preview, plan: Plan, proposal: Proposal) -> Answer:
    async with context.tracking_problems({}) as new_problems:
        await new_problems()
        paths = {path for path in plan.changed if plan.before[path]}.union(
            sorted(context.paths_with_problems())[:_MAX_OTHER_FILES]
        )
        before = await check_files(context, sorted(paths))
        await asyncio.to_thread(transaction.apply, plan)
        preview.forget()
        new, unchecked = await new_problems()
    moved = {old: new for new, old in plan.origins.items()}
    after = await check_files(context, sorted({moved.get(key.path, key.path) for key in before.reports}))
    broke, fixed = _without_reworded(by_severity(new), _fixed_problems(before, after, moved), after, proposal.renamed)
    notes = proposal.notes
    shown = broke[:DEFAULT_LIMIT]
    files = plan.files
    lines = [f"Applied: {plan.title}, in {count(len(files), 'file')}: {some(list(map(escaped, files)))}.", *notes]
    if fixed:
        lines += [
            f"It fixed {tally(fixed)}{cut_note(fixed[:_MAX_FIXES_LISTED], len(fixed))}",
            *findings(fixed[:_MAX_FIXES_LISTED]),
        ]
    if broke:
        lines += [f"It brought {tally(broke, 'new ')}{cut_note(shown, len(broke))}", *findings(shown)]
    else:
        lines.append(
            f"It {'' if fixed else 'fixed nothing, and '}broke nothing{' that was checked' * bool(unchecked)}."
        )
    lines += skipped_lines(SkippedFile(item.path, item.reason) for item in unchecked)
    data = {
        "applied": True,
        "changes": [_plan_data(plan)],
        "notes": notes,
        "fixed": as_data(fixed),
        "broke": as_data(broke),
    }
    data["skipped"] = [{"path": item.path, "reason": item.reason} for item in unchecked]
    return Answer("\n".join(lines), data, ERRORS if any(d.severity is Severity.ERROR for d in broke) else 0)


def _fixed_problems(before: CheckResults, after: CheckResults, moved: dict[str, str]) -> list[Diagnostic]:
    gone: set[Diagnostic] = set()
    for key, old in before.reports.items():
        if (new := after.reports.get(ResultKey(key.server, moved.get(key.path, key.path)))) is not None:
            gone.update(set(old.diagnostics).difference(pair(old, new).values()))
    return by_severity(gone)


def _without_reworded(
    broke: list[Diagnostic], fixed: list[Diagnostic], after: CheckResults, renamed: dict[str, str]
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """Drop the problems whose message merely has the new name in place of the old. They are neither fixed nor new."""

    def identity(d: Diagnostic) -> tuple[object, ...]:
        return d.path, d.cell, d.line, d.code, IDENTIFIER.sub(lambda word: renamed.get(word[0], word[0]), d.message)

    standing = (d for report in after.reports.values() for d in report.diagnostics)
    same = set(map(identity, (*broke, *standing))) & set(map(identity, fixed))
    return [d for d in broke if identity(d) not in same], [d for d in fixed if identity(d) not in same]


def _plan_data(plan: Plan) -> dict[str, Any]:
    return {"title": plan.title, "files": plan.files, "diff": "\n".join(plan.diff())}
