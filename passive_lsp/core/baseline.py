"""What was wrong before the conversation began.

Invariant: it never shrinks as problems come and go, because a passing syntax error hides them for a while.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from functools import cache
from typing import Literal

from attrs import Factory, define, evolve, field, frozen

from passive_lsp.core.changed_symbols import WORD, mentions
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, DiagnosticKind, FileDiagnostics, Severity
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.matching import pair, pair_by_rule_and_line, pair_on_same_code
from passive_lsp.core.moved_code import MovedCode
from passive_lsp.core.registry import Registry, ResultKey


@frozen
class RewindSupport:
    """What one server can find out about the past. The fields are those of the server table."""

    rewind: Literal["project", "file", "none"]
    open_only: Severity | None = None
    errors_hide_others: bool = False
    has_quick_copy: bool = False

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
    _moved: MovedCode = field(
        default=Factory(lambda self: MovedCode(self.edits), takes_self=True), init=False, eq=False, repr=False
    )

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

    def is_exact(self, server: str) -> bool:
        """Whether the server can check the whole project as it would be without the conversation."""
        return server in self.servers and self.servers[server].rewind == "project"

    def learn(self, key: ResultKey, report: FileDiagnostics) -> None:
        if known := self.reports.get(key):
            if not report.diagnostics or known.text not in (None, report.text):
                return
            paired = pair(known, report)
            more = tuple(d for d in report.diagnostics if d not in paired)
            report = FileDiagnostics(known.diagnostics + more, report.text)
        self.reports[key] = report

    def learn_anew(self, key: ResultKey, report: FileDiagnostics) -> None:
        """Like `learn`, for a file that somebody else may have changed since."""
        if report.diagnostics and key in self.reports and self.reports[key].text != report.text:
            del self.reports[key]
        self.learn(key, report)

    def note_asked(self, key: ResultKey) -> None:
        self.asked.add(key)

    def note_swept(self, server: str, *, unseen: Iterable[str] = ()) -> None:
        self.swept.add(server)
        self.unseen.update(ResultKey(server, path) for path in unseen)

    def note_step(self, step: Change) -> None:
        """Call this before a change is recorded in `edits`."""
        self._moved.note_step(step)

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
        if support is None or not (report := report.without_overruled()).diagnostics:
            return set()
        if self.of(key) is None and not self._is_unknowable(key.path):
            # Without a rewind the past is costly to learn, and errors in lines that were just written need none.
            is_costly = support.rewind == "none" and not support.has_quick_copy
            return set() if is_costly and all(map(self._is_error_in_new_line, report.diagnostics)) else {key.path}
        unexplained = self.unexplained(key, report)
        donors = (ResultKey(key.server, path) for path in self._donors(key, report))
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
        origins = self._origins(key, report, registry) if report.diagnostics else {}
        may_have_been_hidden = self._hiding_test(key, report)
        return [
            evolve(d, maybe_old=True) if d in origins or may_have_been_hidden(d) else d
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
        return support.rewind == "project" and change is not None and diagnostic.text_line in change.kept_lines

    def _is_error_in_new_line(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.severity is Severity.ERROR and self.edits.wrote(diagnostic.path, diagnostic.text_line)

    def _hiding_test(self, key: ResultKey, report: FileDiagnostics) -> Callable[[Diagnostic], bool]:
        """A build that had errors at the start may have stopped before its lints, or at a file's syntax."""
        support = self.servers.get(key.server)

        @cache
        def was_stopped(*, is_error: bool) -> bool:
            if any(d.kind is DiagnosticKind.SYNTAX for d in (self.of(key) or CLEAN).diagnostics):
                return True
            own = (d for other, old in self.reports.items() if other.server == key.server for d in old.diagnostics)
            return not is_error and any(d.severity is Severity.ERROR for d in own)

        def may_have_been_hidden(d: Diagnostic) -> bool:
            is_exposed = support and support.errors_hide_others and not self.edits.wrote(d.path, d.text_line)
            if is_exposed and was_stopped(is_error=d.severity is Severity.ERROR):
                return True
            return self._may_have_been_masked(d, report)

        return may_have_been_hidden

    def _may_have_been_masked(self, diagnostic: Diagnostic, report: FileDiagnostics) -> bool:
        if not self.masked or self.edits.wrote(diagnostic.path, diagnostic.text_line):
            return False
        return mentions(report.code_near(diagnostic), self.masked.intersection(WORD.findall(diagnostic.message)))

    def _is_unknowable(self, path: str) -> bool:
        return (change := self.edits.get(path)) is not None and not change.known

    def _donors(self, key: ResultKey, report: FileDiagnostics) -> set[str]:
        """The files in which the problems of *report* may have been, before code was moved or renamed."""
        if key.path not in self.edits:
            return set()
        lines = set(self._moved.outlines(report, self._off_old_code(key, report)).values())
        return {self._former(key).path, *(path for line in lines for path in self._moved.that_lost(line))}

    def _former(self, key: ResultKey) -> ResultKey:
        return ResultKey(key.server, self.edits.renamed_from(key.path) or key.path)

    def _off_old_code(self, key: ResultKey, report: FileDiagnostics) -> list[Diagnostic]:
        paired = pair_on_same_code(self.of(self._former(key)) or CLEAN, report)
        return [d for d in report.diagnostics if d not in paired]

    def _origins(self, key: ResultKey, report: FileDiagnostics, registry: Registry) -> dict[Diagnostic, Diagnostic]:
        """Map problems to their old selves: first on the same line, then on a moved one, then by wording alone."""
        old = self.of(self._former(key)) or CLEAN
        origins = pair_on_same_code(old, report)
        if len(origins) == len(report.diagnostics):
            return origins
        taken = set(origins.values())
        if key.path in self.edits:
            lines = {
                *self._moved.outlines(report, (d for d in report.diagnostics if d not in origins)).values(),
                *self._moved.outlines(old, (d for d in old.diagnostics if d not in taken)).values(),
            }
            for now, then, is_sure in self._moves(key, report, lines, registry):
                taken.add(then)
                if now.path == key.path:
                    origins[now] = then if is_sure else evolve(then, maybe_old=True)
        for now, then in pair_by_rule_and_line(_without(old, taken), _without(report, origins)).items():
            origins[now] = evolve(then, maybe_old=True)
            taken.add(then)
        return origins | pair(_without(old, taken), _without(report, origins))

    def _moves(
        self, key: ResultKey, report: FileDiagnostics, lines: set[str], registry: Registry
    ) -> Iterator[tuple[Diagnostic, Diagnostic, bool]]:
        """Pair the problems on these moved lines in every file, so that an old one explains only one of its copies.

        Yields each problem, its old self, and whether the two also read alike.
        """
        moved = self._moved
        lines = set(filter(moved.that_lost, lines))
        donors = {path for line in lines for path in moved.that_lost(line)}
        stayed: set[Diagnostic] = set()
        arrived: dict[Diagnostic, str] = {}
        for path in sorted(donors.union(*map(moved.that_gained, lines)), key=self._moved.rank):
            other = ResultKey(key.server, path)
            now = report if other == key else registry.latest(other) or CLEAN
            if self.edits.changes[path].after is not None:
                paired = pair_on_same_code(self.of(self._former(other)) or CLEAN, now)
                stayed.update(paired.values())
                written = (d for d in now.diagnostics if d not in paired and self.edits.wrote(path, d.text_line))
                arrived |= moved.outlines(now, written)
        spare: dict[Diagnostic, str] = {}
        for path in sorted(donors):
            old, kept = self.of(ResultKey(key.server, path)) or CLEAN, self.edits.changes[path].lines_still_there
            left = (d for d in old.diagnostics if d not in stayed and d.text_line not in kept)
            spare |= {d: line for d, line in moved.outlines(old, left).items() if line in lines}
        homes = {path: self._former(ResultKey(key.server, path)).path for path in {d.path for d in arrived}}
        return moved.pair(spare, arrived, homes)


def _without(report: FileDiagnostics, left_out: Container[Diagnostic]) -> FileDiagnostics:
    return FileDiagnostics(tuple(d for d in report.diagnostics if d not in left_out), report.text)
