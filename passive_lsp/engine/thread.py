"""An event loop on a thread of its own, so that no diff or large reply holds up the application's."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent import futures
from typing import Any, TypeVar

_T = TypeVar("_T")


class LoopThread:
    """Work is begun in the order in which it is handed in. Once it has ended, work runs where it is asked for."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._lock = threading.Lock()
        self._is_ending = False
        self._must_end = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="passive-lsp", daemon=True)
        self._thread.start()

    async def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        """For any event loop."""
        return await (asyncio.wrap_future(future) if (future := self._submit(work)) else work)

    def block_on(self, work: Coroutine[Any, Any, _T]) -> _T:
        if (future := self._submit(work)) is None:
            with futures.ThreadPoolExecutor(1) as other:  # this thread may have a running loop
                return other.submit(asyncio.run, work).result()
        try:
            return future.result()
        finally:
            future.cancel()  # on Ctrl-C the work is abandoned

    def call(self, action: Callable[[], _T]) -> _T:
        return self.call_soon(action).result()

    def call_soon(self, action: Callable[[], _T]) -> futures.Future[_T]:
        async def act() -> _T:
            return action()

        if (future := self._submit(work := act())) is None:
            work.close()
            future = futures.Future()
            future.set_result(action())
        return future

    def end(self) -> None:
        """Blocks until the work that was handed in is done."""
        with self._lock:
            if not self._is_ending:
                self._is_ending = True
                self._loop.call_soon_threadsafe(self._must_end.set)
        self._thread.join()

    def _submit(self, work: Coroutine[Any, Any, _T]) -> futures.Future[_T] | None:
        if threading.current_thread() is self._thread:
            return None
        with self._lock:
            return None if self._is_ending else asyncio.run_coroutine_threadsafe(work, self._loop)

    def _serve(self) -> None:
        async def until_the_end() -> None:
            await self._must_end.wait()
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_the_end())
