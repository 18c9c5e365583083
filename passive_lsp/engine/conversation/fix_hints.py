"""Asks the servers for hints about errors that the model has failed to fix."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.problems import Problem
from passive_lsp.engine.dispatcher import Dispatcher
from passive_lsp.log import log, logging_internal_errors
from passive_lsp.source import DiagnosticSource, NoAnswer

_MOST_EXPLAINED = 3  # errors in one turn


async def fix_hints(dispatcher: Dispatcher, problems: Sequence[Problem], seconds: float) -> dict[Diagnostic, list[str]]:
    """Hints that do not come within *seconds* are left out, and are asked for again after the next edit."""
    hints: dict[Diagnostic, list[str]] = {}
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for problem in problems[:_MOST_EXPLAINED]:
                hints[problem.diagnostic] = await _hints_for(dispatcher, problem)
    return hints


async def _hints_for(dispatcher: Dispatcher, problem: Problem) -> list[str]:
    with logging_internal_errors("asking for fix hints"):
        try:
            if checker := dispatcher.find(problem.server):
                return list(map(dispatcher.redact, await checker.request(partial(_ask, problem.diagnostic))))
        except NoAnswer as error:
            log().warning("fix_hints.failed", server=problem.server, cause=dispatcher.redact(repr(error)))
    return []


async def _ask(diagnostic: Diagnostic, source: DiagnosticSource) -> list[str]:
    queries = source.queries()
    return await queries.fix_hints(diagnostic) if queries else []
