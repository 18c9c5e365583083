"""Brings the results to the point at which a stop may be held for them."""

import time
from collections.abc import Callable, Collection

from passive_lsp.core.attachment import Draft
from passive_lsp.core.diagnostic import DiagnosticKind
from passive_lsp.core.problems import Problem
from passive_lsp.core.verdict import Tell
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.conversation.confirmer import Confirmer
from passive_lsp.engine.conversation.deciders import all_deciders, awaited_deciders, renew_doubts
from passive_lsp.engine.conversation.layout import format_edited_files, mending_notes
from passive_lsp.engine.conversation.waiter import Waiter
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.missing_result import Cause, MissingResult
from passive_lsp.engine.state import ConversationState

_MOST_AHEAD = 8  # checks. Those of a large monorepo would keep the machine busy for minutes.


class StopChecker:
    """Owns the record of how far one conversation's last stop got."""

    def __init__(self, engine: Engine, state: ConversationState, waiter: Waiter) -> None:
        self._engine, self._state, self._waiter = engine, state, waiter
        self.confirmer = Confirmer(engine, state, waiter, self.draft)
        self._widened_in: dict[str, int] = {}
        self._fails_fast = False

    async def settle(self, deadline: float, *, fails_fast: bool) -> None:
        """Each check can take all of the time, so what has been found halfway is confirmed before it goes on.

        If it *fails_fast*, it waits for no slow check once a problem is sure to hold the stop.
        """
        halfway, self._fails_fast = (time.monotonic() + deadline) / 2, fails_fast
        is_done = self._is_ready_or_held if fails_fast else self._are_all_ready
        await self._waiter.scan_thoroughly()
        if self._engine.context.settings.format:
            await format_edited_files(self._engine, self._state, self._waiter, halfway)
        for checker in dict.fromkeys([*self._awaited_deciders(), *self._by_likelihood()]):
            if checker.resolved.server.runs_at_stop:
                checker.check_widely(self._state.edits)
        await self._waiter.wait(halfway, self._waiter.are_edits_checked)
        if not self._waiter.are_edits_checked():
            await self.confirmer.confirm(deadline)
            await self._waiter.wait(deadline, self._waiter.are_edits_checked)
        await self.confirmer.confirm(deadline)
        await self._check_widely(halfway, is_done)
        may_go_on = True
        while may_go_on and (await self.confirmer.confirm(deadline) or not is_done()):
            may_go_on = self._may_go_on(deadline)
            await self._check_widely(deadline, is_done)
        if self._state.baseline:
            self._state.baseline.count_removed_as_fixed()

    async def settle_without_confirming(self, deadline: float) -> None:
        await self._waiter.scan_thoroughly()
        await self._check_widely(deadline, self._are_all_ready)
        renew_doubts(self._engine, self._state)

    @property
    def is_command_running(self) -> bool:
        return any(one.resolved.server.is_command and not one.is_ready_for_stop for one in self._waiter.checkers())

    def check_ahead(self) -> None:
        """Once the quick checks are done, the next thing may well be a stop.

        While there are errors, the slow checks that begin are only those that would confirm them.
        """
        checkers, edits = self._waiter.checkers(), self._state.edits
        is_wanted = self._engine.context.settings.warm and any(one.resolved.server.runs_at_stop for one in checkers)
        if not (is_wanted and self._waiter.are_edits_checked()):
            return
        has_errors = any(
            p.diagnostic.fails_checks and p.verdict.tell is Tell.NOW for p in self._state.tracker.current()
        )
        others = [one for one in self._by_likelihood() if one.resolved.server.takes_files or not has_errors]
        for checker in dict.fromkeys(
            [*self._awaited_deciders(), *self.confirmer.commands_that_could_confirm(), *others]
        ):
            if sum(one.resolved.server.runs_at_stop and not one.is_idle for one in checkers) < _MOST_AHEAD:
                checker.check_ahead(edits)
        for checker in self._relieved(by_running=True):
            checker.skip_importers()

    def draft(self) -> Draft | None:
        """What would hold the stop now."""
        spared = self.confirmer.not_worth_confirming() if self._fails_fast else set()
        return self._draft_without(spared) or (self._draft_without(set()) if spared else None)

    def _draft_without(self, unconfirmed: Collection[Problem]) -> Draft | None:
        renew_doubts(self._engine, self._state, unconfirmed)
        return self._state.drafter.draft_stop(mending_notes(self._engine, self._state))

    def unfinished_wide_checks(self) -> list[MissingResult]:
        """The edited files whose users the last stop could not check. Any later edit makes this moot."""
        missing: list[MissingResult] = []
        newly_failing = {
            p.server for p in self._state.tracker.current() if p.verdict.holds_stop and not p.diagnostic.line
        }
        for checker in self._waiter.checkers():
            if self._widened_in.get(checker.key) != checker.generation or checker.key in newly_failing:
                continue
            scope, name = checker.scope, checker.resolved.server.name
            if failure := checker.wide_check_failure:
                cause, reason = Cause.FILE_FAILED, f"the files that depend on it were not all checked: {failure}"
                reason = failure if scope.server.declared else reason
            elif not checker.is_ready_for_stop:
                doing = "has not finished" if scope.server.declared else "is checking the files that depend on it"
                cause, reason = Cause.PENDING, f"{name} {doing}"
            else:
                continue
            read = (edit.path for edit in self._state.edits if scope.is_changed_by([edit]))
            edited = read if scope.server.declared else filter(scope.owns, self._state.edits.changes)
            missing += [MissingResult(path, cause, reason) for path in edited]
        return missing

    async def _check_widely(self, deadline: float, is_done: Callable[[], bool]) -> None:
        """Wait for the sweeps and the importers too. A change that comes meanwhile drops that work, so it restarts."""
        while True:
            self._widened_in, relieved = self._generations(), self._relieved()
            for checker in self._waiter.checkers():
                if checker in relieved:
                    checker.skip_importers()
                else:
                    checker.check_widely(self._state.edits)
            await self._waiter.wait(deadline, is_done)
            if (self._widened_in, relieved) == (self._generations(), self._relieved()) or time.monotonic() >= deadline:
                return

    def _relieved(self, *, by_running: bool = False) -> list[Checker]:
        """These would go through the importers one by one, only to be overruled by the project's own command."""
        slow = (one for one in self._waiter.checkers() if one.resolved.server.sweep == "none")
        deciders = {one: all_deciders(self._engine, one) for one in slow if one.resolved.server.reach == "project"}
        return [one for one, its in deciders.items() if its and not (by_running and all(d.is_idle for d in its))]

    def _generations(self) -> dict[str, int]:
        return {checker.key: checker.generation for checker in self._waiter.checkers()}

    def _may_go_on(self, deadline: float) -> bool:
        has_time = time.monotonic() + self._engine.scan_seconds < deadline
        return has_time and self._waiter.is_open and self._engine.is_up_to_date

    def _awaited_deciders(self) -> list[Checker]:
        """Those of the type checkers come first."""
        reaches = ("project", "file") if self._waiter.is_open else ()
        return [one for reach in reaches for one in awaited_deciders(self._engine, self._state, reach=reach)]

    def _by_likelihood(self) -> list[Checker]:
        """The checks of the edited files' own packages come first."""
        edited = self._state.edits.changes
        return sorted(self._waiter.checkers(), key=lambda one: not any(map(one.scope.owns, edited)))

    def _is_ready_or_held(self) -> bool:
        """One of `stop_checks` must not go on while the agent works, so it is always awaited."""
        busy = [checker.resolved.server for checker in self._waiter.checkers() if not checker.is_ready_for_stop]
        if not busy:
            return True
        if (
            any(one.is_stop_check for one in busy)
            or not self._waiter.are_edits_checked()
            or not (draft := self.draft())
        ):
            return False
        new = (problem.diagnostic for problem in self._state.tracker.current() if problem.verdict.tell is Tell.NOW)
        if any(d.kind is DiagnosticKind.SYNTAX for d in (*draft.attachment.diagnostics, *new)):  # It hides all else.
            return True
        # The checks of single files and the sweeps are quick, and the model already knows of the type errors.
        has_type_errors = any(awaited_deciders(self._engine, self._state, reach="project"))
        return not (
            has_type_errors or any(one.takes_files or (one.sweep != "none" and not one.runs_at_stop) for one in busy)
        )

    def _are_all_ready(self) -> bool:
        return all(checker.is_ready_for_stop for checker in self._waiter.checkers())
