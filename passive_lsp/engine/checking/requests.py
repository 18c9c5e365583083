"""Questions that callers want put to one server. Its checker runs them between its own steps."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from attrs import define

from passive_lsp.lsp.client import LspClient
from passive_lsp.source import NoAnswer, ServerGone, ServerTimeout

_T = TypeVar("_T")
_MOST_CRASHES = 2


@define(eq=False)
class Request:
    job: Callable[[LspClient], Awaitable[Any]]
    result: asyncio.Future[Any]
    crashes: int = 0

    async def run(self, client: LspClient) -> None:
        """If this is cancelled, or the server dies, the errand stays for another try."""
        try:
            value = await self.job(client)
        except ServerGone as error:
            self.crashes += 1
            if self.crashes >= _MOST_CRASHES:  # the question itself must not use up the server's restarts
                self.fail(NoAnswer(str(error)))
            raise
        except Exception as error:
            self.fail(error)
            if isinstance(error, ServerTimeout):
                raise
        else:
            if not self.result.done():
                self.result.set_result(value)

    def fail(self, error: Exception) -> None:
        if not self.result.done():
            self.result.set_exception(error)


class RequestQueue:
    def __init__(self, nudge: Callable[[], None]) -> None:
        self._nudge = nudge
        self._waiting: list[Request] = []
        self._is_closed = False

    async def run(self, job: Callable[[LspClient], Awaitable[_T]]) -> _T:
        if self._is_closed:
            raise NoAnswer("was shut down")
        errand = Request(job, asyncio.get_running_loop().create_future())
        self._waiting.append(errand)
        self._nudge()
        try:
            result: _T = await errand.result
        finally:
            self._waiting.remove(errand)
        return result

    def first(self) -> Request | None:
        return next((errand for errand in self._waiting if not errand.result.done()), None)

    def refuse(self, cause: str) -> None:
        for errand in self._waiting:
            errand.fail(NoAnswer(cause))

    def close(self) -> None:
        self._is_closed = True
        self.refuse("was shut down")
