"""Tool requests (hover, rename, ...) that wait for one server. Its checker runs them between checks."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from attrs import define

from passive_lsp.source import DiagnosticSource, NoAnswer, ServerGone

_T = TypeVar("_T")
_MOST_CRASHES = 2
_SHUT_DOWN = "was shut down"


@define(eq=False)
class Request:
    """One caller's work, and the future that it is waiting on."""

    work: Callable[[DiagnosticSource], Awaitable[Any]]
    result: asyncio.Future[Any]
    crashes: int = 0

    async def run(self, source: DiagnosticSource) -> None:
        """If this is cancelled, or the server dies, the request stays queued for another try."""
        try:
            value = await self.work(source)
        except ServerGone as error:
            self.crashes += 1
            if self.crashes >= _MOST_CRASHES:  # One bad request must not use up all of the server's restarts.
                self.fail(NoAnswer(str(error)))
            raise
        except Exception as error:
            self.fail(error)
        else:
            if not self.result.done():
                self.result.set_result(value)

    def fail(self, error: Exception) -> None:
        if not self.result.done():
            self.result.set_exception(error)


class RequestQueue:
    """Owns the requests that have no result yet."""

    def __init__(self) -> None:
        self._waiting: list[Request] = []
        self._is_closed = False

    async def submit(self, work: Callable[[DiagnosticSource], Awaitable[_T]]) -> _T:
        if self._is_closed:
            raise NoAnswer(_SHUT_DOWN)
        request = Request(work, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        try:
            result: _T = await request.result
        finally:
            self._waiting.remove(request)
        return result

    def first(self) -> Request | None:
        return next((request for request in self._waiting if not request.result.done()), None)

    def refuse_all(self, cause: str) -> None:
        for request in self._waiting:
            request.fail(NoAnswer(cause))

    def close(self) -> None:
        self._is_closed = True
        self.refuse_all(_SHUT_DOWN)
