"""What was wrong before the conversation began.

The past of a file is exact or unknown. Where it is unknown, a problem on a line that the conversation wrote is new,
and any other is possibly old. An old problem stops explaining others only once it has been seen fixed, because a
passing error can hide it for a while.
"""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from functools import cache
from typing import Literal

from attrs import Factory, define, evolve, field, frozen

from passive_lsp.core.diagnostic import CLEAN, Diagnostic, DiagnosticKind, FileDiagnostics, Severity, split_lines
from passive_lsp.core.diff import hunks
from passive_lsp.core.edits import Change, Edits
from passive_lsp.core.matching import gist, pair, pair_by_rule_and_line, pair_on_same_code
from passive_lsp.core.moved_code import MovedCode
from passive_lsp.core.registry import Registry, ResultKey


@frozen
class RewindSupport:
    """What one server can find out about the past. The fields are those of the server table."""

    rewind: Literal["project", "file", "none"]
    open_only: Severity | None = None
    errors_hide_others: bool = False
    has_quick_copy: bool = False
    errors_hide_errors: bool = False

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
    """A problem that is marked `maybe_old` in here may have gone with somebody else's change."""
    swept: set[str] = field(factory=set)
    """These servers checked the whole project, so a file with no report was clean."""
    unseen: set[ResultKey] = field(factory=set)
    """These files had been edited before the sweep, so it says nothing about their past."""
    asked: set[ResultKey] = field(factory=set)
    """These files were checked one by one, which finds more than a sweep does."""
    unknown: set[ResultKey] = field(factory=set)
    """No exact answer could be had about the past of these files."""
    assumed: set[str] = field(factory=set)
    """These servers found files clean only after the first edit, and nothing could show what those were before."""
    fixed: dict[ResultKey, frozenset[Diagnostic]] = field(factory=dict)
    """The old problems that the conversation has fixed. One that is made again is new."""
    removed: dict[ResultKey, frozenset[Diagnostic]] = field(factory=dict)
    """The old problems whose lines it has taken out. They stay old if those lines are put back before it stops."""
    renewals: int = 0
    """Counts the calls of `renew`. An answer that was asked for before the last one is about another past."""
    revision: int = field(default=0, init=False, eq=False)
    """Grows whenever `lacking` may give another answer."""
    _outdated: set[ResultKey] = field(factory=set, init=False, eq=False)
    """These reports were kept through somebody else's change, which may have fixed some of their problems."""
    _other_sides: dict[ResultKey, FileDiagnostics] = field(factory=dict, init=False, eq=False)
    """The old problems of the texts in `Edits.other_sides`, where they were known at the time of the conflict."""
    _moved: MovedCode = field(
        default=Factory(lambda self: MovedCode(self.edits), takes_self=True), init=False, eq=False, repr=False
    )

    def copy_for(self, edits: Edits) -> "Baseline":
        known = self.reports.copy(), self.swept.copy(), self.unseen.copy(), self.asked.copy(), self.unknown.copy()
        return Baseline(edits, self.servers, *known, self.assumed.copy(), self.fixed.copy(), self.removed.copy())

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
        self.revision += 1
        if key in self._outdated:
            self._outdated.remove(key)
            still_there = set(pair(self.reports[key], report).values())
            old = (evolve(d, maybe_old=d not in still_there) for d in self.reports[key].diagnostics)
            report = FileDiagnostics(tuple(old), self.reports[key].text)
        elif known := self.reports.get(key):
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

    def mark_asked(self, key: ResultKey) -> None:
        self.revision += 1
        self.asked.add(key)

    def assume_clean(self, server: str, paths: Iterable[str]) -> None:
        """Take these files, which are clean now, to have been clean at the start."""
        self.assumed.add(server)
        for path in paths:
            self.learn(ResultKey(server, path), CLEAN)

    def give_up_on(self, key: ResultKey) -> None:
        self.revision += 1
        self.unknown.add(key)
        self._outdated.discard(key)

    def mark_swept(self, server: str, *, unseen: Iterable[str] = ()) -> None:
        self.revision += 1
        self.swept.add(server)
        self.unseen.update(ResultKey(server, path) for path in unseen)

    def follow_step(self, step: Change) -> None:
        """Call this before a change is recorded in `edits`."""
        self._moved.follow_step(step)

    def follow_edits(self, has_time: Callable[[], bool]) -> bool:
        """Index the edits, as far as there is time. Returns whether results can now be judged without a long delay."""
        return self._moved.follow_edits(has_time)

    def may_have_lost_problems(self, key: ResultKey, still_there: int) -> bool:
        """Whether `find_fixes` has anything to do for a result that holds this many of the file's old problems."""
        former = self._former(key)
        has_fewer = former in self.reports and still_there < len(self._unfixed(former).diagnostics)
        return has_fewer or former in self.removed

    def find_fixes(self, key: ResultKey, report: FileDiagnostics) -> None:
        """Record which old problems *report* lacks. Call this only while nothing could be hiding them."""
        former, change = self._former(key), self.edits.get(key.path)
        if change and self._moved.is_only_laid_out(key.path):  # Its lines may only have been commented out.
            return
        if change and change.after is None and any(self.edits.renamed_from(c.path) == key.path for c in self.edits):
            return
        old, support = self._unfixed(former), self.servers[key.server]
        paired = set(pair(old, report).values())
        gone = (d for d in old.diagnostics if d not in paired and (change or not support.is_open_only(d)))
        absent = {d for d, line in self._moved.outlines(old, gone).items() if not self._moved.that_gained(line)}
        taken_out = _lines_taken_out(self.edits.changes[former.path].before, change.after) if change else ()
        removed = frozenset(d for d in absent if d.text_line in taken_out)
        self.removed.pop(former, None)
        if removed:
            self.removed[former] = removed
        if absent - removed:
            self.fixed[former] = self.fixed.get(former, frozenset()).union(absent - removed)

    def count_removed_as_fixed(self) -> None:
        """The agent has stopped, so the lines that it took out were not on their way to another place."""
        for key, removed in self.removed.items():
            if change := self.edits.get(key.path):
                still_out = (d for d in removed if d.text_line not in change.lines_still_there)
                lines = self._moved.outlines(self.reports.get(key, CLEAN), still_out)
                gone = (d for d, line in lines.items() if not self._moved.that_gained(line))
                self.fixed[key] = self.fixed.get(key, frozenset()).union(gone)
        self.removed = {}

    def forget_file(self, path: str) -> None:
        """For a file that the conversation created and has deleted again."""
        for key in (ResultKey(server, path) for server in self.servers):
            self.reports.pop(key, None)
            self.asked.discard(key)
            self.unseen.discard(key)
            self.unknown.discard(key)
            self._outdated.discard(key)

    def renew(self, servers: Collection[str], keep: Collection[str]) -> None:
        """After a change that was not the conversation's own, forget all but the files in *keep*, to learn anew."""
        self.renewals += 1
        self.revision += 1
        for key in (ResultKey(server, path) for server in servers for path in self.edits.other_sides):
            if (report := self.of(key)) is not None and report.text in (None, self.edits.other_sides[key.path]):
                self._other_sides.setdefault(key, report)
        wanted = [ResultKey(server, path) for server in servers for path in keep]
        kept = {key: report for key in wanted if (report := self.of(key)) is not None}
        self.reports = {key: report for key, report in self.reports.items() if key.server not in servers} | kept
        self.asked = {key for key in self.asked if key.server not in servers} | kept.keys()
        self._outdated = {key for key in self._outdated if key.server not in servers}
        self._outdated.update(key for key, report in kept.items() if report.diagnostics)
        self.unseen = {key for key in self.unseen if key.server not in servers}
        self.unknown = {key for key in self.unknown if key.server not in servers}
        self.fixed = {key: fixed for key, fixed in self.fixed.items() if key in self.reports}
        self.removed = {key: removed for key, removed in self.removed.items() if key in self.reports}
        self.swept.difference_update(servers)
        self.assumed.difference_update(servers)

    def lacking(self, key: ResultKey, report: FileDiagnostics) -> set[str]:
        """The files that the server must be asked about, as they were, before *report* can be judged."""
        support = self.servers.get(key.server)
        if support is None or not (report := report.without_dropped()).diagnostics:
            return set()
        if self._is_unknowable(key.path):
            return set()
        layout, others = _layout_and_others(report)
        if layout and not others.diagnostics:
            is_plain = any(self._is_written(d, report) for d in layout)
            return set() if is_plain or not self._is_open_question(self._former(key)) else {self._former(key).path}
        if self._is_open_question(key):
            # Without a rewind the past is costly to learn, and errors in lines that were just written need none.
            is_costly = support.rewind == "none" and not support.has_quick_copy
            are_new = (d.severity is Severity.ERROR and self._is_written(d, report) for d in report.diagnostics)
            return set() if is_costly and all(are_new) else {key.path}
        if key in self._outdated and support.rewind == "project":
            return {key.path}
        if donors := set(filter(self._is_open_question, self._donors(key, report))):
            return {donor.path for donor in donors}
        if support.rewind == "none" or key in self.asked or key in self.unknown:
            return set()
        doubtful = [d for d in report.diagnostics if self._sweep_may_miss(key, d)]
        return {key.path} if doubtful and set(doubtful) - pair(self.of(key) or CLEAN, report).keys() else set()

    def new_problems(self, key: ResultKey, report: FileDiagnostics, registry: Registry) -> list[Diagnostic]:
        """The problems in *report* that are not known to be old."""
        if self._is_unknowable(key.path):
            return [evolve(d, maybe_old=True) for d in report.diagnostics]
        layout, others = _layout_and_others(report)
        if layout:
            return [*self._new_layout(key, layout, report), *self.new_problems(key, others, registry)]
        if not report.diagnostics or self._is_laid_out_with_old_findings(key, report):
            return []
        origins = self._origins(key, report, registry)
        if len(origins) < len(report.diagnostics):
            origins |= self._on_other_side(key, _without(report, origins))
            origins |= self._reverted(key, _without(report, origins))
        is_in_doubt = self._doubt_test(key, report, registry)
        return [
            evolve(d, maybe_old=True) if d in origins or is_in_doubt(d) else d
            for d in report.diagnostics
            if d not in origins or origins[d].maybe_old
        ]

    def _new_layout(self, key: ResultKey, found: list[Diagnostic], report: FileDiagnostics) -> list[Diagnostic]:
        """One finding stands for its file. If that was not formatted before, only the conversation's lines count."""
        past = self.of(self._former(key))
        was_formatted = past is not None and not _layout_and_others(past)[0]
        return [d for d in found if self._is_written(d, report)][:1] or found[:1] * was_formatted

    def _unfixed(self, key: ResultKey) -> FileDiagnostics:
        old = self.of(key) or CLEAN
        return _without(old, self.fixed[key]) if key in self.fixed else old

    def _is_laid_out_with_old_findings(self, key: ResultKey, report: FileDiagnostics) -> bool:
        """After a formatter, this spares the comparison of the two texts. Matching would give the same answer."""
        if key.path not in self.edits or key in self.removed or not self._moved.is_only_laid_out(key.path):
            return False
        old = Counter(d.finding for d in self._unfixed(key).diagnostics if not d.maybe_old)
        return Counter(d.finding for d in report.diagnostics) <= old

    def _is_open_question(self, key: ResultKey) -> bool:
        return self.of(key) is None and key not in self.unknown and not self._is_unknowable(key.path)

    def _sweep_may_miss(self, key: ResultKey, diagnostic: Diagnostic) -> bool:
        """Sweeps pass over some files and some kinds of finding, which show once the file is open."""
        change, support = self.edits.get(key.path), self.servers[key.server]
        if change and not change.before:
            return False
        if support.is_open_only(diagnostic):
            return True
        was_covered = key in self.reports and bool(self.reports[key].diagnostics)
        is_on_old_line = not was_covered and change is not None and diagnostic.text_line in change.kept_lines
        return support.rewind == "project" and is_on_old_line

    def _is_written(self, diagnostic: Diagnostic, report: FileDiagnostics) -> bool:
        """Whether the conversation wrote the problem's line, and did not just move it, rename in it or lay it out."""
        if not self.edits.wrote(diagnostic.path, diagnostic.text_line):
            return False
        if diagnostic.kind is DiagnosticKind.SYNTAX:
            return True
        return not (self._moved.is_only_laid_out(diagnostic.path) or self._came_from(diagnostic, report))

    def _came_from(self, diagnostic: Diagnostic, report: FileDiagnostics) -> list[str]:
        return self._moved.that_lost(self._moved.outline(report.line_of(diagnostic)))

    def _doubt_test(self, key: ResultKey, report: FileDiagnostics, registry: Registry) -> Callable[[Diagnostic], bool]:
        """Make the test of whether a problem that no old one explains may have been there all the same."""
        support = self.servers.get(key.server)
        if support is None:
            return lambda _: False

        @cache
        def was_stopped(*, is_error: bool) -> bool:
            """A build that had errors at the start may have stopped before its lints, or at a file's syntax."""
            if any(d.kind is DiagnosticKind.SYNTAX for d in (self.of(key) or CLEAN).diagnostics):
                return True
            own = ((other, _errors(old)) for other, old in self.reports.items() if other.server == key.server)
            if is_error and support.errors_hide_errors:
                # Nothing tells which pass an error is from, so any old error that is gone may have hidden some.
                return any(errors - _errors(registry.fresh(other) or CLEAN) for other, errors in own if errors)
            return not is_error and any(errors for _, errors in own)

        def is_in_doubt(d: Diagnostic) -> bool:
            if self.of(key) is None:
                return not self._is_written(d, report)
            if self.edits.wrote(d.path, d.text_line):
                return any(self.of(ResultKey(key.server, path)) is None for path in self._came_from(d, report))
            if key.server in self.assumed and not self.edits.changes:  # The edit that hid it has been taken back.
                return True
            if key in self.unknown and support.is_open_only(d):
                return True
            return support.errors_hide_others and was_stopped(is_error=d.severity is Severity.ERROR)

        return is_in_doubt

    def _is_unknowable(self, path: str) -> bool:
        return (change := self.edits.get(path)) is not None and not change.known

    def _donors(self, key: ResultKey, report: FileDiagnostics) -> set[ResultKey]:
        """The files in which the problems of *report* may have been, before code was moved or renamed."""
        if key.path not in self.edits or (key.server in self.swept and not self.unseen):
            return set()
        former = self._former(key)
        paired = pair_on_same_code(self.of(former) or CLEAN, report)
        lost_by = (self._came_from(d, report) for d in report.diagnostics if d not in paired)
        return {former, *(ResultKey(key.server, path) for paths in lost_by for path in paths)}

    def _former(self, key: ResultKey) -> ResultKey:
        return ResultKey(key.server, self.edits.renamed_from(key.path) or key.path)

    def _origins(self, key: ResultKey, report: FileDiagnostics, registry: Registry) -> dict[Diagnostic, Diagnostic]:
        """Map problems to their old selves: first on the same line, then on a moved one, then by wording alone."""
        old = self._unfixed(former := self._former(key))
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
        taken.update(self.removed.get(former, ()))
        for now, then in pair_by_rule_and_line(_without(old, taken), _without(report, origins)).items():
            origins[now] = then if now.finding == then.finding else evolve(then, maybe_old=True)
            taken.add(then)
        return origins | pair(_without(old, taken), _without(report, origins))

    def _on_other_side(self, key: ResultKey, report: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
        """Map the problems on lines that were kept from the other side of a conflict to their old selves."""
        if key.path not in self.edits.other_sides:
            return {}
        if key in self._other_sides:
            return pair_on_same_code(self._other_sides[key], report)
        lines = set(map(gist, split_lines(self.edits.other_sides[key.path])))
        written = (d for d in report.diagnostics if self.edits.wrote(d.path, d.text_line))
        kept = (d for d in written if d.kind is not DiagnosticKind.SYNTAX and gist(report.line_of(d)) in lines)
        return {d: evolve(d, maybe_old=True) for d in kept}

    def _reverted(self, key: ResultKey, report: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
        """A fix that was never committed can be taken back. In a file that is as it was, that makes nothing new."""
        if key not in self.fixed or key.path in self.edits or self.edits.origins:
            return {}
        old = self.reports[key]
        back = pair_on_same_code(_without(old, set(old.diagnostics) - self.fixed[key]), report)
        return {now: evolve(then, maybe_old=bool(self.edits.changes)) for now, then in back.items()}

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
                paired = pair_on_same_code(self._unfixed(self._former(other)), now)
                stayed.update(paired.values())
                written = (d for d in now.diagnostics if d not in paired and self.edits.wrote(path, d.text_line))
                arrived |= moved.outlines(now, written)
        spare: dict[Diagnostic, str] = {}
        for path in sorted(donors):
            old, kept = self._unfixed(ResultKey(key.server, path)), self.edits.changes[path].lines_still_there
            left = (d for d in old.diagnostics if d not in stayed and d.text_line not in kept)
            spare |= {d: line for d, line in moved.outlines(old, left).items() if line in lines}
        homes = {path: self._former(ResultKey(key.server, path)).path for path in {d.path for d in arrived}}
        return moved.pair(spare, arrived, homes)


def _layout_and_others(report: FileDiagnostics) -> tuple[list[Diagnostic], FileDiagnostics]:
    layout = [d for d in report.diagnostics if d.kind is DiagnosticKind.LAYOUT]
    return layout, _without(report, set(layout)) if layout else report


def _lines_taken_out(before: str | None, after: str | None) -> set[int]:
    """The earlier lines that were deleted, or gave way to fewer lines. They may be on their way to another place."""
    changed = hunks(split_lines(before or ""), split_lines(after) if after else [])
    return {index + 1 for hunk in changed if len(hunk.after) < len(hunk.before) for index in hunk.before}


def _without(report: FileDiagnostics, left_out: Container[Diagnostic]) -> FileDiagnostics:
    return FileDiagnostics(tuple(d for d in report.diagnostics if d not in left_out), report.text)


def _errors(report: FileDiagnostics) -> Counter[object]:
    return Counter(d.finding for d in report.diagnostics if d.severity is Severity.ERROR)
