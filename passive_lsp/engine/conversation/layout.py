"""What a stop does about the files that a declared formatter would change."""

import asyncio
import time
from functools import partial

from passive_lsp.command.formatting import formats_only, mend, mending_command
from passive_lsp.core.diagnostic import CLEAN, DiagnosticKind
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.render import escaped, some
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.conversation.waiter import Waiter
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log
from passive_lsp.source import NoAnswer


def mending_notes(engine: Engine, state: ConversationState) -> list[str]:
    """For each formatter that holds the stop, the command that mends its files."""
    commands = (mending_command(one.resolved, paths) for one, paths in _unformatted(engine, state).items())
    return [f"`{escaped(command)}` formats them." for command in dict.fromkeys(commands)]


async def format_edited_files(engine: Engine, state: ConversationState, waiter: Waiter, deadline: float) -> None:
    """Each formatter runs at most once, and on what the one before it has left."""
    for checker in waiter.checkers():
        if not (checker.resolved.server.declared and checker.resolved.server.declared.mend):
            continue
        checker.check_widely(state.edits)
        await waiter.wait(deadline, partial(_is_ready, checker))
        paths = [path for path in _unformatted(engine, state).get(checker, ()) if path in state.edits]
        if not paths or not (formats_only(checker.resolved) or _would_change(engine, checker) <= set(paths)):
            continue
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await mend(checker.resolved, paths)
        except (NoAnswer, OSError) as error:  # The files then hold the stop, as they would without the setting.
            log().warning("format.failed", server=checker.key, cause=engine.dispatcher.redact(str(error)))
        else:
            state.add_note(f"{checker.resolved.server.name} has formatted {some(list(map(escaped, paths)))}.")
        for path in paths:
            engine.authors.claim(state, path)
        await engine.scan()


def _is_ready(checker: Checker) -> bool:
    return checker.is_ready_for_stop


def _unformatted(engine: Engine, state: ConversationState) -> dict[Checker, list[str]]:
    state.tracker.catch_up()
    found: dict[Checker, list[str]] = {}
    for problem in state.drafter.holding():
        if problem.diagnostic.kind is DiagnosticKind.LAYOUT and (checker := engine.dispatcher.find(problem.server)):
            found.setdefault(checker, []).append(problem.diagnostic.path)
    return {checker: sorted(paths) for checker, paths in found.items()}


def _would_change(engine: Engine, checker: Checker) -> set[str]:
    registry = engine.context.registry
    results = {path: registry.fresh(ResultKey(checker.key, path)) or CLEAN for path in registry.paths_of(checker.key)}
    return {path for path, result in results.items() if result.diagnostics}
