"""Keeps one server running while it is needed: starts it, and restarts it within limits."""

import asyncio
from collections.abc import Callable

from passive_lsp.catalog.locate import Launch
from passive_lsp.log import log
from passive_lsp.lsp.client import Client

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0


class Supervisor:
    def __init__(self, launch: Launch, make_client: Callable[[Launch], Client]) -> None:
        self.launch = launch
        self._make_client = make_client
        self.client: Client | None = None
        self._is_outdated = False
        self._crashes = 0
        self.failure = ""
        """Why it was given up, if it was."""

    @property
    def is_ready(self) -> bool:
        session = self.client and self.client.session
        return bool(session and session.is_ready and session.connection.gone is None and not self._is_outdated)

    def restart(self, launch: Launch | None = None) -> None:
        """The next question goes to a new process, which gets a new chance."""
        self.launch = launch or self.launch
        self._is_outdated, self._crashes, self.failure = True, 0, ""

    async def running(self) -> Client:
        if not (self.client and self.is_ready):
            await self.stop()
            self._is_outdated = False
            self.client = self._make_client(self.launch)
            await self.client.session.start()
        return self.client

    def note_success(self) -> None:
        self._crashes = 0

    async def note_crash(self, cause: str) -> None:
        server = self.launch.server
        self._crashes += 1
        log().warning("server.crashed", server=self.launch.key, cause=cause, crashes=self._crashes)
        await self.stop()
        if server.restart_on_crash and self._crashes <= server.max_restarts:
            await asyncio.sleep(min(_FIRST_PAUSE * 2 ** min(self._crashes - 1, 10), _LONGEST_PAUSE))
        else:
            self.failure = f"{server.name} {cause}"

    async def stop(self) -> None:
        if self.client:
            await self.client.session.stop()
            self.client = None
