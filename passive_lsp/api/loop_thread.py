"""An event loop on a thread of its own, so that no diff or large reply holds up the application's."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent import futures
from contextlib import suppress
from typing import Any, TypeVar

from passive_lsp.log import logging_internal_errors

_T = TypeVar("_T")


def run_on_new_loop(work: Coroutine[Any, Any, _T]) -> _T:
    """This blocks, and works even in a thread that has a running loop."""
    with futures.ThreadPoolExecutor(1) as other:
        return other.submit(contextvars.copy_context().run, asyncio.run, work).result()


class LoopThread:
    """Owns the thread and its loop. Work starts in the order given. After `end`, it runs on the caller's thread."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._lock = threading.Lock()
        self._has_ended = False
        self._process = os.getpid()
        self._must_end = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="passive-lsp", daemon=True)
        self._thread.start()

    async def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        """This may be awaited on any event loop."""
        return await (asyncio.wrap_future(future) if (future := self._submit(work)) else work)

    def block_on(self, work: Coroutine[Any, Any, _T]) -> _T:
        if (future := self._submit(work)) is None:
            return run_on_new_loop(work)
        try:
            return future.result()
        finally:
            future.cancel()  # On Ctrl-C the work is abandoned.

    def start(self, work: Coroutine[Any, Any, None]) -> futures.Future[None]:
        """Begin *work* without waiting for it. On the loop's own thread, or after `end`, that is refused."""
        if (future := self._submit(work)) is None:
            work.close()
            raise RuntimeError("The workspace has been closed, or was called from its own `keep`.")
        return future

    def call(self, action: Callable[[], _T]) -> _T:
        return self._call_soon(action).result()

    def post(self, action: Callable[[], object], name: str) -> None:
        """Run *action* without waiting for it. If it raises, that is logged under *name*."""
        self._call_soon(logging_internal_errors(name)(action))

    def _call_soon(self, action: Callable[[], _T]) -> futures.Future[_T]:
        async def act() -> _T:
            return action()

        if (future := self._submit(work := act())) is None:
            work.close()
            future = futures.Future()
            future.set_result(action())
        return future

    def call_without_lock(self, action: Callable[[], object]) -> None:
        """The garbage collector may call this, even while its thread holds the lock."""
        with suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(action)

    def end(self) -> None:
        """Blocks until the work that was submitted is done."""
        self.call_without_lock(self._must_end.set)
        self._thread.join()

    @property
    def is_forked(self) -> bool:
        return self._process != os.getpid()

    def _submit(self, work: Coroutine[Any, Any, _T]) -> futures.Future[_T] | None:
        if self.is_forked:
            work.close()
            raise RuntimeError("A workspace does not survive a fork. Open one in each process.")
        if threading.current_thread() is self._thread:
            return None
        with self._lock:
            return None if self._has_ended else asyncio.run_coroutine_threadsafe(work, self._loop)

    def _serve(self) -> None:
        async def finish_others() -> None:
            await asyncio.sleep(0)  # This lets submitted work become tasks.
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

        async def until_the_end() -> None:
            await self._must_end.wait()
            await finish_others()
            with self._lock:
                self._has_ended = True
            await finish_others()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_the_end())
