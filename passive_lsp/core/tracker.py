"""Follows the registry for one conversation, and judges which of its problems are new."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

from passive_lsp.core.authors.attribution import Attribution
from passive_lsp.core.authors.blame import Blame, blame, remade_by
from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import CLEAN, Author, Diagnostic, DiagnosticKind, Effect, FileDiagnostics, Severity
from passive_lsp.core.editor.findings import EDITOR, EditorFindings
from passive_lsp.core.novelty import Novelty
from passive_lsp.core.problems import Problem, TrackedProblems
from passive_lsp.core.registry import Registry, ResultKey
from passive_lsp.core.verdict import standing_doubts

TimeSlice = Callable[[], Callable[[], bool]]
"""Begins a slice of time, and returns the test of whether any of it is left."""


class ProblemTracker:
    """Owns one conversation's position in the registry: which results it has judged, and which still wait.

    Without a *baseline*, every problem is new, and without an *attribution* it is the conversation's own.
    *wanted* is the application's filter. Each `catch_up` judges findings only for one *time_slice*.
    """

    def __init__(
        self,
        registry: Registry,
        tracked: TrackedProblems,
        wanted: Callable[[Diagnostic], bool],
        baseline: Baseline | None = None,
        attribution: Attribution | None = None,
        time_slice: TimeSlice = lambda: lambda: True,
    ) -> None:
        self._attribution, self._time_slice = attribution, time_slice
        self.registry, self.tracked, self.wanted, self.baseline = registry, tracked, wanted, baseline
        self.editor = EditorFindings(registry)
        self._old_counts: dict[ResultKey, int] = {}
        # These results have expired or lack a baseline. The value says whether told problems may be repeated.
        self._unjudged: dict[ResultKey, bool] = {}
        self._revision = 0
        self._lacking: dict[ResultKey, tuple[object, set[str]]] = {}
        self._lessened: set[ResultKey] = set()  # These results may lack some of their old problems.
        self.postponed: set[ResultKey] = set()
        """The fresh results that the last `catch_up` had no time for. A later one judges them."""

    def make_due_again(self, path: str) -> None:
        keys = self.registry.keys_of(path)
        self._unjudged |= dict.fromkeys(keys, True)
        self.tracked.make_due_again(path, keys)

    def judge_again(self) -> None:
        """What was taken for new must be judged again."""
        self._unjudged = dict.fromkeys(filter(self.registry.latest, self.tracked.standing), False) | self._unjudged

    def doubt_old_problems(self) -> None:
        """What was taken for old must be judged again."""
        self._unjudged = dict.fromkeys(filter(self.registry.latest, self._old_counts), True) | self._unjudged

    def doubt_moved_problems(self, paths: Iterable[str]) -> None:
        """Edited files have changed again. An old problem that had moved out of one may be back, and have a copy."""
        if (baseline := self.baseline) is None or not (edited := [path for path in paths if path in baseline.edits]):
            return

        def own_count(key: ResultKey) -> int:
            return len((baseline.of(key) or CLEAN).diagnostics)

        moved = [
            key for key, count in self._old_counts.items() if key.path in baseline.edits and count > own_count(key)
        ]
        pasts = (baseline.of(ResultKey(server, path)) for server in {key.server for key in moved} for path in edited)
        if any(past is None or past.diagnostics for past in pasts):
            self._unjudged = dict.fromkeys(filter(self.registry.latest, moved), True) | self._unjudged

    def reassign_steps(self, numbers: Collection[int], *, disowned: Collection[int]) -> bool:
        """These steps have another author now. Returns whether a problem was told that proves to be another's."""
        was_told_wrongly = False
        for standing in self.tracked.standing.values():
            report = standing.report
            for problem in standing.problems:
                if (span := problem.span) and min(numbers) <= span[1]:
                    self._find_cause(problem, report, span)
                    if problem.told and any(span[0] < number <= span[1] for number in disowned):
                        # The baseline has not taken the step in yet, so it must not count as exact.
                        was_told_wrongly |= self._blame(problem, report, span, is_exact=False).author is Author.OTHER
                        problem.reopen()
        self._reassign_remade()
        return was_told_wrongly

    @property
    def has_unjudged_findings(self) -> bool:
        reports = (self.registry.latest(key) or CLEAN for key in self._unjudged if key.server != EDITOR)
        return any(not d.at_stop for report in reports for d in report.diagnostics)

    def catch_up(self, server: str | None = None) -> None:
        """Judge the waiting results that are fresh and whose baseline is known: all of them, or one server's."""
        self._unjudged |= dict.fromkeys(self.registry.changed_since(self._revision), True)
        self._revision = self.registry.revision
        self.postponed = {key for key in self.postponed if server not in (None, key.server)}
        has_time, may_go_on, waiting = self._time_slice(), True, len(self._unjudged)
        for key, announce in [item for item in self._unjudged.items() if server in (None, item[0].server)]:
            if self.registry.latest(key) is None:
                self.tracked.drop(key)
                self._old_counts.pop(key, None)
                if key.server == EDITOR:
                    self.editor.forget_file(key.path)
            elif (report := self.registry.fresh(key)) is None or self._known_to_lack(key, report):
                continue
            elif report.diagnostics and not (may_go_on := may_go_on and self._follow_edits(has_time)):
                self.postponed.add(key)
                continue
            else:
                if is_known := not self._find_lacking(key, report):
                    self._judge(key, report.without_dropped(), announce=announce)
                may_go_on = may_go_on and (not report.diagnostics or has_time())
                if not is_known:
                    continue
            del self._unjudged[key]
            self._lacking.pop(key, None)
        self.tracked.recognise_returns()
        if len(self._unjudged) < waiting:
            self._reassign_remade()

    def lacking(self, server: str) -> set[str]:
        """The files whose past must be known before the server's current results can be judged."""
        reports = ((key, self.registry.fresh(key)) for key in self.unjudged(server))
        return {path for key, report in reports if report for path in self._find_lacking(key, report)}

    @property
    def may_have_fixes(self) -> bool:
        return bool(self._lessened)

    def find_fixes(self, server: str) -> None:
        """Tell the baseline which old problems are gone, unless a new error could be hiding them."""
        keys = [key for key in self._lessened if key.server == server and self.is_judged(key)]
        if not (keys and self.baseline) or self.has_unjudged_findings:
            return
        if any(problem.server == server and problem.diagnostic.severity is Severity.ERROR for problem in self.tracked):
            return
        has_time = self._time_slice()
        for key in keys if self.baseline.moved.follow_edits(has_time) else ():
            report = self.registry.fresh(key) or CLEAN
            if not (report.uncovered or any(d.kind is DiagnosticKind.SYNTAX for d in report.diagnostics)):
                self.baseline.find_fixes(key, report)
            self._lessened.remove(key)

    def current(self) -> Iterator[Problem]:
        """The new problems that are proved to be there now."""
        for key, standing in self.tracked.standing.items():
            if self.is_judged(key):
                yield from (problem for problem in standing.problems if not problem.is_ignored)

    def without_editors_echoes(self, problems: Iterable[Problem]) -> list[Problem]:
        """Leave out the editor's findings that have expired, or are on lines for which a checker of ours speaks."""

        @cache
        def own_lines(key: ResultKey) -> Collection[int]:
            return self.editor.remember_own_lines(key.path, self.tracked.standing[key].text)

        def is_heard(diagnostic: Diagnostic) -> bool:
            key = ResultKey(EDITOR, diagnostic.path)
            return self.is_judged(key) and diagnostic.text_line not in own_lines(key)

        return [problem for problem in problems if problem.server != EDITOR or is_heard(problem.diagnostic)]

    def findings_in(self, paths: Iterable[str]) -> Iterator[Diagnostic]:
        """All that is proved to be in these files now, old or new."""
        for key in (key for path in paths for key in self.registry.keys_of(path)):
            yield from filter(self.wanted, (self.registry.fresh(key) or CLEAN).diagnostics)

    def is_judged(self, key: ResultKey) -> bool:
        return key not in self._unjudged and self.registry.fresh(key) is not None

    def checked_by(self, path: str) -> Iterator[str]:
        """The servers whose result for the file is judged, and covers all of it."""
        for key in filter(self.is_judged, self.registry.keys_of(path)):
            if not (self.registry.fresh(key) or CLEAN).uncovered:
                yield key.server

    def unjudged(self, server: str) -> set[ResultKey]:
        return {key for key in (*self._unjudged, *self.registry.changed_since(self._revision)) if key.server == server}

    def old_count(self, path: str) -> int:
        """How many of the file's problems the baseline explains. The editor's count only where we have no checker."""
        keys = self.registry.keys_of(path)
        return sum(self._old_counts.get(key, 0) for key in keys if key.server != EDITOR or len(keys) == 1)

    def withheld(self, server: str) -> set[str]:
        """The files with a new problem that was never told, and that a later change has put in question."""
        return {
            key.path
            for key, standing in self.tracked.standing.items()
            if key.server == server and not self.is_judged(key)
            if any(problem.told is None and not problem.is_ignored for problem in standing.problems)
        }

    def followed(self, server: str) -> set[str]:
        """The files in which *server* has found problems that are, or may be, new."""
        waiting = (k for k in self._unjudged if (self.registry.latest(k) or CLEAN).without_dropped().diagnostics)
        return {key.path for key in (*self.tracked.standing, *waiting) if key.server == server}

    def _follow_edits(self, has_time: Callable[[], bool]) -> bool:
        return self.baseline is None or self.baseline.moved.follow_edits(has_time)

    def _known_to_lack(self, key: ResultKey, report: FileDiagnostics) -> set[str]:
        basis, paths = self._lacking.get(key, (None, set()))
        return paths if paths and basis == self._basis(key, report) else set()

    def _find_lacking(self, key: ResultKey, report: FileDiagnostics) -> set[str]:
        if not (paths := self._known_to_lack(key, report)) and self.baseline:
            paths = Novelty(self.baseline).lacking(key, report)
            self._lacking[key] = self._basis(key, report), paths
        return paths

    def _basis(self, key: ResultKey, report: FileDiagnostics) -> object:
        """All on which it depends whether the baseline lacks something for a result."""
        baseline = self.baseline
        return baseline and (report, baseline.revision, baseline.edits.revision, baseline.servers.get(key.server))

    def _judge(self, key: ResultKey, report: FileDiagnostics, *, announce: bool) -> None:
        new = self._new_problems(key, report)
        if report.diagnostics and self.registry.latest(ResultKey(EDITOR, key.path)):
            self.editor.remember_own_lines(key.path, report.text)
        self._old_counts.pop(key, None)
        if old_count := _listable(report.diagnostics) - _listable(new):
            self._old_counts[key] = old_count
        if self.baseline and self.baseline.may_have_lost_problems(key, len(report.diagnostics) - len(new)):
            self._lessened.add(key)
        doubts = {d: standing_doubts(d, self.baseline.edits) if self.baseline else d.doubts for d in new}
        kept = {
            d: on for d, on in doubts.items() if all(one.effect is not Effect.DROPPED for one in on) and self.wanted(d)
        }
        wanted = FileDiagnostics(tuple(kept), report.text)
        self.tracked.update(key, kept, report.text, self.registry.keys_of(key.path), announce=announce)
        if self._attribution and key in self.tracked.standing:
            for problem in self.tracked.standing[key].problems:
                if problem.span is None:
                    # Nothing says which steps an editor, or a check for the stop, had seen when it last found nothing.
                    checked = 0 if key.server == EDITOR or problem.diagnostic.at_stop else self._attribution.checked
                    self._find_cause(problem, wanted, (checked, self._attribution.seen))

    def _new_problems(self, key: ResultKey, report: FileDiagnostics) -> Sequence[Diagnostic]:
        if self.baseline is None:
            return report.diagnostics
        if key.server == EDITOR and self._attribution:
            return self.editor.new_problems(key.path, report, self.baseline, self._attribution)
        return Novelty(self.baseline).new_problems(key, report, self.registry)

    def _reassign_remade(self) -> None:
        """A problem that was mended and made again between two checks belongs to whoever made it again."""
        if not (self._attribution and (reversals := self._attribution.reversals())):
            return
        for standing in self.tracked.standing.values():
            report = standing.report
            for problem in standing.problems:
                if problem.span and (step := remade_by(reversals, problem.diagnostic, report, problem.span[1])):
                    was_own = problem.cause is Author.OWN
                    self._find_cause(problem, report, (step.number - 1, step.number))
                    if problem.cause is Author.OWN and not was_own:
                        problem.reopen()

    def _find_cause(self, problem: Problem, report: FileDiagnostics, span: tuple[int, int]) -> None:
        is_exact = self.baseline is not None and self.baseline.is_exact(problem.server)
        found = self._blame(problem, report, span, is_exact=is_exact and not problem.diagnostic.maybe_old)
        problem.set_cause(span, found.author, is_muted=found.is_muted)

    def _blame(self, problem: Problem, report: FileDiagnostics, span: tuple[int, int], *, is_exact: bool) -> Blame:
        assert self._attribution
        return blame(self._attribution, problem.diagnostic, report, span, is_baseline_exact=is_exact)


def _listable(diagnostics: Iterable[Diagnostic]) -> int:
    return sum(not (diagnostic.is_hidden or diagnostic.at_stop) for diagnostic in diagnostics)
