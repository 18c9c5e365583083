"""One server at one root. Changes fill its queue, its worker works that off, and a turn only waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import TypeVar

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import CLEAN, FileDiagnostics
from passive_lsp.core.edits import Change
from passive_lsp.engine.checking.jobs import JobRunner
from passive_lsp.engine.checking.past.scheduler import BaselineScheduler
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.requests import RequestQueue
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.server_state import ServerState, ServerStatus
from passive_lsp.engine.checking.strategies import Strategy, strategy_of
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.checking.work_queue import Stage, WorkQueue
from passive_lsp.engine.checking.worker import Worker
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.missing_result import Cause, MissingResult
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.content import is_misnamed
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.source import DiagnosticSource
from passive_lsp.system.spelling import folded

_T = TypeVar("_T")


class Checker:
    """Owns one server's queues, supervisor and publisher, and the worker that runs its jobs."""

    def __init__(self, resolved: ResolvedServer, context: EngineContext) -> None:
        self.key = resolved.key
        self.scope = ServerScope(resolved, context.router, context.scanner)
        self._context = context
        wake = asyncio.Event()
        self._queue = WorkQueue()
        self._requests = RequestQueue()
        self._supervisor = Supervisor(context, self.scope, wake)
        self._publisher = ResultPublisher(context, self.scope, self._supervisor.version)
        self._jobs = JobRunner(context, self.scope, self._queue, self._supervisor, self._publisher)
        self._baselines = BaselineScheduler(context, self.scope, self._supervisor, self._publisher, wake)
        self._worker = Worker(
            context=context,
            scope=self.scope,
            queue=self._queue,
            requests=self._requests,
            supervisor=self._supervisor,
            publisher=self._publisher,
            jobs=self._jobs,
            baselines=self._baselines,
            strategy=self._strategy,
            wake=wake,
        )

    @property
    def is_idle(self) -> bool:
        return self._worker.is_idle

    @property
    def resolved(self) -> ResolvedServer:
        return self.scope.resolved

    @property
    def generation(self) -> int:
        return self._publisher.generation

    @property
    def has_unfinished_changes(self) -> bool:
        return bool(self._queue.unfinished)

    @property
    def is_ready_for_stop(self) -> bool:
        """A warm-up may still be running, as may the checks that an edit made moot."""
        return self.is_idle or not (self._queue.unfinished or self._queue.is_awaited_by_stop)

    @property
    def failed(self) -> Mapping[str, MissingResult]:
        return {path: item for path, item in self._queue.failed.items() if not self.scope.is_input(path)}

    @property
    def uncovered(self) -> Mapping[str, str]:
        return self._publisher.uncovered

    @property
    def wide_check_failure(self) -> str:
        """Why the sweep, or the check of the importers, failed since the last change. Empty if it did not."""
        return self._jobs.wide_check_failure

    @property
    def has_answered(self) -> bool:
        return self._supervisor.has_answered

    @property
    def has_estimates(self) -> bool:
        """Whether its results came from a quicker stand-in, and have yet to be confirmed."""
        return self._jobs.has_estimates

    @property
    def hook_wait(self) -> float:
        """A checker whose last checks have all outlasted its longer wait would only delay each turn by it."""
        wait = self.scope.server.hook_wait
        return wait if min(self._jobs.edit_seconds) < wait else 0

    def is_sweeping_quickly(self, limit: float) -> bool:
        """Whether a sweep is due that is likely to find something, and to take no more than *limit* seconds."""
        return self._queue.reached <= Stage.LIKELY and self._jobs.sweep_seconds <= limit

    def was_busy_at(self, moment: int) -> bool:
        return self._worker.was_busy_at(moment)

    def ran_at(self, moment: int) -> bool:
        return self._jobs.ran_at(moment)

    def status(self) -> ServerStatus:
        source, state = self._supervisor.source, self._supervisor.state
        failure = f"{self.scope.server.name} {self._supervisor.crash_cause}" if state is ServerState.FAILED else None
        return ServerStatus(
            resolved=self.resolved,
            state=state,
            is_idle=self.is_idle,
            failure=failure,
            started_at=self._supervisor.started_at,
            started_on_clock=self._supervisor.started_on_clock,
            source=source.status() if source else None,
        )

    def missing_result(self, path: str) -> MissingResult | None:
        """Why silence about a changed file would not mean clean, if it would not."""
        if self.scope.is_input(path):
            return None
        state, queue = self._supervisor.state, self._queue
        if state is ServerState.FAILED and self.scope.owns(path):
            return MissingResult(path, Cause.SERVER_FAILED, self.status().failure or "")
        if path in queue.failed:
            return queue.failed[path]
        if path not in queue.unfinished:
            return MissingResult(path, Cause.FILE_FAILED, self.uncovered[path]) if path in self.uncovered else None
        if state is ServerState.WAITING:
            doing = "is waiting, since max_servers others are at work"
        elif state is not ServerState.READY:
            doing = "is starting"
        elif queue.next_stage <= Stage.AFFECTED and not queue.holds_edited(path):
            doing = "is checking the files that depend on it"
        else:
            doing = "has not finished"
        return MissingResult(path, Cause.PENDING, f"{self.scope.server.name} {doing}")

    def pending_input(self) -> MissingResult | None:
        """Nobody awaits a result for an input, but until its effect is known, silence would not mean clean."""
        if (path := min(filter(self._is_only_read, self._queue.unfinished), default=None)) is None:
            return None
        return MissingResult(path, Cause.PENDING, f"{self.scope.server.name} is checking the files that depend on it")

    def apply_scan(self, scan: ScanResult) -> bool:
        """Withhold the results that a scan has put in question, restart the server if need be, and queue checks.

        Returns whether the cause is, in part, a file for which no conversation awaits a result.
        """
        if self._supervisor.source:
            if self.scope.server.is_stop_check:
                events = {path: event for path, event in scan.events.items() if path not in scan.unlisted}
            else:
                events = {**scan.folders, **scan.events}
            self._supervisor.source.files_changed({p: event for p, event in events.items() if not is_misnamed(p)})
        if set(scan.events.values()) - {FileEvent.CHANGED}:  # An import may now name a module of the project's.
            self._publisher.forget_classifications()
        sources = list(filter(self.scope.is_source, scan.changes))
        inputs = list(filter(self.scope.is_source, scan.unlisted))
        # Nothing says where these may show, since they have no text to compare or the server does not check them.
        unplaced = [path for path in inputs if path not in scan.changes]
        unplaced += [p for p in scan.events if self.scope.may_read(p) and not self.scope.is_source(p)]
        is_configured = any(map(self.scope.changes_config, scan.changes.values()))
        # A server may go on knowing a file by its old spelling, which the disk still finds.
        is_respelt = len(set(map(folded, sources))) < len(sources)
        self._restart_if_outdated(sources, inputs, is_configured=is_configured or is_respelt)
        if self.scope.server.settings_of and self._context.followed_paths(self.key):
            self.restart()  # Settings may name a file that was missing.
        strategy = self._strategy()
        if sources or unplaced:
            strategy.expire(sources)
            self._interrupt()
        if inputs or unplaced:
            # Inputs mostly change for the sake of the edited files.
            strategy.queue_edited(Stage.AFFECTED)
            strategy.queue_unknown_changes(unplaced)
            self._queue.await_rest()
        for path in sources:
            self.scope.take_change(scan.changes[path])
        self._queue.forget_failures(self._queue.failed if is_configured else sources)
        has_new_file = any(scan.changes[path].before is None for path in sources)
        if has_new_file and self.scope.server.reads_imports and self._context.followed_paths(self.key):
            self.restart()  # A server that watches no files goes on missing one that it has looked for.
        self._publisher.withdraw(filter(scan.unreadable.__contains__, sources))
        self._publisher.discard_later(path for path in sources if scan.changes[path].after is None)
        self._enqueue([change for path, change in scan.changes.items() if path not in scan.unreadable])
        return bool(inputs or unplaced or (is_configured and scan.unlisted)) and not self.scope.server.runs_at_stop

    def _restart_if_outdated(self, sources: list[str], inputs: list[str], *, is_configured: bool) -> None:
        """Servers take seconds to apply new settings or packages, and give no sign when they are done."""
        if is_configured or any(map(self.scope.is_outside_project, inputs)):
            self.restart()
        elif self._supervisor.deserves_another_chance(sources):
            self.restart()
            self._supervisor.allow_one_try()

    def recheck(self, changes: list[Change], *, awaited: Collection[str] = ()) -> None:
        """Check changes that were made before this checker existed, or while their conversation was stored."""
        self._strategy().queue_new_problems()
        if affected := self._queue.files[Stage.AFFECTED]:  # No queued change leads to these, yet turns must wait.
            self._queue.await_results([*filter(self.scope.is_source, awaited), *affected])
        self._enqueue(changes)

    def await_past(self, paths: Iterable[str]) -> None:
        """A baseline was renewed. Until it is known again, silence about these edited files would not mean clean."""
        self._queue.await_results(() if self.scope.server.runs_at_stop else filter(self.scope.is_source, paths))
        self.wake()

    def publish_deleted(self, path: str) -> None:
        self._publisher.publish_deleted([path])

    def clear_deleted_files(self) -> None:
        """Call this before closing a checker that is no longer needed, so that their problems count as fixed."""
        self._publisher.publish_deleted(self._publisher.deleted_paths())

    def reroute(self, resolved: ResolvedServer) -> None:
        """The routes have changed, so this server's files may be others now."""
        self.scope.reroute(resolved)
        self._publisher.forget_classifications()
        self._publisher.withdraw_out_of_scope()

    def restart(self, first: Iterable[str] = ()) -> None:
        """Servers take seconds to apply new configuration or packages, and give no sign of being done.

        The new process checks the *first* files before the edited ones.
        """
        self._supervisor.restart()
        self._strategy().expire_everything()
        self._worker.cancel_job()
        self._strategy().queue_edited(Stage.EDITED, first)
        self.wake()

    def warm_up(self) -> None:
        self._queue.add_task(Stage.SPARE, self._supervisor.running_source)
        self._strategy().queue_warm_up()
        self.wake()

    def prepare_to_edit(self, path: str) -> None:
        """The agent may edit this file next."""
        if self._supervisor.state is ServerState.STOPPED:
            self.warm_up()
        if not (self.scope.server.declared and self.wide_check_failure):
            self._strategy().queue_read(path)
        if self._queue.next_stage is not Stage.DONE:
            self.wake()

    def check_widely(self, edits: Iterable[Change]) -> None:
        """Before a stop, check every file in which these edits could show."""
        if self._is_concerned_by(edits):
            self._jobs.prepare_for_stop()
            self._strategy().queue_rest()
            self._queue.await_rest()
            self.wake()

    def skip_importers(self) -> None:
        if self._jobs.stage is Stage.REST:
            self._interrupt()
        self._queue.drop(Stage.REST)

    def check_ahead(self, edits: Iterable[Change], *, at_once: bool = False) -> None:
        """Begin a check for the stop while the model thinks. One of `stop_checks` may have effects, so it waits."""
        declared = self.scope.server.declared
        is_ready = declared and declared.at_stop and not (declared.is_stop_check or self.wide_check_failure)
        if is_ready and (at_once or time.monotonic() >= self._jobs.rested_at) and self._is_concerned_by(edits):
            self._strategy().queue_rest()
            if self._queue.next_stage is not Stage.DONE:
                self.wake()

    def result_for(self, path: str) -> FileDiagnostics | None:
        """What it says of the file as it is now, or None if it has not said."""
        return self._publisher.fresh(path) or (CLEAN if self._publisher.is_swept else None)

    def give_baseline(self, state: ConversationState) -> None:
        """A conversation has begun just after a scan, so every fresh result is part of its baseline."""
        self._baselines.learn_from_present(state)

    async def request(self, work: Callable[[DiagnosticSource], Awaitable[_T]]) -> _T:
        """Give *work* the source to itself. It may be cancelled and run again. Raises `NoAnswer`."""
        self.wake()
        return await self._requests.submit(work)

    def classify(self, report: FileDiagnostics) -> FileDiagnostics:
        return self._publisher.classify(report)

    def wake(self) -> None:
        self._worker.wake()

    async def close(self) -> None:
        self._requests.close()
        await self._worker.close()
        await asyncio.gather(self._supervisor.stop(), self._baselines.close())

    def _interrupt(self) -> None:
        if self._supervisor.source and self._supervisor.source.is_interruptible:
            self._worker.cancel_job()

    def _is_concerned_by(self, edits: Iterable[Change]) -> bool:
        if not self.scope.server.declared:
            return any(self.scope.is_source(edit.path) for edit in edits)
        return self.scope.is_changed_by(edits) or bool(self._context.followed_paths(self.key))

    def _enqueue(self, changes: list[Change]) -> None:
        self._strategy().queue_changes(changes)
        self.wake()

    def _strategy(self) -> Strategy:
        """It is chosen anew each time, since it depends on which other checkers can run."""
        return strategy_of(self.scope)(self._context, self.scope, self._queue, self._publisher)

    def _is_only_read(self, path: str) -> bool:
        return self.scope.is_input(path) or not (self.scope.is_source(path) or self.scope.is_config_file(path))
