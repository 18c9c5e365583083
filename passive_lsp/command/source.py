"""A command as a `DiagnosticSource`.

Invariant: a result counts only if the files had the stamps of the last scan all through the run.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence

from attrs import frozen

from passive_lsp.catalog.process_environment import prepare_environment
from passive_lsp.command.driver import Command, Outcome
from passive_lsp.command.plain import PlainDriver
from passive_lsp.command.process import CommandRunner
from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics
from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.files.scan_result import FileEvent
from passive_lsp.source import NO_OVERLAY, Emit, NoAnswer, Overlay, SourceInputs, SourceStatus

_ATTEMPTS = 3
_FAILURE_STANDS = 5.0  # For this many seconds, so that the jobs of one edit do not each wait out the same hang.


@frozen
class _WholeRun:
    """The last run over the whole project, with its times by `time.monotonic`."""

    outcome: Outcome
    began: float
    ended: float

    @property
    def may_be_reused(self) -> bool:
        return not self.outcome.stopped_early or time.monotonic() - self.ended < _FAILURE_STANDS


class CommandSource:
    """Owns one entry's runs, and their last result. `DiagnosticSource` says what each method promises."""

    may_ignore_overlay = True

    def __init__(self, inputs: SourceInputs) -> None:
        self._inputs, self._resolved, self._server = inputs, inputs.resolved, inputs.resolved.server
        self._runner = CommandRunner(self._resolved.root, prepare_environment(self._resolved))
        self._ever_changed: set[str] = set()
        command = Command(self._resolved, self._runner, self._ever_changed)
        self._driver = self._resolved.language.driver(command) if self._server.has_own_driver else PlainDriver(command)
        self._has_run = False
        self._last: _WholeRun | None = None
        self._read_disk_at = 0.0
        self._changed: set[str] = set()
        """The files that have changed since the last run began."""

    @property
    def is_interruptible(self) -> bool:
        return self._has_run or not self._driver.fills_a_cache

    async def start(self) -> None:
        """Nothing runs between checks."""

    def files_changed(self, events: Mapping[str, FileEvent]) -> None:
        self._changed.update(events)
        self._ever_changed.update(filter(self._server.depends_on, events))

    async def check(
        self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY, may_stay_closed: bool = False
    ) -> bool:
        outcome = await (self._run(paths) if self._server.takes_files else self._run_on_whole_project())
        found: dict[str, list[Diagnostic]] = {
            path: [] for path in (outcome.checked if outcome.stopped_early else paths)
        }
        for finding in outcome.findings:
            found.setdefault(finding.path, []).append(finding)
        for path, findings in found.items():
            if path in paths or not self._server.takes_files:
                text = self._inputs.read(path) if findings else None
                emit(path, FileDiagnostics(tuple(findings), text, "" if findings else outcome.uncovered.get(path, "")))
        if outcome.stopped_early:
            raise NoAnswer(outcome.stopped_early)
        return not self._server.takes_files

    async def sweep(self, paths: Sequence[str], emit: Emit, *, overlay: Overlay = NO_OVERLAY) -> None:
        if not self._server.takes_files:
            await self.check((), emit)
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
            is_started=True, exit_cause=runner.kill_cause, pid=runner.pid, read_disk_at=self._read_disk_at
        )

    def ping(self) -> None:
        """A run has a deadline of its own."""

    def kill(self, cause: str) -> None:
        self._runner.kill(cause)

    async def stop(self) -> None:
        self._runner.kill("was stopped")

    async def _run_on_whole_project(self) -> Outcome:
        if self._last is None or self._changed or not self._last.may_be_reused:
            self._last, began = None, time.monotonic()
            try:
                outcome = await self._run(None)
            except NoAnswer as error:
                outcome = Outcome(stopped_early=str(error))
            self._last, self._read_disk_at = _WholeRun(outcome, began, time.monotonic()), began
        return self._last.outcome

    async def _run(self, paths: Sequence[str] | None) -> Outcome:
        for _ in range(_ATTEMPTS):
            self._changed.clear()
            if not (stamps := self._inputs.stamps(paths)):
                return Outcome()
            outcome = await self._run_once(stamps)
            if await asyncio.to_thread(self._are_unchanged, stamps):
                return outcome
            await self._inputs.next_scan()
            if not self._changed.isdisjoint(stamps):  # The engine has heard of the edit, and will ask again.
                break
        raise NoAnswer("gave no result, since files changed while it ran")

    async def _run_once(self, stamps: Mapping[str, Stamp]) -> Outcome:
        limit = self._server.request_timeout
        try:
            async with asyncio.timeout(limit):
                outcome = await self._driver.check(stamps)
        except TimeoutError:
            raise NoAnswer(self._runner.with_last_words(f"did not finish within {limit:g} s")) from None
        except OSError as error:
            raise NoAnswer(f"could not be run: {error}") from error
        self._has_run = True
        return outcome

    def _are_unchanged(self, stamps: Mapping[str, Stamp]) -> bool:
        return all(stamp_of(f"{self._resolved.workspace}/{path}") == stamp for path, stamp in stamps.items())
