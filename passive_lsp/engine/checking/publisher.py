"""Takes a source's results into the registry.

Invariant: a result is published only if nothing that its server reads has changed since it was asked for.
"""

from collections.abc import Callable, Collection, Iterable

from passive_lsp.catalog.classify import DiagnosticClassifier
from passive_lsp.core.conflicts import with_conflict_named
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.core.registry import ResultKey
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.context import EngineContext
from passive_lsp.log import log


class ResultPublisher:
    """Owns one server's entries in the registry."""

    def __init__(self, context: EngineContext, scope: ServerScope, server_version: Callable[[], str]) -> None:
        self._context, self._scope, self._server_version = context, scope, server_version
        self._key, self._registry = scope.resolved.key, context.registry
        self.is_swept = False
        """Whether the results cover the whole project as it is now."""
        self._deleted: set[str] = set()
        self.uncovered: dict[str, str] = {}
        """The files that the server said it does not cover, each with the cause."""
        # A sweep finds most files as they were, so the last classification of each is kept.
        self._classified: dict[str, tuple[FileDiagnostics, FileDiagnostics]] = {}

    @property
    def generation(self) -> int:
        """Read this before asking the source, and pass it to `publish` with the answer."""
        return self._registry.generation(self._key)

    def fresh(self, path: str) -> FileDiagnostics | None:
        return self._registry.fresh(ResultKey(self._key, path))

    def publish(self, generation: int, path: str, report: FileDiagnostics) -> bool:
        """Returns False, and drops the result, if it was asked for before the last change."""
        if generation != self.generation:
            log().debug("diagnostics.dropped", server=self._key, path=path, reason="about earlier text")
            return False
        if self._scope.reports_on(path) or self._registry.latest(ResultKey(self._key, path)):
            self.uncovered.pop(path, None)
            if report.uncovered:
                self.uncovered[path] = report.uncovered
            report = self._classify_once(path, report)
            self._registry.publish_report(self._key, path, report)
            log().debug("diagnostics.published", server=self._key, path=path, count=len(report.diagnostics))
        return True

    def finish_sweep(self, answered: Collection[str], *, is_exact: bool) -> None:
        """A sweep of the current generation has ended. The files that it did not name are clean."""
        for path in self._registry.paths_of(self._key):
            if path not in answered and self.fresh(path) is None:
                self._registry.publish(self._key, path, ())
        self.is_swept = is_exact

    def expire(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._registry.expire(self._key, path)
            self.is_swept = False

    def expire_all(self) -> None:
        self._registry.expire(self._key)
        self.is_swept = False

    def withdraw(self, paths: Iterable[str]) -> None:
        """These files cannot be checked now. Their problems do not count as fixed."""
        for path in paths:
            self._registry.withdraw(self._key, path)
            self.uncovered.pop(path, None)

    def withdraw_out_of_scope(self) -> None:
        existing = filter(self._context.scanner.paths.__contains__, self._registry.paths_of(self._key))
        self.withdraw(path for path in existing if not self._scope.reports_on(path))

    def publish_deleted(self, paths: Iterable[str]) -> None:
        """A file that is gone has no problems, so no server need be asked."""
        for path in paths:
            self._registry.publish(self._key, path, ())
            self._deleted.add(path)

    def deleted_paths(self) -> list[str]:
        """The files that have a result, and are gone."""
        return [path for path in self._registry.paths_of(self._key) if path not in self._context.scanner.paths]

    def discard_later(self, paths: Iterable[str]) -> None:
        """These files may have been deleted, in which case `discard_deleted` drops their results."""
        self._deleted.update(paths)

    def discard_deleted(self) -> None:
        """Drop the results of deleted files, once every conversation has seen that their problems are gone."""
        if not self._deleted:
            return
        gone = {path for path in self._deleted if path not in self._context.scanner.paths}
        self._deleted = gone & self._context.followed_paths(self._key)
        for path in gone - self._deleted:
            self._registry.discard(self._key, path)
            self.uncovered.pop(path, None)
            self._classified.pop(path, None)

    def classify(self, report: FileDiagnostics) -> FileDiagnostics:
        """Apply the settings and the server table to a result, without publishing it."""
        return with_conflict_named(self._classifier().classify(report), report.text)

    def forget_classifications(self) -> None:
        """A finding's doubts depend on the project's modules and environment, so call this when those change."""
        self._classified.clear()

    def _classify_once(self, path: str, report: FileDiagnostics) -> FileDiagnostics:
        if not report.diagnostics:
            self._classified.pop(path, None)
            return report
        if path not in self._classified or self._classified[path][0] is not report:
            classifier = self._classifier()
            muted = ((d, why) for d in report.diagnostics if (why := classifier.why_muted(d)))
            self._context.journal.record_muted(self._key, muted)
            text = self._context.scanner.text(path) if report.text is None else report.text
            self._classified[path] = report, with_conflict_named(classifier.classify(report), text)
        return self._classified[path][1]

    def _classifier(self) -> DiagnosticClassifier:
        scope, context, version = self._scope, self._context, self._server_version()
        return DiagnosticClassifier(scope.resolved, context.settings, scope.review, context.router, version)
