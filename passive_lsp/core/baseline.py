"""What was wrong before the conversation began.

Invariant: it never shrinks as problems come and go, because a passing syntax error hides them for a while.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Literal

from attrs import define, evolve, field, frozen

from passive_lsp.core.changed_symbols import WORD, mentions
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, FileDiagnostics, Severity
from passive_lsp.core.edits import Edits
from passive_lsp.core.matching import gist, pair
from passive_lsp.core.registry import Registry, ResultKey


@frozen
class RewindSupport:
    """What one server can find out about the past. The fields are those of the server table."""

    rewind: Literal["project", "file", "none"]
    open_only: Severity | None = None
    errors_hide_others: bool = False

    def is_open_only(self, diagnostic: Diagnostic) -> bool:
        """Whether the server reports such a finding only while the file is open, and so not in a sweep."""
        return self.open_only is not None and self.open_only.at_least(diagnostic.severity)


@define
class Baseline:
    """Owns one conversation's old problems, and the record of how completely each server has given them."""

    edits: Edits = field(factory=Edits)
    servers: Mapping[str, RewindSupport] = field(factory=dict)
    """The servers that can be asked for more. This is a read-only view of the engine's list."""
    reports: dict[ResultKey, FileDiagnostics] = field(factory=dict)
    """A problem marked `maybe_old` in here may or may not have been there."""
    swept: set[str] = field(factory=set)
    """These servers checked the whole project, so a file with no report was clean."""
    unseen: set[ResultKey] = field(factory=set)
    """These files had been edited before the sweep, so it says nothing about their past."""
    asked: set[ResultKey] = field(factory=set)
    """These files were checked one by one, which finds more than a sweep does."""
    masked: set[str] = field(factory=set)
    """The baseline was taken after the agent added these names. An old error about one may be missing from it."""
    renewals: int = 0
    """Counts the calls of `renew`. An answer that was asked for before the last one is about another past."""

    def copy_for(self, edits: Edits) -> "Baseline":
        sets = self.swept.copy(), self.unseen.copy(), self.asked.copy(), self.masked.copy()
        return Baseline(edits, self.servers, self.reports.copy(), *sets)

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

    def note_asked(self, key: ResultKey) -> None:
        self.asked.add(key)

    def note_swept(self, server: str, *, unseen: Iterable[str] = ()) -> None:
        self.swept.add(server)
        self.unseen.update(ResultKey(server, path) for path in unseen)

    def note_masked(self, names: Iterable[str]) -> None:
        self.masked.update(names)

    def forget_file(self, path: str) -> None:
        """For a file that the conversation created and has deleted again."""
        for key in (ResultKey(server, path) for server in self.servers):
            self.reports.pop(key, None)
            self.asked.discard(key)
            self.unseen.discard(key)

    def renew(self, servers: Collection[str], keep: Collection[str]) -> None:
        """After a change that was not the conversation's own, forget all but the files in *keep*, to learn anew."""
        self.renewals += 1
        wanted = [ResultKey(server, path) for server in servers for path in keep]
        kept = {key: report for key in wanted if (report := self.of(key)) is not None}
        self.reports = {key: report for key, report in self.reports.items() if key.server not in servers} | kept
        self.asked = {key for key in self.asked if key.server not in servers} | kept.keys()
        self.unseen = {key for key in self.unseen if key.server not in servers}
        self.swept.difference_update(servers)

    def lacking(self, key: ResultKey, report: FileDiagnostics) -> set[str]:
        """The files that the server must be asked about, as they were, before *report* can be judged."""
        support = self.servers.get(key.server)
        if support is None or not report.diagnostics:
            return set()
        if self.of(key) is None and not self._is_unknowable(key.path):
            # Without a rewind the past is costly to learn, and errors in lines that were just written need none.
            is_plainly_new = support.rewind == "none" and all(map(self._is_error_in_new_line, report.diagnostics))
            return set() if is_plainly_new else {key.path}
        unexplained = self.unexplained(key, report)
        donors = self._donors(key, {gist(report.line_of(d)) for d in unexplained})
        if not self._is_unknowable(key.path) and (unknown := {one.path for one in donors if self.of(one) is None}):
            return unknown
        may_ask_again = support.rewind != "none" and key not in self.asked
        return {key.path} if may_ask_again and any(self._sweep_may_miss(d, support) for d in unexplained) else set()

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
            evolve(d, maybe_old=True) if d in origins or self._may_have_been_hidden(key, d, report) else d
            for d in report.diagnostics
            if d not in origins or origins[d].maybe_old
        ]

    def _sweep_may_miss(self, diagnostic: Diagnostic, support: RewindSupport) -> bool:
        """Sweeps pass over some files and some kinds of finding, which show once the file is open."""
        change = self.edits.get(diagnostic.path)
        if change and not change.before:
            return False
        if support.is_open_only(diagnostic):
            return True
        # After a partial rewind, an error that another file's edit caused here would be taken for old.
        return support.rewind == "project" and change is not None and diagnostic.line in change.kept_lines

    def _is_error_in_new_line(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.severity is Severity.ERROR and self.edits.wrote(diagnostic.path, diagnostic.line)

    def _may_have_been_hidden(self, key: ResultKey, diagnostic: Diagnostic, report: FileDiagnostics) -> bool:
        """A build that had errors at the start may have stopped before its lints, so their findings are unknown."""
        support = self.servers.get(key.server)
        is_lint = diagnostic.severity is not Severity.ERROR and not self.edits.wrote(diagnostic.path, diagnostic.line)
        if is_lint and support and support.errors_hide_others:
            own = (old for other, old in self.reports.items() if other.server == key.server)
            if any(d.severity is Severity.ERROR for old in own for d in old.diagnostics):
                return True
        return self._may_have_been_masked(diagnostic, report)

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
