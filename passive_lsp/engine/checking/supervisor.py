"""Keeps one server running while it is needed: starts it, watches it, and restarts it within limits.

Invariant: only the checker's own task starts and stops the server, so it never runs twice.
"""

import asyncio
import time
from collections.abc import Collection

from passive_lsp.catalog import unanswered
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.server_state import ServerEvent, ServerState, advance
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.limiter import Slot
from passive_lsp.log import log, logging_internal_errors
from passive_lsp.source import DiagnosticSource, ServerGone, SourceInputs
from passive_lsp.system.processes import Usage, usage
from passive_lsp.tasks import spawn

SECOND_CHANCE = 600.0  # seconds
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0
_HUNG = "stopped answering"
_SHORTEST_LOOK, _LONGEST_LOOK = 0.05, 2.0  # The seconds between two looks at a running server.
_MEASURE_WHEN_IDLE = 30.0  # seconds
_SHARE_IF_SUPERSEDED = 0.1  # of `idle_timeout`
# These are multiples of the request timeout. A server that is computing may be too busy to answer a ping.
_HUNG_AFTER, _HUNG_IF_BUSY = 2, 8


class Supervisor:
    """Owns one server's `DiagnosticSource`, its `ServerState` and its count of crashes."""

    def __init__(self, context: EngineContext, scope: ServerScope, wake: asyncio.Event) -> None:
        self._context, self._scope, self._wake = context, scope, wake
        self._slot = Slot(wake, scope.server.name)
        self.state = ServerState.STOPPED
        self.source: DiagnosticSource | None = None
        self.crash_cause = ""
        """How the server last crashed, as a phrase that can follow its name."""
        self.started_at, self.started_on_clock = 0.0, 0
        self.misses: list[str] = []
        """Its last two failures, if it has never answered a check. Each is a phrase that can follow its name."""
        self.has_answered = False
        self._crashes = 0
        self._crashed_at = 0.0
        self._failed_batch: Collection[str] = ()
        self._watchdog: asyncio.Task[None] | None = None

    @property
    def ready_source(self) -> DiagnosticSource | None:
        return self.source if self.state is ServerState.READY else None

    @property
    def needs_restart(self) -> bool:
        return self.ready_source is not None and self.ready_source.status().needs_restart

    @property
    def should_stop(self) -> bool:
        return self._slot.is_reclaimed or self.state is ServerState.OUTDATED

    def deserves_another_chance(self, changed: Collection[str]) -> bool:
        """A server often fails over one half-written file. Any file will do once it has been given up for long."""
        server = self._scope.server
        if self.state is not ServerState.FAILED or not (changed and server.restart_on_crash and server.max_restarts):
            return False
        is_long_ago = time.monotonic() - self._crashed_at >= SECOND_CHANCE
        return is_long_ago or any(path in self._failed_batch for path in changed)

    def restart(self) -> None:
        """The next job goes to a new process, with a clean record."""
        self._crashes, self.misses = 0, []
        self._advance(ServerEvent.RECONFIGURED)

    def allow_one_try(self) -> None:
        """The next crash gives the server up again, so a broken one costs each edit a single start."""
        self._crashes = self._scope.server.max_restarts

    def raise_if_gone(self) -> None:
        """A server can die while nobody is asking it anything."""
        if self.state is ServerState.HUNG:
            raise ServerGone(_HUNG)
        if self.ready_source and (cause := self.ready_source.status().exit_cause):
            raise ServerGone(cause)

    def version(self) -> str:
        return self.source.status().version if self.source else ""

    async def running_source(self) -> DiagnosticSource:
        """Every job gets its source here, so none gets one that is outdated or may still answer an earlier job."""
        self.raise_if_gone()
        # The configuration may change again while the server starts.
        while (source := self.ready_source) is None or self.needs_restart:
            await self.stop()
            await self._start()
        return source

    def set_idle(self, is_idle: bool) -> None:
        self._context.limiter.set_idle(self._slot, is_idle)

    def count_success(self) -> None:
        self._crashes = 0
        self.mark_answering()

    def mark_answering(self) -> None:
        if not self.has_answered:
            self.has_answered, self.misses = True, []
            unanswered.clear(self._scope.resolved)

    def count_miss(self, cause: str) -> None:
        if not self.has_answered:
            self.misses = [*self.misses[-1:], f"has never answered: it {cause}"]
            unanswered.record(self._scope.resolved, f"{self._scope.server.name} {self.misses[-1]}")

    async def recover_from_crash(self, cause: str, batch: Collection[str]) -> None:
        """*batch* are the files that it was to check. Returns when it may start again, or has been given up."""
        key, server = self._scope.resolved.key, self._scope.server
        self._advance(ServerEvent.CRASHED)
        self._crashes += self.state is ServerState.BACKOFF
        self._crashed_at, self.crash_cause, self._failed_batch = time.monotonic(), cause, batch
        log().warning("server.crashed", server=key, cause=cause, crashes=self._crashes)
        self._context.journal.record_event(key, cause)
        self.count_miss(cause)
        await self.stop()
        if not server.restart_on_crash or self._crashes > server.max_restarts:
            self._advance(ServerEvent.GAVE_UP)
        elif self.state is ServerState.BACKOFF:
            await asyncio.sleep(min(_FIRST_PAUSE * 2 ** min(self._crashes - 1, 10), _LONGEST_PAUSE))
            self._advance(ServerEvent.PAUSE_ENDED)

    async def stop(self) -> None:
        self._advance(ServerEvent.STOPPED)
        if self._watchdog:
            self._watchdog.cancel()
        if self.source:
            with logging_internal_errors(f"stopping {self._scope.resolved.key}"):
                await self.source.stop()
        self.source = self._watchdog = None
        self._context.limiter.release(self._slot)

    async def _start(self) -> None:
        self._advance(ServerEvent.NEEDED)
        if not self._scope.server.declared:  # It runs only now and then, and must not cost a warm server its place.
            await self._context.limiter.acquire(self._slot)
        self._advance(ServerEvent.ADMITTED)
        self.started_at, self.started_on_clock = time.monotonic(), time.time_ns()
        scope, context = self._scope, self._context
        inputs = SourceInputs(
            *(scope.resolved, context.scanner.text, self._wake, context.journal, scope.stamps, context.next_scan),
            present_copy=context.present_copy,
            languages=context.router.languages,
        )
        self.source = self._context.make_source(inputs)
        self._watchdog = spawn(self._watch(self.source), f"watching {inputs.resolved.key}")
        await self.source.start()
        self._advance(ServerEvent.STARTED)

    async def _watch(self, source: DiagnosticSource) -> None:
        if await _watch_until_gone(source, self._scope.resolved, self._slot, self._context):
            source.kill(_HUNG)
            self._advance(ServerEvent.KILLED_FOR_SILENCE)
            self._wake.set()

    def _advance(self, event: ServerEvent) -> None:
        self.state = advance(self.state, event)


async def _watch_until_gone(
    source: DiagnosticSource, resolved: ResolvedServer, slot: Slot, context: EngineContext
) -> bool:
    """Watch a server for hangs, idleness and too much memory. Returns whether it has hung, rather than exited.

    This keeps its own clock, since an agent that edits often cancels each check before its deadline.
    """
    settings, limit = context.settings, resolved.server.request_timeout
    pause = min(max(min(limit, settings.idle_timeout) / 4, _SHORTEST_LOOK), _LONGEST_LOOK)
    used, measured_at = Usage(0, 0), 0.0
    while True:
        await asyncio.sleep(pause)
        now, before, status = time.monotonic(), used, source.status()
        is_active = slot.idle_since is None or slot.idle_since > measured_at or status.silent_since
        if status.pid and (is_active or now - measured_at > _MEASURE_WHEN_IDLE):
            used, measured_at = await asyncio.to_thread(usage, status.pid), now
            status = source.status()
        if status.exit_cause is not None:
            return False
        if used.memory_mb > settings.max_memory_mb:
            log().warning("server.too_large", server=resolved.key, memory_mb=round(used.memory_mb))
            if slot.idle_since:
                context.limiter.reclaim(slot)
            else:
                source.kill(f"took {used.memory_mb:.0f} MB, and max_memory_mb is {settings.max_memory_mb}")
        elif slot.idle_since and now - slot.idle_since >= _idle_limit(resolved, slot, context):
            context.limiter.reclaim(slot)
        elif status.silent_since and status.is_started:
            is_busy = used.cpu_seconds - before.cpu_seconds > pause / 10
            if now - status.silent_since > limit * (_HUNG_IF_BUSY if is_busy else _HUNG_AFTER):
                return True
            if now - status.silent_since > limit:
                source.ping()


def _idle_limit(resolved: ResolvedServer, slot: Slot, context: EngineContext) -> float:
    """A linter keeps nothing that a turn needs, so one that the agent has moved on from soon gives its memory back."""
    is_left = resolved.server.reach == "file" and context.limiter.is_superseded(slot)
    return context.settings.idle_timeout * (_SHARE_IF_SUPERSEDED if is_left else 1)
