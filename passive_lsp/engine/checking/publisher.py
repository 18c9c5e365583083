"""One server's share of the registry.

Invariant: a result enters it only if no change has come since its question was asked.
"""

from collections.abc import Callable, Collection, Iterable

from passive_lsp.catalog.classify import DiagnosticClassifier
from passive_lsp.core.diagnostic import FileDiagnostics
from passive_lsp.core.registry import ResultKey
from passive_lsp.engine.checking.scope import ServerScope
from passive_lsp.engine.context import EngineContext
from passive_lsp.log import log


class ResultPublisher:
    def __init__(self, key: str, site: EngineContext, territory: Callable[[], ServerScope]) -> None:
        self._key, self._site, self._territory = key, site, territory
        self.generation = 0
        """Counts the changes. A question carries the count at which it was asked."""
        self.is_swept = False
        """Whether they speak for the whole project as it is now."""
        self.sweep_seconds = 0.0
        self._last_read: dict[
            str, tuple[FileDiagnostics, FileDiagnostics]
        ] = {}  # a sweep finds most files as they were

    @property
    def lacks_sweep(self) -> bool:
        return self._territory().server.sweep != "none" and not self.is_swept

    def is_fresh(self, path: str) -> bool:
        return self._site.registry.fresh(ResultKey(self._key, path)) is not None

    def followed(self) -> set[str]:
        """The files with problems that are new to some conversation."""
        return {path for memory in self._site.memories for path in memory.tracker.followed(self._key)}

    def expire(self, paths: Iterable[str] | None) -> None:
        """Withhold the results for these files, or for all."""
        self.generation += 1
        self.is_swept = False
        for path in [None] if paths is None else paths:
            self._site.registry.expire(self._key, path)

    def take(self, generation: int, path: str, report: FileDiagnostics) -> bool:
        """False if it is about earlier text."""
        registry = self._site.registry
        if generation != self.generation:
            log().debug("diagnostics.dropped", server=self._key, path=path, reason="about earlier text")
            return False
        if self._territory().reports_on(path) or registry.latest(ResultKey(self._key, path)):
            report = self._read_once(path, report)
            registry.publish(self._key, path, report.diagnostics, report.text)
            log().debug("diagnostics.published", server=self._key, path=path, count=len(report.diagnostics))
        return True

    def finish_sweep(self, answered: Collection[str]) -> None:
        """A file that a sweep does not name is clean."""
        for path in self._site.registry.paths_of(self._key):
            if path not in answered and not self.is_fresh(path):
                self._site.registry.publish(self._key, path, ())
        self.is_swept = True

    def read(self, report: FileDiagnostics) -> FileDiagnostics:
        """Apply the settings and the table."""
        return self._reading().of(report)

    def read_anew(self) -> None:
        """A finding's kind depends on the project's modules and environment."""
        self._last_read.clear()

    def _read_once(self, path: str, report: FileDiagnostics) -> FileDiagnostics:
        if not report.diagnostics:
            self._last_read.pop(path, None)
            return report
        if path not in self._last_read or self._last_read[path][0] is not report:
            reading = self._reading()
            muted = ((d, why) for d in report.diagnostics if (why := reading.why_muted(d)))
            self._site.journal.note_muted(self._key, muted)
            self._last_read[path] = report, reading.of(report)
        return self._last_read[path][1]

    def _reading(self) -> DiagnosticClassifier:
        territory = self._territory()
        return DiagnosticClassifier(territory.resolved, self._site.settings, territory.is_own_module)
