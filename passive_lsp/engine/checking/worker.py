"""The background task that runs a checker's jobs, one at a time."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from attrs import define, field

from passive_lsp.engine.checking.jobs import JobRunner
from passive_lsp.engine.checking.past.scheduler import BaselineScheduler
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.requests import RequestQueue
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.server_state import ServerState
from passive_lsp.engine.checking.strategies import Strategy
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.checking.work_queue import Stage, WorkQueue
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.missing_result import INTERNAL_FAILURE, Cause
from passive_lsp.log import log_internal_error
from passive_lsp.source import ServerGone
from passive_lsp.tasks import spawn

_FILE_CLOCK_TICK = 10**7  # nanoseconds
_CANCEL_AGAIN = 1.0  # seconds
_TURN_END = 0.02  # seconds


@define(eq=False, kw_only=True)
class Worker:
    """Owns the task, its current job, and the knowledge of whether it is idle."""

    _context: EngineContext
    _scope: ServerScope
    _queue: WorkQueue
    _requests: RequestQueue
    _supervisor: Supervisor
    _publisher: ResultPublisher
    _jobs: JobRunner
    _baselines: BaselineScheduler
    _strategy: Callable[[], Strategy]
    _wake: asyncio.Event
    is_idle: bool = field(default=True, init=False)
    _idle_since: int = field(default=0, init=False)
    _job: asyncio.Task[None] | None = field(default=None, init=False)
    _task: asyncio.Task[None] = field(init=False)

    def __attrs_post_init__(self) -> None:
        self._task = spawn(self._work(), f"checking with {self._scope.resolved.key}")

    def was_busy_at(self, moment: int) -> bool:
        """*moment* is a file's time since the last scan, in nanoseconds. File systems round it down."""
        return not self.is_idle or moment < self._idle_since - _FILE_CLOCK_TICK

    def wake(self) -> None:
        self.is_idle = False
        self._wake.set()

    def cancel_job(self) -> None:
        """A job that is starting or stopping the server is left to finish."""
        if self._job and self._supervisor.source and self._supervisor.source.status().is_started:
            self._job.cancel()

    async def close(self) -> None:
        # A cancellation is lost if it coincides with a failure inside the source, so it is repeated until it takes.
        while running := [task for task in (self._task, self._job) if task and not task.done()]:
            for task in running:
                task.cancel()
            await asyncio.wait(running, timeout=_CANCEL_AGAIN)

    async def _work(self) -> None:
        while True:
            try:
                await self._take_one_job()
            except ServerGone as error:
                self.is_idle = False
                if self._supervisor.state is ServerState.HUNG:
                    self._queue.retry_failed(self._scope.owns)
                batch = self._queue.unfinished.union(self._queue.files[Stage.EDITED], self._queue.files[Stage.AFFECTED])
                await self._supervisor.recover_from_crash(str(error), batch)
            except Exception as error:
                await self._recover_from_bug(error)

    async def _take_one_job(self) -> None:
        await self._jobs.retry_or_replace()
        self._wake.clear()
        self._supervisor.raise_if_gone()
        if self._supervisor.state is ServerState.FAILED:
            self._queue.drop_work()
            self._queue.forget_failures(self._queue.failed)
            self._requests.refuse_all(self._supervisor.crash_cause)
        job = self._next_job()
        # Taking pushes is no job of its own, so that a server that never stops pushing still counts as idle.
        if job is None and self._jobs.take_pushes():
            job = self._next_job()
        self._set_idle(job is None)
        if job is None:
            self._publisher.discard_deleted()
            await self._wake.wait()
        else:
            await self._run(job)
        # A server asks for a refresh after every change that it is sent, so only an idle one's request counts.
        if self._supervisor.ready_source and self._supervisor.ready_source.take_refresh() and self.is_idle:
            self._strategy().expire_everything()
            self._strategy().queue_edited(Stage.AFFECTED)

    def _next_job(self) -> Coroutine[Any, Any, None] | None:
        """The most urgent job. The past is learnt from the edited files' results, so it comes just after those."""
        supervisor, stage = self._supervisor, self._queue.next_stage
        if supervisor.needs_restart:
            return self._jobs.replace_server()
        if stage is Stage.EDITED:
            return self._jobs.work_on(stage)
        if supervisor.state is not ServerState.FAILED:
            plan = self._baselines.plan()
            if stage > Stage.AFFECTED:  # Until then, an error that hides others may not have been found.
                self._baselines.learn_what_is_clean(plan)
            if plan.has_work:
                return self._baselines.carry_out(plan)
        if self._requests.first():
            return self._jobs.run_request(self._requests)
        has_served_turn = self._queue.reached <= Stage.LIKELY < stage < Stage.DONE
        self._queue.reach(stage)
        if has_served_turn and not self._queue.is_awaited_by_stop:
            return self._let_turn_end()
        if stage is not Stage.DONE:
            return self._jobs.work_on(stage)
        return supervisor.stop() if supervisor.should_stop else None

    async def _let_turn_end(self) -> None:
        """Work that nobody waits for would take the event loop and a core from the turn that is being written."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_TURN_END):
                await self._wake.wait()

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
        self._supervisor.set_idle(is_idle)
        self._context.progress.set()

    async def _recover_from_bug(self, error: Exception) -> None:
        """A bug of ours is no crash of the server's. The work is dropped, and its files are named as unchecked."""
        log_internal_error(f"checking with {self._scope.resolved.key}", error)
        await self._supervisor.stop()  # The bug may have left the server half-way through something.
        unfinished = [*self._queue.unfinished, *self._queue.files[Stage.EDITED]]
        self._queue.drop_work()
        self._queue.fail(unfinished, Cause.FILE_FAILED, INTERNAL_FAILURE)
        self._requests.refuse_all(f"was not asked, since {INTERNAL_FAILURE}")
        self._wake.clear()
        self._set_idle(True)
        await self._wake.wait()  # Trying again at once would only hit the same bug.
