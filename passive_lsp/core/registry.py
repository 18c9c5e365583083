"""The latest findings of every server, and whether they still describe the disk.

Invariant: reading takes nothing away, so any number of conversations can share one registry.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from attrs import define

from passive_lsp.core.diagnostic import Diagnostic, FileDiagnostics

_EXPIRED = -1


class ResultKey(NamedTuple):
    """Names one server's result for one file."""

    server: str
    path: str


@define
class _Result:
    """One stored result, with the generation in which it was published."""

    report: FileDiagnostics
    generation: int


class Registry:
    """Owns every server's results. `publish` fills it, and each `AttachmentBuilder` reads what is new to it."""

    def __init__(self) -> None:
        self._results: defaultdict[str, dict[str, _Result]] = defaultdict(dict)
        self._generations: Counter[str] = Counter()
        self._oldest_fresh: Counter[str] = Counter()
        self._changed_at: dict[ResultKey, int] = {}  # The keys are in the order of their last change.
        self.revision = 0
        """Counts the changes to any result's content, so that a reader can ask what it has missed."""

    def publish(self, server: str, path: str, diagnostics: Iterable[Diagnostic], text: str | None = None) -> None:
        """Replace what *server* said about *path*. Given the file's *text*, problems are followed through edits."""
        self.publish_report(server, path, FileDiagnostics(tuple(diagnostics), text))

    def publish_report(self, server: str, path: str, given: FileDiagnostics) -> None:
        previous, distinct = self._results[server].get(path), given.diagnostics
        if previous is None or previous.report.diagnostics != distinct:
            distinct = tuple(sorted(dict.fromkeys(distinct), key=lambda d: (d.text_line, d.column, d.finding)))
        report = FileDiagnostics(distinct, given.text if distinct else None, given.uncovered)
        self._results[server][path] = _Result(report, self._generations[server])
        if previous is None or previous.report.diagnostics != distinct:
            self._count_change(ResultKey(server, path))

    def expire(self, server: str, path: str | None = None) -> None:
        """Withhold the server's result for *path*, or each of its results, until it is published again."""
        self._generations[server] += 1
        if path is None:
            self._oldest_fresh[server] = self._generations[server]
        elif result := self._results[server].get(path):
            result.generation = _EXPIRED

    def generation(self, server: str) -> int:
        """Goes up with every expiry. An answer is current only if this is the same as when it was asked for."""
        return self._generations[server]

    def withdraw(self, server: str, path: str) -> None:
        """The server no longer checks this file, which does not mean that its problems are fixed."""
        if self._results[server].pop(path, None):
            self._count_change(ResultKey(server, path))

    def discard(self, server: str, path: str) -> None:
        """Drop all trace of a file in which no reader follows a problem."""
        self._results[server].pop(path, None)
        self._changed_at.pop(ResultKey(server, path), None)

    def latest(self, key: ResultKey) -> FileDiagnostics | None:
        result = self._results[key.server].get(key.path)
        return result.report if result else None

    def fresh(self, key: ResultKey) -> FileDiagnostics | None:
        """The latest result, unless it has expired."""
        result = self._results[key.server].get(key.path)
        return result.report if result and result.generation >= self._oldest_fresh[key.server] else None

    def paths_of(self, server: str) -> list[str]:
        return list(self._results[server])

    def keys_of(self, path: str) -> list[ResultKey]:
        return [ResultKey(server, path) for server, results in self._results.items() if path in results]

    def changed_since(self, revision: int) -> Iterator[ResultKey]:
        return takewhile(lambda key: self._changed_at[key] > revision, reversed(self._changed_at))

    def _count_change(self, key: ResultKey) -> None:
        self.revision += 1
        self._changed_at.pop(key, None)
        self._changed_at[key] = self.revision
