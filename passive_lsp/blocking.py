"""The same interface without `await`. The servers are served by an event loop on a thread of its own."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

from passive_lsp.core.attachment import Attachment
from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.engine import conversation, workspace
from passive_lsp.engine.workspace import StrPath

if TYPE_CHECKING:
    from passive_lsp.tools import toolbox

__all__ = ["Conversation", "Tools", "Workspace"]

_T = TypeVar("_T")
_P = ParamSpec("_P")


class _LoopThread:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="passive-lsp", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        if self._loop.is_closed():
            return asyncio.run(work)
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # on Ctrl-C the turn is abandoned, and loses nothing

    def blocking(self, method: Callable[_P, Coroutine[Any, Any, _T]]) -> Callable[_P, _T]:
        return wraps(method)(lambda *arguments, **options: self.run(method(*arguments, **options)))

    def stop(self) -> None:
        self.run(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Tools:
    """See `passive_lsp.Tools`."""

    def __init__(self, inner: "toolbox.Tools", thread: _LoopThread) -> None:
        self.check = thread.blocking(inner.check)
        self.definition = thread.blocking(inner.definition)
        self.references = thread.blocking(inner.references)
        self.hover = thread.blocking(inner.hover)
        self.symbols = thread.blocking(inner.symbols)
        self.actions = thread.blocking(inner.actions)
        self.rename = thread.blocking(inner.rename)
        self.rename_file = thread.blocking(inner.rename_file)
        self.log = thread.blocking(inner.log)


class Conversation:
    """See `passive_lsp.Conversation`."""

    def __init__(self, inner: conversation.Conversation, thread: _LoopThread) -> None:
        self._inner = inner
        self._thread = thread
        self.edited = inner.edited
        self.forget = inner.forget
        self.standing = inner.standing
        self.dismiss = inner.dismiss
        self.close = inner.close

    @cached_property
    def tools(self) -> Tools:
        return Tools(self._inner.tools, self._thread)

    def before_turn(self, *, wait: float | None = None) -> Attachment | None:
        return self._thread.run(self._inner.before_turn(wait=wait))

    def before_stop(self, *, wait: float | None = None) -> Attachment | None:
        return self._thread.run(self._inner.before_stop(wait=wait))


class Workspace:
    """See `passive_lsp.Workspace`. Use it in a `with` statement."""

    def __init__(
        self,
        root: StrPath,
        *,
        config: Mapping[str, Any] | None = None,
        plugins: Iterable[StrPath] | StrPath = (),
    ) -> None:
        self._inner = workspace.Workspace(root, config=config, plugins=plugins)
        self.root = self._inner.root
        self.skipped_plugins = self._inner.skipped_plugins
        self._thread: _LoopThread | None = None

    def __enter__(self) -> Self:
        thread = _LoopThread()
        try:
            thread.run(self._inner.__aenter__())
        except BaseException:
            thread.stop()
            raise
        self._thread = thread
        return self

    def __exit__(self, *exc_info: object) -> None:
        thread, self._thread = self._thread, None
        if thread:
            try:
                thread.run(self._inner.__aexit__())
            finally:
                thread.stop()

    def conversation(
        self, *, read_only: bool = False, keep: Callable[[Diagnostic], bool] | None = None
    ) -> Conversation:
        if self._thread is None:
            raise RuntimeError("The workspace is not open. Use it as `with Workspace(root) as workspace`.")
        return Conversation(self._thread.run(self._inner.conversation(read_only=read_only, keep=keep)), self._thread)
