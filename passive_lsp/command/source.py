"""A command as a `DiagnosticSource`.

Invariant: a result counts only if the files had the stamps of the last scan all through the run.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from passive_lsp.command.declared import ChangedFiles, WholeCheck, driver_for
from passive_lsp.command.driver import Command, Driver, Outcome
from passive_lsp.core.diagnostic import WHOLE_CHECK, Diagnostic, FileDiagnostics
from passive_lsp.files.content import Stamp, have_stamps
from passive_lsp.files.scan_result import FileEvent
from passive_lsp.source import NO_OVERLAY, Emit, NoAnswer, Overlay, SourceInputs, SourceStatus

_ATTEMPTS = 3
_FAILURE_STANDS = 5.0  # For this many seconds, so that the jobs of one edit do not each wait out the same hang.


@frozen
class _WholeRun:
    """The last run over the whole project, with the time of its end by `time.monotonic`."""

    outcome: Outcome
    ended: float

    @property
    def may_be_reused(self) -> bool:
        is_final = not self.outcome.stopped_early or any(d.path == WHOLE_CHECK for d in self.outcome.findings)
        return is_final or time.monotonic() - self.ended < _FAILURE_STANDS


class CommandSource:
    """Owns one entry's runs, and their last result. `DiagnosticSource` says what each method promises."""

    may_ignore_overlay = True

    def __init__(self, inputs: SourceInputs) -> None:
        self._inputs, self._resolved, self._server = inputs, inputs.resolved, inputs.resolved.server
        self._ever_changed: set[str] = set()
        command = Command.of(self._resolved, self._ever_changed)
        self._runner = command.runner
        self._driver, self._whole_driver = _drivers(inputs, command)
        self._has_run = self._is_estimate = False
        self._last: _WholeRun | None = None
        self._read_disk_at = 0.0
        self._changed: set[str] = set()
        """The files that have changed since the last run began."""

    @property
    def is_interruptible(self) -> bool:
        return self._has_run or not self._whole_driver.fills_a_cache

    async def start(self) -> None:
        """Nothing runs between checks."""

    def files_changed(self, events: Mapping[str, FileEvent]) -> None:
        self._changed.update(filter(self._reads, events))
        self._ever_changed.update(filter(self._server.depends_on, events))

    async def check(
        self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY, may_stay_closed: bool = False
    ) -> bool:
        return await self._check(paths, emit, may_estimate=True)

    async def _check(self, paths: Sequence[str], emit: Emit, *, may_estimate: bool) -> bool:
        is_whole = not self._server.takes_files or WHOLE_CHECK in paths
        estimated = [d.path for d in self._last.outcome.findings] if self._last and self._is_estimate else []
        outcome = await (self._run_on_whole_project(may_estimate=may_estimate) if is_whole else self._run(paths))
        found: dict[str, list[Diagnostic]] = {
            path: [] for path in (outcome.checked if outcome.stopped_early else (*paths, *estimated))
        }
        for finding in outcome.findings:
            found.setdefault(finding.path, []).append(finding)
        for path, findings in found.items():
            if is_whole or path in paths or path == WHOLE_CHECK:
                text = self._inputs.read(path) if findings and path != WHOLE_CHECK else None
                emit(path, FileDiagnostics(tuple(findings), text, "" if findings else outcome.uncovered.get(path, "")))
        if outcome.stopped_early:
            raise NoAnswer(outcome.stopped_early)
        return is_whole

    async def sweep(self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY) -> None:
        if not self._server.takes_files:
            await self._check((), emit, may_estimate=not self._is_estimate or bool(self._changed))
            return
        for start in range(0, len(paths), self._server.max_open):
            await self.check(paths[start : start + self._server.max_open], emit)

    async def restore(self, paths: Sequence[str]) -> None:
        """A command reads only the disk."""

    def flush(self, emit: Emit) -> None:
        """A command says nothing unasked."""

    def take_refresh(self) -> bool:
        return False

    def queries(self) -> None:
        return None

    def status(self) -> SourceStatus:
        runner = self._runner
        return SourceStatus(
            is_started=True,
            exit_cause=runner.kill_cause,
            pid=runner.pid or self._whole_driver.pid,
            read_disk_at=self._read_disk_at,
            is_estimate=self._is_estimate,
        )

    def ping(self) -> None:
        """A run has a deadline of its own."""

    def kill(self, cause: str) -> None:
        self._runner.kill(cause)

    async def stop(self) -> None:
        self._runner.kill("was stopped")
        await self._whole_driver.close()

    async def _run_on_whole_project(self, *, may_estimate: bool) -> Outcome:
        needs_exact = self._is_estimate and not may_estimate
        if self._last is None or self._changed or needs_exact or not self._last.may_be_reused:
            self._last, began = None, time.monotonic()
            try:
                outcome = await self._run(None, may_estimate=may_estimate)
            except NoAnswer as error:
                outcome = Outcome(stopped_early=str(error))
            self._last, self._read_disk_at = _WholeRun(outcome, time.monotonic()), began
            is_unconfirmed = needs_exact and bool(outcome.stopped_early) and not outcome.findings
            self._is_estimate = outcome.is_estimate or is_unconfirmed
        return self._last.outcome

    async def _run(self, paths: Sequence[str] | None, *, may_estimate: bool = False) -> Outcome:
        for _ in range(_ATTEMPTS):
            self._changed.clear()
            stamps = self._inputs.stamps(paths)
            if not (stamps or (paths is None and self._server.declared)):  # A check can fail on its settings alone.
                return Outcome()
            driver = self._whole_driver if paths is None else self._driver
            outcome = await self._run_once(driver, stamps, may_estimate=may_estimate)
            # One of `stop_checks` may write, and the next scan sees what it wrote.
            if self._server.is_stop_check or await asyncio.to_thread(have_stamps, self._resolved.workspace, stamps):
                return outcome
            await self._inputs.next_scan()
            if not self._changed.isdisjoint(stamps):  # The engine has heard of the edit, and will ask again.
                break
        raise NoAnswer("gave no result, since files changed while it ran")

    async def _run_once(self, driver: Driver, stamps: Mapping[str, Stamp], *, may_estimate: bool) -> Outcome:
        limit = self._server.request_timeout
        try:
            async with asyncio.timeout(limit):
                estimate = await driver.estimate(stamps) if may_estimate else None
                outcome = evolve(estimate, is_estimate=True) if estimate else await driver.check(stamps)
        except TimeoutError:
            raise NoAnswer(self._runner.with_last_words(f"did not finish within {limit:g} s")) from None
        except OSError as error:
            raise NoAnswer(f"could not be run: {error}") from error
        self._has_run = True
        return outcome

    def _reads(self, path: str) -> bool:
        """A change of a declared check's settings makes a new source."""
        return not self._server.declared or self._server.depends_on(path)


def _drivers(inputs: SourceInputs, command: Command) -> tuple[Driver, Driver]:
    """The driver for some files, and that for the whole project."""
    if (declared := command.resolved.server.declared) is None:
        return (driver := driver_for(command)), driver
    whole = WholeCheck(inputs, command, declared)
    return ChangedFiles(inputs, command, declared, whole) if command.resolved.server.takes_files else whole, whole
