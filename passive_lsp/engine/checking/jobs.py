"""Carries out a checker's jobs, except for learning baselines. An edit may cancel any of them."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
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
from passive_lsp.files.content import MISNAMED, is_misnamed
from passive_lsp.log import log
from passive_lsp.source import NoAnswer, ServerUnhealthy

_CHECKS_REMEMBERED = 3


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
        self.sweep_seconds = 0.0
        self.edit_seconds: deque[float] = deque([0.0], maxlen=_CHECKS_REMEMBERED)
        """How long the last checks of edited files took."""
        self._wide_failure = -1, ""

    @property
    def wide_check_failure(self) -> str:
        generation, cause = self._wide_failure
        return cause if self._is_current(generation) and not self._publisher.is_swept else ""

    async def check(self, stage: Stage) -> None:
        generation, server = self._publisher.generation, self._scope.server
        is_warm_up = stage is Stage.BACKGROUND and not self._queue.is_awaited_by_stop
        size = min(server.warm_batch if is_warm_up else BATCH_FILES, server.max_open)
        if not (batch := self._queue.next_batch(stage, size, self._needs_check)):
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
        self._note_success(generation, "proved", batch, time.monotonic() - began)
        if stage is Stage.EDITED:
            self.edit_seconds.append(time.monotonic() - began)
        if has_swept:
            self._finish_sweep(generation, answered)
        if self._is_current(generation):
            self._queue.remove(stage, batch)

    async def sweep(self) -> None:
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
            self._note_success(generation, "swept", files, self.sweep_seconds)
        self._finish_sweep(generation, answered)

    async def find_affected(self) -> None:
        changes, dependents = list(self._queue.unsearched), self._scope.dependents
        is_quick = len(changes) == 1 and dependents.words.is_read  # Waking a thread would take longer.
        affected = dependents.of(changes) if is_quick else await asyncio.to_thread(dependents.of, changes)
        self._name_misnamed(affected.paths)
        self._queue.note_searched(len(changes), affected, lacks_sweep=self._publisher.lacks_sweep)

    async def find_importers(self) -> None:
        importers = await asyncio.to_thread(self._scope.dependents.importers, self._queue.take_imported())
        self._name_misnamed(importers)
        self._queue.add(Stage.BACKGROUND, importers)

    async def find_callers(self) -> None:
        """The model is still thinking, and may then change what these files use."""
        most = self._scope.server.warm_callers
        for path in self._queue.take_read():
            callers = await asyncio.to_thread(self._scope.dependents.likely_callers, path)
            self._queue.add(Stage.BACKGROUND, callers[:most])

    async def read_index(self) -> None:
        if not await asyncio.to_thread(self._scope.dependents.words.read_some, BATCH_FILES):
            self._queue.note_indexed()

    async def run_request(self, requests: RequestQueue) -> None:
        source = await self._supervisor.running_source()
        if request := requests.first():
            await request.run(source)

    async def start_server(self) -> None:
        await self._supervisor.running_source()
        self._queue.note_started()

    async def replace_server(self) -> None:
        """The new process starts when there is work for it. Files that timed out get one more try on it."""
        has_timed_out = self._supervisor.source is not None and self._supervisor.source.status().timeouts > 0
        await self._supervisor.stop()
        if has_timed_out:
            self._queue.retry_failed(self._scope)

    async def retry_or_replace(self) -> None:
        """A server that has never answered gets a second try at once. Then its stand-in, if any, takes its files."""
        misses, router, resolved = self._supervisor.misses, self._context.router, self._scope.resolved
        if misses and any(router.has_stand_in(resolved, path) for path in self._scope.some_files(1)):
            if len(misses) == 1 and self._supervisor.state is not ServerState.FAILED:
                self._queue.retry_failed(self._scope)
            else:
                router.pass_over(resolved, misses[-1])
                await self._context.next_scan()

    def take_pushes(self) -> bool:
        """Publish what the server has sent unasked. Returns whether there was anything."""
        answered = set[str]()
        if source := self._supervisor.ready_source:
            source.flush(partial(self._publish, self._publisher.generation, answered))
        return bool(answered)

    def _name_misnamed(self, affected: Sequence[str]) -> None:
        self._queue.fail(filter(is_misnamed, affected), Cause.FILE_FAILED, MISNAMED)

    def _needs_check(self, path: str) -> bool:
        return self._publisher.fresh(path) is None and self._scope.owns(path)

    def _is_current(self, generation: int) -> bool:
        return generation == self._publisher.generation

    def _publish(self, generation: int, answered: set[str], path: str, report: FileDiagnostics) -> None:
        if self._scope.exists(path):
            self._supervisor.note_answer()
        if self._publisher.publish(generation, path, report):
            answered.add(path)
            self._queue.note_answer(path)

    def _finish_sweep(self, generation: int, answered: set[str]) -> None:
        if self._is_current(generation):
            self._publisher.finish_sweep(answered)
            self._queue.note_swept(self._context.followed_paths(self._key))

    def _note_success(self, generation: int, outcome: str, paths: Sequence[str], seconds: float) -> None:
        self._supervisor.note_success()
        outcome = outcome if self._is_current(generation) else "dropped an answer about earlier text"
        self._context.journal.note_event(self._key, outcome, paths, seconds)

    def _give_up(self, generation: int, stage: Stage | None, paths: Sequence[str], error: NoAnswer) -> None:
        log().warning("check.failed", server=self._key, files=len(paths), cause=str(error))
        self._context.journal.note_event(self._key, str(error), paths)
        if not isinstance(error, ServerUnhealthy):
            self._supervisor.note_miss(str(error))
        if not self._is_current(generation):
            return
        if stage:
            self._queue.remove(stage, paths)
        if stage in (None, Stage.BACKGROUND):
            self._wide_failure = generation, f"{self._scope.server.name} {error}"
        if stage is not Stage.BACKGROUND:
            cause = Cause.SERVER_UNHEALTHY if isinstance(error, ServerUnhealthy) else Cause.FILE_FAILED
            self._queue.fail(paths, cause, f"{self._scope.server.name} {error}")
