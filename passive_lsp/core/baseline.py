"""What was wrong before the conversation began.

The past of a file is exact or unknown. An old problem stops explaining others only once it has been seen fixed,
because a passing error can hide it for a while.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from attrs import Factory, define, evolve, field, frozen

from passive_lsp.core.diagnostic import CLEAN, Diagnostic, FileDiagnostics, Severity, split_lines
from passive_lsp.core.diff import hunks
from passive_lsp.core.edits import Edits
from passive_lsp.core.matching import pair
from passive_lsp.core.moved_code import MovedCode
from passive_lsp.core.registry import ResultKey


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
    """Grows whenever `Novelty.lacking` may give another answer."""
    outdated: set[ResultKey] = field(factory=set, init=False, eq=False)
    """These reports were kept through somebody else's change, which may have fixed some of their problems."""
    other_sides: dict[ResultKey, FileDiagnostics] = field(factory=dict, init=False, eq=False)
    """The old problems of the texts in `Edits.other_sides`, where they were known at the time of the conflict."""
    moved: MovedCode = field(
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
        if key in self.outdated:
            self.outdated.remove(key)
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
        self.outdated.discard(key)

    def mark_swept(self, server: str, *, unseen: Iterable[str] = ()) -> None:
        self.revision += 1
        self.swept.add(server)
        self.unseen.update(ResultKey(server, path) for path in unseen)

    def may_have_lost_problems(self, key: ResultKey, still_there: int) -> bool:
        """Whether `find_fixes` has anything to do for a result that holds this many of the file's old problems."""
        former = self.former(key)
        has_fewer = former in self.reports and still_there < len(self.unfixed(former).diagnostics)
        return has_fewer or former in self.removed

    def find_fixes(self, key: ResultKey, report: FileDiagnostics) -> None:
        """Record which old problems *report* lacks. Call this only while nothing could be hiding them."""
        former, change = self.former(key), self.edits.get(key.path)
        if change and self.moved.is_only_laid_out(key.path):  # Its lines may only have been commented out.
            return
        if change and change.after is None and any(self.edits.renamed_from(c.path) == key.path for c in self.edits):
            return
        old, support = self.unfixed(former), self.servers[key.server]
        paired = set(pair(old, report).values())
        gone = (d for d in old.diagnostics if d not in paired and (change or not support.is_open_only(d)))
        absent = {d for d, line in self.moved.outlines(old, gone).items() if not self.moved.that_gained(line)}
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
                lines = self.moved.outlines(self.reports.get(key, CLEAN), still_out)
                gone = (d for d, line in lines.items() if not self.moved.that_gained(line))
                self.fixed[key] = self.fixed.get(key, frozenset()).union(gone)
        self.removed = {}

    def forget_file(self, path: str) -> None:
        """For a file that the conversation created and has deleted again."""
        for key in (ResultKey(server, path) for server in self.servers):
            self.reports.pop(key, None)
            self.asked.discard(key)
            self.unseen.discard(key)
            self.unknown.discard(key)
            self.outdated.discard(key)

    def renew(self, servers: Collection[str], keep: Collection[str]) -> None:
        """After a change that was not the conversation's own, forget all but the files in *keep*, to learn anew."""
        self.renewals += 1
        self.revision += 1
        for key in (ResultKey(server, path) for server in servers for path in self.edits.other_sides):
            if (report := self.of(key)) is not None and report.text in (None, self.edits.other_sides[key.path]):
                self.other_sides.setdefault(key, report)
        wanted = [ResultKey(server, path) for server in servers for path in keep]
        kept = {key: report for key in wanted if (report := self.of(key)) is not None}
        self.reports = {key: report for key, report in self.reports.items() if key.server not in servers} | kept
        self.asked = {key for key in self.asked if key.server not in servers} | kept.keys()
        self.outdated = {key for key in self.outdated if key.server not in servers}
        self.outdated.update(key for key, report in kept.items() if report.diagnostics)
        self.unseen = {key for key in self.unseen if key.server not in servers}
        self.unknown = {key for key in self.unknown if key.server not in servers}
        self.fixed = {key: fixed for key, fixed in self.fixed.items() if key in self.reports}
        self.removed = {key: removed for key, removed in self.removed.items() if key in self.reports}
        self.swept.difference_update(servers)
        self.assumed.difference_update(servers)

    def unfixed(self, key: ResultKey) -> FileDiagnostics:
        old = self.of(key) or CLEAN
        return old.without(self.fixed[key]) if key in self.fixed else old

    def former(self, key: ResultKey) -> ResultKey:
        return ResultKey(key.server, self.edits.renamed_from(key.path) or key.path)


def _lines_taken_out(before: str | None, after: str | None) -> set[int]:
    """The earlier lines that were deleted, or gave way to fewer lines. They may be on their way to another place."""
    changed = hunks(split_lines(before or ""), split_lines(after) if after else [])
    return {index + 1 for hunk in changed if len(hunk.after) < len(hunk.before) for index in hunk.before}
