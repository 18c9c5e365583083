"""Withholds the results that a change has put in question, and queues the checks that renew them."""

from collections.abc import Collection

from attrs import frozen

from passive_lsp.engine.checking.publisher import ResultPublisher
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.checking.work_queue import Stage, WorkQueue
from passive_lsp.engine.context import EngineContext


@frozen
class Expiry:
    """Keeps one server's results and its queue in step. It has no state of its own."""

    _context: EngineContext
    _scope: ServerScope
    _queue: WorkQueue
    _publisher: ResultPublisher

    def after_change(self, changed: Collection[str], *, is_local: bool) -> None:
        """*is_local* says that none of the changes can show in another file."""
        if self._scope.server.reach == "file":
            self._publisher.expire(changed)
        elif is_local:
            self._publisher.expire(changed)
            self.of_new_problems()  # No problem is told on the word of our own analysis.
        else:
            self._publisher.expire_all()
            self.queue_new_problems()
        self._queue.drop_background()

    def of_new_problems(self) -> bool:
        """Returns whether there are any."""
        self._publisher.expire(followed := self._context.followed_paths(self._scope.resolved.key))
        self._queue.add(Stage.AFFECTED, sorted(followed))
        return bool(followed)

    def of_everything(self) -> None:
        self._publisher.expire_all()
        self.queue_new_problems()
        self._queue.drop_background()
        if self._scope.server.sweep != "none":
            self._queue.add_sweep()

    def queue_new_problems(self) -> None:
        self._queue.add(Stage.AFFECTED, sorted(self._context.followed_paths(self._scope.resolved.key)))
