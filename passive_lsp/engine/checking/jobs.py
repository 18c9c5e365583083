"""Carries out a checker's jobs, except for learning baselines. An edit may cancel any of them."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.requests import RequestQueue
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.server_state import ServerState
from passive_lsp.engine.checking.supervisor import Supervisor
from passive_lsp.engine.checking.work_queue import BATCH_FILES, Stage, WorkQueue
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.missing_result import Cause
from passive_lsp.log import log
from passive_lsp.source import NoAnswer, ServerUnhealthy

_CHECKS_REMEMBERED = 3
_BUSY_SHARE = 1 / 3  # of the time may go to checks ahead of a stop that does not come
_SAVED_REST = 20.0  # So many seconds of rest can be saved up, for a few edits in quick succession.
_BEHIND_A_TURN = 8  # files. The next edit may have to queue behind one batch.


class JobRunner:
    """Each public method is one job: it takes work from the queue, asks the source, and publishes the results.

    The runner owns only the times that the last checks took, and the cause if a wide check failed.
    """

    def __init__(
        self,
        context: EngineContext,
        scope: ServerScope,
        queue: WorkQueue,
        supervisor: Supervisor,
        publisher: ResultPublisher,
    ) -> None:
        self._context, self._scope, self._queue = context, scope, queue
        self._supervisor, self._publisher = supervisor, publisher
        self._key = scope.resolved.key
        self.stage = Stage.DONE
        """That of the job in progress."""
        self.sweep_seconds = 0.0
        self.edit_seconds: deque[float] = deque([0.0], maxlen=_CHECKS_REMEMBERED)
        """How long the last checks of edited files took."""
        self._last_run: tuple[float, float] = 0, 0
        self.rested_at = -math.inf
        """Before this moment, a check ahead of the stop would keep the machine too busy."""
        self._wide_failure = -1, ""

    @property
    def wide_check_failure(self) -> str:
        generation, cause = self._wide_failure
        return cause if self._is_current(generation) and not self._publisher.is_swept else ""

    @property
    def has_estimates(self) -> bool:
        return self._supervisor.source is not None and self._supervisor.source.status().is_estimate

    def ran_at(self, moment: int) -> bool:
        """Whether the last job was running at this time of a file's."""
        return self._last_run[0] <= moment <= self._last_run[1]

    def prepare_for_stop(self) -> None:
        """What failed is tried again. What was checked ahead was not in vain, and so calls for no rest."""
        self._wide_failure, self.rested_at = (-1, ""), -math.inf

    async def work_on(self, stage: Stage) -> None:
        """Do the next piece of this stage's work."""
        server, began, self.stage = self._scope.server, time.monotonic(), stage
        try:
            async with self._context.slow_checks if server.runs_at_stop and not server.takes_files else nullcontext():
                began, self._last_run = time.monotonic(), (time.time_ns(), float("inf"))
                await self._work_on(stage)
        finally:
            self.stage = Stage.DONE
            self._last_run = self._last_run[0], min(self._last_run[1], time.time_ns())
            if stage is Stage.REST and not self._queue.is_awaited_by_stop:
                self.rested_at = max(self.rested_at, began - _SAVED_REST) + (time.monotonic() - began) / _BUSY_SHARE

    async def _work_on(self, stage: Stage) -> None:
        if self._queue.sweep is stage:
            await self._sweep()
        elif self._queue.files[stage]:
            await self._check(stage)
        elif tasks := self._queue.tasks[stage]:
            await (task := tasks[0])()
            self._queue.remove_task(stage, task)

    async def _check(self, stage: Stage) -> None:
        generation, server = self._publisher.generation, self._scope.server
        if not (batch := self._queue.next_batch(stage, self._batch_size(stage), self._needs_check)):
            return
        if server.sweep == "pushed":  # This check is a sweep too, but not of closed scripts.
            failed = filter(self._needs_check, self._queue.failed) if server.is_command else ()
            batch = list(dict.fromkeys([*batch, *failed, *filter(server.must_be_open, self._scope.files())]))[
                : server.max_open
            ]
        source = await self._supervisor.running_source()
        if not self._is_current(generation):
            return
        answered, began = set[str](), time.monotonic()
        emit = partial(self._publish, generation, answered)
        # A server that is asked about a closed file which is gone answers with an error.
        may_stay_closed = stage is not Stage.EDITED and all(map(self._scope.exists, batch))
        try:
            has_swept = await source.check(batch, emit, may_stay_closed=may_stay_closed)
        except NoAnswer as error:
            # If nothing at all was answered, the rest of the stage would only wait out the same deadline.
            rest = () if answered else filter(self._needs_check, self._queue.files[stage])
            left = [path for path in dict.fromkeys([*batch, *rest]) if path not in answered]
            self._give_up(generation, stage, left, error)
            return
        self._record_success(generation, "proved", batch, time.monotonic() - began)
        if stage is Stage.EDITED:
            self.edit_seconds.append(time.monotonic() - began)
        if has_swept:
            self._finish_sweep(generation, answered)
        if self._is_current(generation):
            self._queue.remove(stage, batch)

    async def _sweep(self) -> None:
        generation, answered = self._publisher.generation, set[str]()
        if files := self._scope.files():
            source = await self._supervisor.running_source()
            if not self._is_current(generation):
                return
            began = time.monotonic()
            try:
                await source.sweep(files, partial(self._publish, generation, answered))
            except NoAnswer as error:
                if self._is_current(generation):
                    self._queue.drop_sweep()
                self._give_up(generation, None, list(self._queue.unfinished - answered), error)
                return
            except asyncio.CancelledError:
                self.sweep_seconds = max(self.sweep_seconds, time.monotonic() - began)
                raise
            self.sweep_seconds = time.monotonic() - began
            self._record_success(generation, "swept", files, self.sweep_seconds)
        self._finish_sweep(generation, answered)

    async def run_request(self, requests: RequestQueue) -> None:
        source = await self._supervisor.running_source()
        if request := requests.first():
            await request.run(source)

    async def replace_server(self) -> None:
        """The new process starts when there is work for it. Files that timed out get one more try on it."""
        has_timed_out = self._supervisor.source is not None and self._supervisor.source.status().timeouts > 0
        await self._supervisor.stop()
        if has_timed_out:
            self._queue.retry_failed(self._scope.owns)

    async def retry_or_replace(self) -> None:
        """A server that has never answered gets a second try at once. Then its stand-in, if any, takes its files."""
        misses, router, resolved = self._supervisor.misses, self._context.router, self._scope.resolved
        if misses and any(router.has_stand_in(resolved, path) for path in self._scope.some_files(1)):
            if len(misses) == 1 and self._supervisor.state is not ServerState.FAILED:
                self._queue.retry_failed(self._scope.owns)
            else:
                router.pass_over(resolved, misses[-1])
                await self._context.next_scan()

    def take_pushes(self) -> bool:
        """Publish what the server has sent unasked. Returns whether there was anything."""
        answered = set[str]()
        if source := self._supervisor.ready_source:
            source.flush(partial(self._publish, self._publisher.generation, answered))
        return bool(answered)

    def _batch_size(self, stage: Stage) -> int:
        server = self._scope.server
        if stage is Stage.SPARE:  # Until a server has answered, an edit may be unable to interrupt it.
            return min(server.warm_batch, server.max_open) if self._supervisor.has_answered else 1
        is_behind_turn = stage is Stage.REST and not self._queue.is_awaited_by_stop
        return min(min(server.warm_batch, _BEHIND_A_TURN) if is_behind_turn else BATCH_FILES, server.max_open)

    def _needs_check(self, path: str) -> bool:
        return self._publisher.fresh(path) is None and self._scope.owns(path)

    def _is_current(self, generation: int) -> bool:
        return generation == self._publisher.generation

    def _publish(self, generation: int, answered: set[str], path: str, report: FileDiagnostics) -> None:
        if self._scope.exists(path):
            self._supervisor.mark_answering()
        if self._publisher.publish(generation, path, report):
            answered.add(path)
            self._queue.accept_answer(path)

    def _finish_sweep(self, generation: int, answered: set[str]) -> None:
        if self._is_current(generation):
            self._publisher.finish_sweep(answered, is_exact=not self.has_estimates)
            self._queue.finish_sweep(self._context.followed_paths(self._key))
            if self.has_estimates:
                self._queue.add_sweep(Stage.REST)

    def _record_success(self, generation: int, outcome: str, paths: Sequence[str], seconds: float) -> None:
        self._supervisor.count_success()
        outcome = outcome if self._is_current(generation) else "dropped an answer about earlier text"
        self._context.journal.record_event(self._key, outcome, paths, seconds)

    def _give_up(self, generation: int, stage: Stage | None, paths: Sequence[str], error: NoAnswer) -> None:
        log().warning("check.failed", server=self._key, files=len(paths), cause=str(error))
        self._context.journal.record_event(self._key, str(error), paths)
        if not isinstance(error, ServerUnhealthy):
            self._supervisor.count_miss(str(error))
        if not self._is_current(generation):
            return
        if stage:
            self._queue.remove(stage, paths)
        if stage in (None, Stage.REST):
            self._wide_failure = generation, f"{self._scope.server.name} {error}"
        if stage is None or stage <= Stage.AFFECTED:
            cause = Cause.SERVER_UNHEALTHY if isinstance(error, ServerUnhealthy) else Cause.FILE_FAILED
            self._queue.fail(paths, cause, f"{self._scope.server.name} {error}")
