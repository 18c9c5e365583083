"""Watches one running server for hangs, idleness and too much memory."""

import asyncio
import time
from enum import Enum, auto

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.engine.context import EngineContext
from passive_lsp.engine.limiter import Slot
from passive_lsp.log import log
from passive_lsp.source import DiagnosticSource
from passive_lsp.system.processes import Usage, usage

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_MEASURE_WHEN_IDLE = 30.0  # seconds
# These are multiples of the request timeout. A server that is computing may be too busy to answer a ping.
_HUNG, _HUNG_IF_BUSY = 2, 8


class Verdict(Enum):
    """Why the watch has ended."""

    EXITED = auto()
    HUNG = auto()


async def watch(source: DiagnosticSource, resolved: ResolvedServer, slot: Slot, context: EngineContext) -> Verdict:
    """This keeps its own clock, since an agent that edits often cancels each check before its deadline."""
    settings, limit = context.settings, resolved.server.request_timeout
    pause = min(max(min(limit, settings.idle_timeout) / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    used, measured_at = Usage(0, 0), 0.0
    while True:
        await asyncio.sleep(pause)
        now, before, status = time.monotonic(), used, source.status()
        is_active = slot.idle_since is None or slot.idle_since > measured_at or status.silent_since
        if status.pid and (is_active or now - measured_at > _MEASURE_WHEN_IDLE):
            used, measured_at = await asyncio.to_thread(usage, status.pid), now
            status = source.status()
        if status.exit_cause is not None:
            return Verdict.EXITED
        if used.memory_mb > settings.max_memory_mb:
            log().warning("server.too_large", server=resolved.key, memory_mb=round(used.memory_mb))
            if slot.idle_since:
                context.limiter.reclaim(slot)
            else:
                source.kill(f"took {used.memory_mb:.0f} MB, and max_memory_mb is {settings.max_memory_mb}")
        elif slot.idle_since and now - slot.idle_since >= settings.idle_timeout:
            context.limiter.reclaim(slot)
        elif status.silent_since and status.is_started:
            is_busy = used.cpu_seconds - before.cpu_seconds > pause / 10
            if now - status.silent_since > limit * (_HUNG_IF_BUSY if is_busy else _HUNG):
                return Verdict.HUNG
            if now - status.silent_since > limit:
                source.ping()
