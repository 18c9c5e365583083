"""What was wrong before the conversation began.

Invariant: it never shrinks as problems come and go, because a passing syntax error hides them for a while.
"""

from collections.abc import Collection, Iterator
from itertools import takewhile

from attrs import define, evolve, field

from passive_lsp.core.changed_symbols import WORD, mentions
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, FileDiagnostics
from passive_lsp.core.edits import Edits
from passive_lsp.core.matching import gist, pair
from passive_lsp.core.registry import Registry, ResultKey


@define
class Baseline:
    edits: Edits = field(factory=Edits)
    reports: dict[ResultKey, FileDiagnostics] = field(factory=dict)
    """A problem marked `maybe_old` in here may or may not have been there."""
    swept: set[str] = field(factory=set)
    """Servers that saw the whole project: a file with no report was clean."""
    unseen: set[ResultKey] = field(factory=set)
    """The exceptions: files that had been edited by then."""
    asked: set[ResultKey] = field(factory=set)
    """Files that a server was asked about by name, which tells more than a sweep."""
    masked: set[str] = field(factory=set)
    """Names that edits had defined, and no rewind could undo, when old problems were learnt.

    An old use of one looked sound then, though it may have been broken from the start.
    """

    def of(self, key: ResultKey) -> FileDiagnostics | None:
        """The old problems of a file, or None while they are not known."""
        if key in self.reports:
            return self.reports[key]
        if (change := self.edits.get(key.path)) and change.before is None:
            return CLEAN
        return CLEAN if key.server in self.swept and key not in self.unseen else None

    def learn(self, key: ResultKey, report: FileDiagnostics) -> None:
        if known := self.reports.get(key):
            if not report.diagnostics or known.text not in (None, report.text):
                return
            paired = pair(known, report)
            more = tuple(d for d in report.diagnostics if d not in paired)
            report = FileDiagnostics(known.diagnostics + more, report.text)
        self.reports[key] = report

    def renew(self, servers: Collection[str], keep: Collection[str]) -> None:
        """Something beneath the conversation moved. Forget all but the files in *keep*, to learn it again."""
        wanted = [ResultKey(server, path) for server in servers for path in keep]
        kept = {key: report for key in wanted if (report := self.of(key)) is not None}
        self.reports = {key: report for key, report in self.reports.items() if key.server not in servers} | kept
        self.asked = {key for key in self.asked if key.server not in servers} | kept.keys()
        self.unseen = {key for key in self.unseen if key.server not in servers}
        self.swept.difference_update(servers)

    def lacking(self, key: ResultKey, report: FileDiagnostics) -> set[str]:
        """The files whose old problems must be learnt before *report* can be judged."""
        if not report.diagnostics or self._is_unknowable(key.path):
            return set()
        if self.of(key) is None:
            return {key.path}
        lines = {gist(report.line_of(d)) for d in self.unexplained(key, report)}
        return {donor.path for donor in self._donors(key, lines) if self.of(donor) is None}

    def unexplained(self, key: ResultKey, report: FileDiagnostics) -> list[Diagnostic]:
        paired = pair(self.of(key) or CLEAN, report)
        return [d for d in report.diagnostics if d not in paired]

    def new_problems(self, key: ResultKey, report: FileDiagnostics, registry: Registry) -> list[Diagnostic]:
        """The problems in *report* that are not known to be old."""
        if self._is_unknowable(key.path):
            return [evolve(d, maybe_old=True) for d in report.diagnostics]
        former = self.edits.renamed_from(key.path) if report.diagnostics else None
        origins = pair(self.of(ResultKey(key.server, former) if former else key) or CLEAN, report)
        origins |= self._moved_here(key, report, [d for d in report.diagnostics if d not in origins], registry)
        return [
            evolve(d, maybe_old=True) if d in origins or self._may_have_been_masked(d, report) else d
            for d in report.diagnostics
            if d not in origins or origins[d].maybe_old
        ]

    def _may_have_been_masked(self, diagnostic: Diagnostic, report: FileDiagnostics) -> bool:
        if not self.masked or self.edits.wrote(diagnostic.path, diagnostic.line):
            return False
        return mentions(report.line_of(diagnostic), self.masked.intersection(WORD.findall(diagnostic.message)))

    def _is_unknowable(self, path: str) -> bool:
        return (change := self.edits.get(path)) is not None and not change.known

    def _donors(self, key: ResultKey, lines: set[str]) -> Iterator[ResultKey]:
        """The other files that lost one of these lines, which may have been moved or renamed away."""
        if lines and key.path in self.edits:
            former = self.edits.renamed_from(key.path)
            for path in dict.fromkeys([*self.edits.that_lost(lines), former]):
                if path and path != key.path:
                    yield ResultKey(key.server, path)

    def _moved_here(
        self, key: ResultKey, report: FileDiagnostics, unpaired: list[Diagnostic], registry: Registry
    ) -> dict[Diagnostic, Diagnostic]:
        spare: dict[tuple[object, str], list[Diagnostic]] = {}
        for donor in self._donors(key, {gist(report.line_of(d)) for d in unpaired}):
            old = self.of(donor) or CLEAN
            is_this_file = donor.path == self.edits.renamed_from(key.path)
            stayed = set(pair(old, report if is_this_file else registry.fresh(donor) or CLEAN).values())
            for diagnostic in old.diagnostics:
                line = gist(old.line_of(diagnostic))
                if diagnostic not in stayed and line in self.edits.changes[donor.path].removed_code:
                    spare.setdefault((diagnostic.finding, line), []).append(diagnostic)

        def claim(diagnostics: list[Diagnostic], of: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
            return {d: alike.pop() for d in diagnostics if (alike := spare.get((d.finding, gist(of.line_of(d)))))}

        # Code that went to several files is old in the first of them, and a copy in the rest.
        for path in takewhile(key.path.__ne__, self.edits.changes if spare else ()):
            earlier = registry.latest(ResultKey(key.server, path)) or CLEAN
            if any((d.finding, gist(earlier.line_of(d))) in spare for d in earlier.diagnostics):
                claim(self.unexplained(ResultKey(key.server, path), earlier), earlier)
        return claim(unpaired, report)
