"""The same interface without `await`."""

from collections.abc import Callable, Coroutine, Mapping
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar

from passive_lsp.api import conversation
from passive_lsp.api.loop_thread import LoopThread
from passive_lsp.api.workspace import APPLICATION, BaseWorkspace
from passive_lsp.core.attachment import Attachment
from passive_lsp.core.diagnostic import Diagnostic

if TYPE_CHECKING:
    from passive_lsp.tools import toolbox

__all__ = ["Conversation", "Tools", "Workspace"]

_T = TypeVar("_T")
_P = ParamSpec("_P")


def _blocking(thread: LoopThread, method: Callable[_P, Coroutine[Any, Any, _T]]) -> Callable[_P, _T]:
    return wraps(method)(lambda *arguments, **options: thread.block_on(method(*arguments, **options)))


class Tools:
    """See `passive_lsp.Tools`."""

    def __init__(self, inner: "toolbox.Tools", thread: LoopThread) -> None:
        self.check = _blocking(thread, inner.check)
        self.definition = _blocking(thread, inner.definition)
        self.references = _blocking(thread, inner.references)
        self.hover = _blocking(thread, inner.hover)
        self.symbols = _blocking(thread, inner.symbols)
        self.actions = _blocking(thread, inner.actions)
        self.rename = _blocking(thread, inner.rename)
        self.rename_file = _blocking(thread, inner.rename_file)
        self.log = _blocking(thread, inner.log)


class Conversation:
    """See `passive_lsp.Conversation`."""

    def __init__(self, inner: conversation.Conversation, thread: LoopThread) -> None:
        self._inner = inner
        self._thread = thread
        self.edited = inner.edited
        self.forget = inner.forget
        self.standing = inner.standing
        self.unchecked = inner.unchecked
        self.dismiss = inner.dismiss
        self.close = inner.close

    @cached_property
    def tools(self) -> Tools:
        return Tools(self._inner.tools, self._thread)

    def before_turn(
        self, *, wait: float | None = None, changes_by: conversation.ChangesBy | None = None
    ) -> Attachment | None:
        return self._thread.block_on(self._inner.before_turn(wait=wait, changes_by=changes_by))

    def before_stop(
        self, *, wait: float | None = None, changes_by: conversation.ChangesBy | None = None
    ) -> Attachment | None:
        return self._thread.block_on(self._inner.before_stop(wait=wait, changes_by=changes_by))


class Workspace(BaseWorkspace):
    """See `passive_lsp.Workspace`. Use it in a `with` statement."""

    def __enter__(self) -> Self:
        running = self._start()
        try:
            running.thread.block_on(running.engine())
        except BaseException:
            self._end()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._end()

    def conversation(
        self,
        *,
        read_only: bool = False,
        keep: Callable[[Diagnostic], bool] | None = None,
        parent: "Conversation | conversation.Conversation | None" = None,
    ) -> Conversation:
        running = self._started("with")
        delegating = parent._inner if isinstance(parent, Conversation) else parent
        beginning = running.conversation(read_only=read_only, keep=keep, parent=delegating)
        return Conversation(running.thread.block_on(beginning), running.thread)

    def push_editor_state(self, state: Mapping[str, Any]) -> None:
        self._started("with")
        self._push_editor_state(APPLICATION, APPLICATION, state).result()
