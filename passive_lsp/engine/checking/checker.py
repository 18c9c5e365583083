"""The background task of one server at one root. Changes fill its queue, it works that off, and a turn only waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.core.edits import Change
from passive_lsp.engine.checking.baseline_scheduler import BaselinePlan, BaselineScheduler
from passive_lsp.engine.checking.jobs import JobRunner
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.requests import RequestQueue
from passive_lsp.engine.checking.scheduler import Job, Situation, next_job
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.server_state import ServerState
from passive_lsp.engine.checking.status import ServerStatus
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.checking.work_queue import Stage, WorkQueue
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.missing_result import INTERNAL_FAILURE, Cause, MissingResult
from passive_lsp.engine.state import ConversationState
from passive_lsp.engine.tasks import spawn
from passive_lsp.files.content import is_misnamed
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.log import log_internal_error
from passive_lsp.source import DiagnosticSource, ServerGone

_T = TypeVar("_T")
_FILE_CLOCK_TICK = 10**7  # nanoseconds
_CANCEL_AGAIN = 1.0  # seconds


class Checker:
    """Owns one server's queues, supervisor and publisher, and the task that runs its jobs one at a time."""

    def __init__(self, resolved: ResolvedServer, context: EngineContext) -> None:
        self.key = resolved.key
        self.scope = ServerScope(resolved, context.router, context.scanner)
        self.is_idle = True
        self._idle_since = 0
        self._context = context
        self._wake = asyncio.Event()
        self._queue = WorkQueue()
        self._requests = RequestQueue()
        self._supervisor = Supervisor(context, self.scope, self._wake)
        self._publisher = ResultPublisher(context, self.scope)
        self._jobs = JobRunner(context, self.scope, self._queue, self._supervisor, self._publisher)
        self._baselines = BaselineScheduler(context, self.scope, self._supervisor, self._publisher, self._wake)
        self._job: asyncio.Task[None] | None = None
        self._task = spawn(self._work(), f"checking with {self.key}")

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
    def hook_wait(self) -> float:
        """A checker whose last checks have all outlasted its longer wait would only delay each turn by it."""
        wait = self.scope.server.hook_wait
        return wait if min(self._jobs.edit_seconds) < wait else 0

    def has_quick_sweep(self, limit: float) -> bool:
        """Whether a sweep that follows an edit can be expected to take no more than *limit*."""
        return self.scope.server.sweep != "none" and self.generation > 0 and self._jobs.sweep_seconds <= limit

    def was_busy_at(self, moment: int) -> bool:
        """*moment* is a file's time since the last scan, in nanoseconds. File systems round it down."""
        return not self.is_idle or moment < self._idle_since - _FILE_CLOCK_TICK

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
        elif path not in queue.files[Stage.EDITED] and queue.is_finding_effects:
            doing = "is checking the files that depend on it"
        else:
            doing = "has not finished"
        return MissingResult(path, Cause.PENDING, f"{self.scope.server.name} {doing}")

    def pending_input(self) -> MissingResult | None:
        """Nobody awaits a result for an input, but until its effect is known, silence would not mean clean."""
        if (path := min(self._queue.unfinished_inputs, default=None)) is None:
            return None
        return MissingResult(path, Cause.PENDING, f"{self.scope.server.name} is checking the files that depend on it")

    def note_scan(self, scan: ScanResult) -> bool:
        """Withhold the results that a scan has put in question, and queue the checks that renew them.

        Returns whether the cause is, in part, a file for which no conversation awaits a result.
        """
        if self._supervisor.source:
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
        if is_configured or any(map(self.scope.is_distant, inputs)):
            self.restart()
        elif self._supervisor.deserves_another_chance(sources):
            self.restart()
            self._supervisor.allow_one_try()
        if sources or unplaced:
            is_local = not unplaced and all(self.scope.is_local(scan.changes[path]) for path in sources)
            self._expire(sources, is_local=is_local)
        if inputs or unplaced:
            self._queue.add_after_inputs(inputs, unplaced, self._context.edited_paths(), self.scope)
        for path in sources:
            self.scope.note_change(scan.changes[path])
        self._queue.note_edits(sources)
        if sources and self.scope.server.reads_imports:
            self._recheck_findings(has_new_file=any(scan.changes[path].before is None for path in sources))
        self._publisher.withdraw(filter(scan.unreadable.__contains__, sources))
        self._publisher.discard_later(path for path in sources if scan.changes[path].after is None)
        self._enqueue([change for path, change in scan.changes.items() if path not in scan.unreadable])
        return bool(inputs or unplaced or (is_configured and scan.unlisted))

    def recheck(self, changes: list[Change], *, awaited: Collection[str] = ()) -> None:
        """Check changes that were made before this checker existed, or while their conversation was stored."""
        self._enqueue_followed()
        self._queue.await_affected(filter(self.scope.is_source, awaited))
        self._enqueue(changes)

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

    def restart(self) -> None:
        """Servers take seconds to apply new configuration or packages, and give no sign of being done."""
        self._supervisor.restart()
        self._expire_all()
        self._cancel_job()
        self._queue.add_after_restart(self._context.edited_paths(), self.scope)
        self.wake()

    def warm_up(self) -> None:
        self._queue.add_warm_up(self.scope, is_swept=self._publisher.is_swept)
        self.wake()

    def note_read(self, path: str) -> None:
        """The agent may edit this file next."""
        if self._supervisor.state is ServerState.STOPPED:
            self.warm_up()
        if self.scope.server.sweep == "none" and not self.scope.server.is_command:
            self._queue.add_read(path, self.scope.server)
            self.wake()

    def check_widely(self, edits: Iterable[Change]) -> None:
        """Before a stop, check every file in which these edits could show."""
        scope = self.scope
        if spreading := [edit.path for edit in edits if scope.is_source(edit.path) and not scope.is_local(edit)]:
            self._queue.add_wide_check(spreading, scope.server, lacks_sweep=self._publisher.lacks_sweep)
            self.wake()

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
        self.is_idle = False
        self._wake.set()

    async def close(self) -> None:
        self._requests.close()
        # A cancellation is lost if it coincides with a failure inside the source, so it is repeated until it takes.
        while running := [task for task in (self._task, self._job) if task and not task.done()]:
            for task in running:
                task.cancel()
            await asyncio.wait(running, timeout=_CANCEL_AGAIN)
        await asyncio.gather(self._supervisor.stop(), self._baselines.close())

    def _recheck_findings(self, *, has_new_file: bool) -> None:
        """A server that watches no files goes on missing one that it has looked for."""
        followed = self._context.followed_paths(self.key)
        self._publisher.expire(followed)
        self._enqueue_followed()
        if followed and has_new_file:
            self.restart()

    def _enqueue(self, changes: list[Change]) -> None:
        own = self._context.edited_paths()
        self._queue.add_changes(changes, self.scope, is_swept=self._publisher.is_swept, own=own)
        self.wake()

    def _enqueue_followed(self) -> None:
        self._queue.add(Stage.AFFECTED, sorted(self._context.followed_paths(self.key)))

    def _expire(self, changed: list[str], *, is_local: bool) -> None:
        if self.scope.server.reach == "file":
            self._publisher.expire(changed)
        elif is_local:  # New problems are still checked again, so that none is told on the word of our own analysis.
            self._publisher.expire({*changed, *self._context.followed_paths(self.key)})
            self._enqueue_followed()
        else:
            self._publisher.expire_all()
            self._enqueue_followed()
        self._queue.drop_background()
        if self._supervisor.source and self._supervisor.source.is_interruptible:
            self._cancel_job()

    def _expire_all(self) -> None:
        self._publisher.expire_all()
        self._enqueue_followed()
        self._queue.drop_background()
        if self.scope.server.sweep != "none":
            self._queue.add_sweep()

    def _cancel_job(self) -> None:
        """A job that is starting or stopping the server is left to finish."""
        if self._job and self._supervisor.source and self._supervisor.source.status().is_started:
            self._job.cancel()

    async def _work(self) -> None:
        while True:
            try:
                await self._take_one_job()
            except ServerGone as error:
                self.is_idle = False
                if self._supervisor.state is ServerState.HUNG:
                    self._queue.retry_failed(self.scope)
                batch = self._queue.unfinished.union(self._queue.files[Stage.EDITED], self._queue.files[Stage.AFFECTED])
                await self._supervisor.note_crash(str(error), batch)
            except Exception as error:
                await self._recover_from_bug(error)

    async def _take_one_job(self) -> None:
        await self._jobs.give_way()
        self._wake.clear()
        self._supervisor.raise_if_gone()
        if self._supervisor.state is ServerState.FAILED:
            self._queue.drop_everything()
            self._requests.refuse_all(self._supervisor.crash_cause)
        job, plan = self._choose()
        # Taking pushes is no job of its own, so that a server that never stops pushing still counts as idle.
        if job is Job.NONE and self._jobs.take_pushes():
            job, plan = self._choose()
        if not job.is_awaited:
            self._queue.note_effects_found()
        self._set_idle(job is Job.NONE)
        if job is Job.NONE:
            self._queue.note_idle()
            self._publisher.discard_deleted()
            await self._wake.wait()
        else:
            await self._run(self._work_of(job, plan))
        # A server asks for a refresh after every change that it is sent, so only an idle one's request counts.
        if self._supervisor.ready_source and self._supervisor.ready_source.take_refresh() and self.is_idle:
            self._expire_all()
            self._queue.add(Stage.AFFECTED, self._context.edited_paths())

    def _choose(self) -> tuple[Job, BaselinePlan]:
        supervisor = self._supervisor
        # Baselines are planned from the edited files' results, so they wait for those.
        is_too_early = self._queue.files[Stage.EDITED] or supervisor.state is ServerState.FAILED
        plan = BaselinePlan() if is_too_early else self._baselines.plan()
        self._baselines.note_clean_files(plan)
        situation = Situation(
            needs_restart=supervisor.needs_restart,
            needs_baseline=plan.has_work,
            has_request=self._requests.first() is not None,
            sweeps_in_one_request=self.scope.server.sweep == "workspace",
            should_stop=supervisor.should_stop,
        )
        return next_job(self._queue, situation), plan

    def _work_of(self, job: Job, plan: BaselinePlan) -> Coroutine[Any, Any, None]:
        jobs = self._jobs
        methods: dict[Job, Callable[[], Coroutine[Any, Any, None]]] = {
            Job.REPLACE_SERVER: jobs.replace_server,
            Job.CHECK_EDITED: partial(jobs.check, Stage.EDITED),
            Job.LEARN_BASELINE: partial(self._baselines.carry_out, plan),
            Job.RUN_REQUEST: partial(jobs.run_request, self._requests),
            Job.URGENT_SWEEP: jobs.sweep,
            Job.FIND_AFFECTED: jobs.find_affected,
            Job.CHECK_AFFECTED: partial(jobs.check, Stage.AFFECTED),
            Job.SWEEP: jobs.sweep,
            Job.FIND_IMPORTERS: jobs.find_importers,
            Job.CHECK_BACKGROUND: partial(jobs.check, Stage.BACKGROUND),
            Job.START_SERVER: jobs.start_server,
            Job.READ_INDEX: jobs.read_index,
            Job.FIND_CALLERS: jobs.find_callers,
            Job.STOP_SERVER: self._supervisor.stop,
        }
        return methods[job]()

    async def _run(self, work: Coroutine[Any, Any, None]) -> None:
        """A job runs as a task of its own, so that an edit can cancel it."""
        self._job = task = asyncio.create_task(work)
        await asyncio.wait([task])
        self._job = None
        if not task.cancelled():
            task.result()

    def _set_idle(self, is_idle: bool) -> None:
        if is_idle and not self.is_idle:
            self._idle_since = time.time_ns()
        self.is_idle = is_idle
        self._supervisor.note_idle(is_idle)
        self._context.progress.set()

    async def _recover_from_bug(self, error: Exception) -> None:
        """A bug of ours is no crash of the server's. The work is dropped, and its files are named as unchecked."""
        log_internal_error(f"checking with {self.key}", error)
        await self._supervisor.stop()  # The bug may have left the server half-way through something.
        unfinished = [*self._queue.unfinished, *self._queue.files[Stage.EDITED]]
        self._queue.drop_work()
        self._queue.fail(unfinished, Cause.FILE_FAILED, INTERNAL_FAILURE)
        self._requests.refuse_all(f"was not asked, since {INTERNAL_FAILURE}")
        self._wake.clear()
        self._set_idle(True)
        await self._wake.wait()  # Trying again at once would only hit the same bug.
