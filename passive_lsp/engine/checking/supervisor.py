"""Keeps one server running while it is needed and sound: starts it, watches it, and restarts it within limits.

Invariant: only the checker's own task starts and stops the server, so it never runs twice.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from passive_lsp.catalog.locate import ResolvedServer
from passive_lsp.engine.context import EngineContext
from passive_lsp.log import log
from passive_lsp.lsp.client import LspClient
from passive_lsp.lsp.connection import Connection
from passive_lsp.source import ServerGone
from passive_lsp.system.processes import Usage, usage

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 10.0
_SHORTEST_LOOK, _LONGEST_LOOK = 0.05, 2.0
_MEASURE_WHEN_IDLE = 30.0
SECOND_CHANCE = 600.0
# In multiples of the request timeout. A server that is computing may be too busy to listen.
_HUNG, _HUNG_IF_BUSY = 2, 8


class Supervisor:
    """*wake* means that the server should rest; *on_hang* that it was killed for its silence."""

    def __init__(
        self,
        resolved: ResolvedServer,
        site: EngineContext,
        make_client: Callable[[ResolvedServer], LspClient],
        wake: Callable[[], None],
        on_hang: Callable[[], None],
    ) -> None:
        self.resolved = resolved
        self._settings, self._pool, self._journal = site.settings, site.pool, site.journal
        self._make_client, self._wake, self._on_hang = make_client, wake, on_hang
        self.client: LspClient | None = None
        self.idle_since: float | None = None
        self.should_rest = False
        self.timeouts = 0
        """Questions in a row that this process left unanswered."""
        self._watchdog: asyncio.Task[None] | None = None
        self._is_outdated = False
        self._crashes = 0
        self._crashed_at = 0.0
        self.failure = ""
        """Why it was given up, if it was."""

    @property
    def is_ready(self) -> bool:
        session = self.client and self.client.session
        return bool(session and session.is_ready and session.connection.gone is None and not self._is_outdated)

    @property
    def deserves_another_chance(self) -> bool:
        """What brought it down is often one half-written file, and long gone."""
        server = self.resolved.server
        is_allowed = server.restart_on_crash and server.max_restarts > 0
        return bool(self.failure) and is_allowed and time.monotonic() - self._crashed_at >= SECOND_CHANCE

    def restart(self, resolved: ResolvedServer | None = None) -> None:
        """The next question goes to a new process, which gets a new chance."""
        self.resolved = resolved or self.resolved
        self._is_outdated, self._crashes, self.failure = True, 0, ""

    async def running(self) -> LspClient:
        session = self.client and self.client.session
        if session and session.is_ready and session.connection.gone and not self._is_outdated:
            raise ServerGone(session.connection.gone)  # it died while nobody was asking
        if not (self.client and self.is_ready):
            await self.stop()
            await self._pool.admit(self)
            self._is_outdated = False
            self.client = self._make_client(self.resolved)
            self._watchdog = asyncio.create_task(self._watch_over(self.client))
            await self.client.session.start()
        return self.client

    def note_idle(self, is_idle: bool) -> None:
        if is_idle and self.idle_since is None:
            self._pool.changed.set()
        self.idle_since = (self.idle_since or time.monotonic()) if is_idle else None

    def ask_to_rest(self) -> None:
        self.should_rest = True
        self._wake()

    def note_success(self) -> None:
        self._crashes = self.timeouts = 0

    async def note_crash(self, cause: str) -> None:
        server = self.resolved.server
        self._crashes += 1
        self._crashed_at = time.monotonic()
        log().warning("server.crashed", server=self.resolved.key, cause=cause, crashes=self._crashes)
        self._journal.note_event(self.resolved.key, cause)
        await self.stop()
        if self._crashes == 0:  # it was reconfigured meanwhile
            return
        if server.restart_on_crash and self._crashes <= server.max_restarts:
            await asyncio.sleep(min(_FIRST_PAUSE * 2 ** min(self._crashes - 1, 10), _LONGEST_PAUSE))
        else:
            self.failure = f"{server.name} {cause}"

    async def stop(self) -> None:
        if self._watchdog:
            self._watchdog.cancel()
        if self.client:
            await self.client.session.stop()
        self.client, self._watchdog, self.should_rest, self.timeouts = None, None, False, 0
        self._pool.release(self)

    async def _watch_over(self, client: LspClient) -> None:
        """It keeps its own clock: an agent that edits often cancels each question before its deadline."""
        connection, limit = client.session.connection, self.resolved.server.request_timeout
        pause = min(max(min(limit, self._settings.idle_timeout) / 4, _SHORTEST_LOOK), _LONGEST_LOOK)
        used, measured = Usage(0, 0), 0.0
        while connection.gone is None:
            await asyncio.sleep(pause)
            now, before = time.monotonic(), used
            is_active = self.idle_since is None or self.idle_since > measured or connection.silent_since
            if connection.pid and (is_active or now - measured > _MEASURE_WHEN_IDLE):
                used, measured = await asyncio.to_thread(usage, connection.pid), now
            if used.memory_mb > self._settings.max_memory_mb:
                self._relieve(connection, used)
            elif self.idle_since and now - self.idle_since >= self._settings.idle_timeout:
                self.ask_to_rest()
            elif connection.silent_since and client.session.is_ready:
                is_busy = used.cpu_seconds - before.cpu_seconds > pause / 10
                self._heed_silence(connection, now - connection.silent_since, is_busy=is_busy)

    def _relieve(self, connection: Connection, used: Usage) -> None:
        log().warning("server.too_large", server=self.resolved.key, memory_mb=round(used.memory_mb))
        if self.idle_since:
            self.ask_to_rest()
        else:
            connection.kill(f"took {used.memory_mb:.0f} MB, and max_memory_mb is {self._settings.max_memory_mb}")

    def _heed_silence(self, connection: Connection, seconds: float, *, is_busy: bool) -> None:
        limit = self.resolved.server.request_timeout
        if seconds > limit * (_HUNG_IF_BUSY if is_busy else _HUNG):
            connection.kill("stopped answering")
            connection.silent_since = None
            self._on_hang()
        elif seconds > limit:
            with suppress(ServerGone):
                connection.ping()
