"""Confirms the findings that would hold a stop.

Invariant: a stop is held only for a finding of a checker that was started after the agent last ran a command. Such a
command can change what no scan sees, and a running server would go on with what it read before. Where the language
knows what those inputs are, finding them unchanged does as well.
"""

import asyncio
import time
from collections.abc import Callable

from passive_lsp.core.attachment import Draft
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind
from passive_lsp.core.problems import Problem
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.conversation.waiter import Waiter
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log

# These depend on the text of their own file alone, which every scan sees.
_SELF_CONTAINED = (DiagnosticKind.SYNTAX, DiagnosticKind.UNUSED, DiagnosticKind.LAYOUT)


class Confirmer:
    """Owns the time of one conversation's last command. *draft* gives what would hold the stop now."""

    def __init__(
        self, engine: Engine, state: ConversationState, waiter: Waiter, draft: Callable[[], Draft | None]
    ) -> None:
        self._engine, self._state, self._waiter, self._draft = engine, state, waiter, draft
        self._last_command = time.monotonic() if state.drafter.turn else 0.0
        self._found_unchanged_at: dict[str, float] = {}

    def mark_command_run(self) -> None:
        """Something has run that may have changed any file, inside the project or not."""
        self._last_command = time.monotonic()

    async def confirm(self, deadline: float) -> bool:
        """Restart each server whose findings would hold the stop, if need be. Returns whether any was restarted.

        A restart expires the server's results, so those that do not come again in time hold nothing.
        """
        restarted: set[str] = set()
        while outdated := [item for item in self._outdated_checkers() if item[0].key not in restarted]:
            for checker, paths in outdated:
                if await self._are_inputs_unchanged(checker, deadline):
                    continue
                log().info("stop.confirming", server=checker.key)
                restarted.add(checker.key)
                checker.restart(first=paths)
            await self._waiter.wait(deadline, self._waiter.are_edits_checked)
        return bool(restarted)

    def not_worth_confirming(self) -> set[Problem]:
        """A server's findings that only a restart could confirm, where a command has confirmed another of them.

        A compiler stops at the first package that fails, and a server goes on. The model has heard of both.
        """
        found = self._findings_of_outdated_servers()
        confirmed = {p for p in found if self._is_found_by_command(p.diagnostic)}
        holding = {p.server for p in confirmed if p.verdict.holds_stop}
        return {p for p in found if p.server in holding and p not in confirmed}

    def commands_that_could_confirm(self) -> list[Checker]:
        """If they are done by the stop, they spare it a restart."""
        roles = self._engine.dispatcher.roles
        wanted = {roles[p.server].name for p in self._findings_of_outdated_servers() if p.verdict.holds_stop}
        return [
            one for one in self._waiter.checkers() if one.resolved.server.declared and roles[one.key].name in wanted
        ]

    def _findings_of_outdated_servers(self) -> list[Problem]:
        servers = (one for one in self._waiter.checkers() if not one.resolved.server.is_command)
        outdated = {one.key for one in servers if self._current_at(one) < self._last_command}
        self._state.tracker.catch_up()
        problems = self._state.tracker.current()
        return [p for p in problems if p.server in outdated and p.diagnostic.kind not in _SELF_CONTAINED]

    def _outdated_checkers(self) -> list[tuple[Checker, list[str]]]:
        """Each comes with the files in which its findings would hold the stop."""
        if not (self._waiter.is_open and self._engine.is_up_to_date and (draft := self._draft())):
            return []
        holding = {d for d in draft.attachment.diagnostics if d.kind not in _SELF_CONTAINED}
        outdated = {one.key: one for one in self._waiter.checkers() if self._current_at(one) < self._last_command}
        paths: dict[str, list[str]] = {}
        for problem in self._state.tracker.current():
            d = problem.diagnostic
            if problem.server in outdated and d in holding and not self._is_found_by_command(d):
                paths.setdefault(problem.server, []).append(d.path)
        return [(checker, paths[key]) for key, checker in outdated.items() if key in paths]

    def _is_found_by_command(self, diagnostic: Diagnostic) -> bool:
        """Whether a command that began after the agent's last one fails on the same line."""
        commands = (one for one in self._waiter.checkers() if one.resolved.server.is_command and not one.has_estimates)
        results = (one.result_for(diagnostic.path) for one in commands if self._current_at(one) >= self._last_command)
        found = (d for result in filter(None, results) for d in result.diagnostics if d.kind not in _SELF_CONTAINED)
        return any(d.line == diagnostic.line and d.fails_checks for d in found)

    def _current_at(self, checker: Checker) -> float:
        return max(checker.status().read_disk_at, self._found_unchanged_at.get(checker.key, 0))

    async def _are_inputs_unchanged(self, checker: Checker, deadline: float) -> bool:
        began, listed = time.monotonic(), frozenset(self._engine.context.scanner.paths)
        resolved, since = checker.resolved, checker.status().started_on_clock
        try:
            async with asyncio.timeout(deadline - began):
                if await asyncio.to_thread(resolved.language.unseen_inputs_changed, resolved, listed, since):
                    return False
        except TimeoutError:
            return False
        self._found_unchanged_at[checker.key] = began
        return True
