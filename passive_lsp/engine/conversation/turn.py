"""Takes one conversation's turns: scans, waits for the checkers, and drafts what to say."""

import os
import time
from collections.abc import Callable
from functools import partial

from passive_lsp.core.attachment import Attachment, Draft
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.core.render import Unchecked
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.conversation.deciders import awaited_builders, renew_doubts
from passive_lsp.engine.conversation.fix_hints import fix_hints
from passive_lsp.engine.conversation.recorder import TurnRecorder
from passive_lsp.engine.conversation.stop import StopChecker
from passive_lsp.engine.conversation.unchecked import missing_results, without_result
from passive_lsp.engine.conversation.waiter import Waiter
from passive_lsp.engine.engine import Engine
from passive_lsp.engine.missing_result import INTERNAL_FAILURE, Cause, MissingResult
from passive_lsp.engine.state import ConversationState
from passive_lsp.log import log_internal_error, logging_internal_errors

_COMMAND_WAIT = 120.0  # seconds. A stop under a host's hooks waits this long while a command is at work.
_MOST_OUTSIDE = 100  # files


class TurnRunner:
    """Runs the turns and stops of one conversation."""

    def __init__(self, engine: Engine, state: ConversationState) -> None:
        self._engine, self._state, self._settings = engine, state, engine.context.settings
        self._recorder = TurnRecorder(engine, state)
        self._waiter = Waiter(engine, state)
        self._stop_checker = StopChecker(engine, state, self._waiter)
        self._outside: dict[str, MissingResult] = {}
        self._has_stop_failed = False

    @property
    def is_open(self) -> bool:
        return self._waiter.is_open

    def mark_command_run(self) -> None:
        self._stop_checker.confirmer.mark_command_run()

    def report_as_outside(self, path: str) -> None:
        """No scan sees this file, so it is named as not checked."""
        self._outside[path] = MissingResult(path, Cause.FILE_FAILED, "it is outside the project")
        if len(self._outside) > _MOST_OUTSIDE:
            del self._outside[next(iter(self._outside))]

    def without_result(self) -> list[MissingResult]:
        if not self.is_open:
            return []
        if self._has_stop_failed or not self._engine.is_up_to_date:
            # A scan that failed may have missed edits, so the folder is named if no file can be.
            paths = sorted({*self._state.awaited, *self._state.edits.changes}) or [os.curdir]
            return [MissingResult(path, Cause.FILE_FAILED, INTERNAL_FAILURE) for path in paths]
        missing = self._with_pending_inputs(without_result(self._engine, self._state))
        missing += self._outside.values()
        named = {item.path for item in missing}
        return missing + [item for item in self._stop_checker.unfinished_wide_checks() if item.path not in named]

    def unchecked(self) -> list[Unchecked]:
        return [item.as_unchecked() for item in self.without_result()]

    async def draft_turn(self, wait: float | None, at_most: float | None, *, with_open_files: bool) -> Draft | None:
        began, self._has_stop_failed = time.monotonic(), False
        is_done: Callable[[], bool] = self._waiter.are_all_idle
        is_patient = wait is not None
        if wait is None:
            wait = min(self._settings.wait, at_most or self._settings.wait)
            is_done = partial(
                self._is_edit_checked, began + wait, is_hook=at_most is not None and not self._settings.is_wait_set
            )
        with logging_internal_errors("a turn"):
            await self._waiter.wait(began + wait, is_done)
            while at_most and wait < at_most and (slow := self._worth_waiting_for(wait)):
                wait = min(at_most, *(checker.hook_wait for checker in slow))
                await self._waiter.wait(began + wait, is_done := partial(self._have_finished_changes, slow))
            if builders := set(awaited_builders(self._engine, self._state)) if self.is_open else ():
                for checker in builders:
                    checker.check_ahead(self._state.edits, at_once=is_patient)
                await self._waiter.wait(began + wait, is_done)
            hints = {}
            if self.is_open and (stuck := self._state.drafter.needing_hints()):
                seconds = began + wait - time.monotonic() - self._engine.scan_seconds
                hints = await fix_hints(self._engine.dispatcher, stuck, seconds)
                await self._waiter.wait(began + wait, is_done)
            if not self.is_open:
                return None
            if self._engine.is_up_to_date:
                draft = self._draft_turn(began, hints, with_open_files=with_open_files, is_patient=is_patient)
                self._stop_checker.check_ahead()
                return draft
        unchecked = [item.as_unchecked() for item in self._all_awaited()]
        return self._state.drafter.draft_failure(unchecked, "No diagnostics can be given in this turn.")

    def pass_turn(self) -> bool:
        """End a turn without a scan, if that would be slow and there is nothing to say. Silence cannot be stale."""
        engine, state, began = self._engine, self._state, time.monotonic()
        is_at_rest = self.is_open and engine.is_up_to_date and not (state.has_new_edit or state.awaited)
        if is_at_rest and engine.context.scanner.is_slow:
            with logging_internal_errors("a turn"):
                return self._draft_turn(began, {}, with_open_files=False) is None
        return False

    async def draft_stop(self, wait: float | None, at_most: float | None) -> Draft | None:
        began = time.monotonic()
        longest = min(at_most or 0, _COMMAND_WAIT) if wait is None and not self._settings.is_stop_wait_set else 0
        if wait is None:
            wait = min(self._settings.stop_wait, at_most or self._settings.stop_wait)
        # A host's stops are held only a few times, so each later one tells all that there is.
        fails_fast = at_most is not None and not self._state.activity.holds
        self._has_stop_failed = False
        try:
            await self._stop_checker.settle(began + wait, fails_fast=fails_fast)
            if longest > wait and self._stop_checker.is_command_running:
                await self._stop_checker.settle(began + longest, fails_fast=fails_fast)
            if self.is_open and self._engine.is_up_to_date:
                unchecked, draft = self.unchecked(), self._stop_checker.draft()
                # A check that a held stop has not waited for is not late.
                unchecked = [item for item in unchecked if not (draft and fails_fast and item.pending)]
                record = self._recorder.begin(began, unchecked, at_stop=True)
                if draft:
                    return draft.then(record)
                record(None)
        except Exception as error:
            log_internal_error("a stop", error)
            self._has_stop_failed = True
        return None

    async def check_everything(self, wait: float) -> tuple[list[Diagnostic], list[Unchecked]]:
        self._has_stop_failed = False
        await self._stop_checker.settle_without_confirming(time.monotonic() + wait)
        standing = self._state.drafter.standing() if self._engine.is_up_to_date else []
        return [d for d in standing if not d.from_editor], self.unchecked()

    def _draft_turn(
        self, began: float, hints: dict[Diagnostic, list[str]], *, with_open_files: bool, is_patient: bool = False
    ) -> Draft | None:
        """A caller that *is_patient* has given a wait of its own, and hears each time that it was not enough."""
        state = self._state
        missing = [*self._with_pending_inputs(missing_results(self._engine, state)), *self._outside.values()]
        failed = (path for checker in self._waiter.checkers() for path in (*checker.failed, *checker.uncovered))
        pending = {item.path for item in missing if item.cause is Cause.PENDING}
        state.finish_waiting({*state.unreadable, *failed, *(item.path for item in missing)}, pending)
        untold = {item.as_unchecked(): item for item in state.untold(missing, repeats_pending=is_patient)}
        context = self._engine.context
        notes = context.router.notes_on(state.awaited, context.scanner.paths, state.edits.changes)
        notes += renew_doubts(self._engine, state)
        record = self._recorder.begin(began, [item.as_unchecked() for item in missing], at_stop=False)
        state.drafter.editor.follow(view := self._engine.editors.view(), state.drafter.just_edited())
        open_files = state.drafter.editor.due_open_files(view) if with_open_files and self._settings.open_files else ()
        draft = state.drafter.draft_turn(list(untold), [*state.notes, *notes], hints, open_files, pending)
        if draft is None:
            record(None)
            if not pending:
                state.stop_awaiting()
            return None

        def mark_delivered(told: Attachment) -> None:
            state.mark_told([untold[item] for item in told.unchecked])
            record(told)

        return draft.then(mark_delivered)

    def _with_pending_inputs(self, missing: list[MissingResult]) -> list[MissingResult]:
        """An input is named only if nothing else says that a check is running."""
        if any(item.cause is Cause.PENDING for item in missing):
            return missing
        return [*missing, *filter(None, (checker.pending_input() for checker in self._waiter.checkers()))]

    def _is_edit_checked(self, deadline: float, *, is_hook: bool) -> bool:
        """A turn waits for a sweep only if the last one took under half of the time that is left."""
        if not self._state.has_new_edit:
            return True
        left = deadline - time.monotonic()
        return all(
            checker.is_idle
            or not (checker.has_unfinished_changes or checker.is_sweeping_quickly(left / 2))
            or (is_hook and not self._is_awaited(checker))
            for checker in self._waiter.checkers()
        )

    def _worth_waiting_for(self, waited: float) -> list[Checker]:
        """Late news costs a whole model turn, which is dearer than a few more seconds."""
        if self._settings.is_wait_set or not self._state.has_new_edit:
            return []
        busy = (checker for checker in self._waiter.checkers() if checker.has_unfinished_changes)
        return [checker for checker in busy if checker.hook_wait > waited and self._is_awaited(checker)]

    def _have_finished_changes(self, checkers: list[Checker]) -> bool:
        return not any(checker.has_unfinished_changes and self._is_awaited(checker) for checker in checkers)

    def _is_awaited(self, checker: Checker) -> bool:
        """A first answer can take long, so errors that others have found do not wait for it."""
        return checker.has_answered or not self._state.drafter.has_new_errors()

    def _all_awaited(self) -> list[MissingResult]:
        return [MissingResult(path, Cause.FILE_FAILED, INTERNAL_FAILURE) for path in sorted(self._state.awaited)]
