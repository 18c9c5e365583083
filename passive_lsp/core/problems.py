"""One conversation's new problems, and what the model has been told of each.

Invariant: a problem falls due only when it is new, its file is edited or its file's result changes.
Eviction from the LRU alone repeats nothing.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

from attrs import Factory, define, evolve, field, frozen
from cachetools import LRUCache

from passive_lsp.core.diagnostic import Author, Diagnostic, Doubt, FileDiagnostics, Severity
from passive_lsp.core.diff import surviving_lines
from passive_lsp.core.matching import gist, pair
from passive_lsp.core.registry import ResultKey
from passive_lsp.core.verdict import History, Verdict, verdict_on

TRIES_BEFORE_HINTS = 2


@define(eq=False)
class Problem:
    """One new problem, followed through edits. Only this module writes its fields."""

    server: str
    diagnostic: Diagnostic
    code_line: str
    """The source line without punctuation, by which the problem is recognised in another file."""
    told: tuple[str, ...] | None = None
    """The finding as the model last heard it."""
    due: bool = True
    """Whether it should be in the next attachment."""
    held_a_stop: bool = False
    dismissed: bool = False
    tries: int = 0
    """How many edits of its lines it has survived."""
    was_edited: bool = False
    """Whether its lines were edited since it was last told."""
    was_explained: bool = False
    tripped: bool = False
    """Whether it has reached `max_tries`."""
    span: tuple[int, int] | None = None
    """It appeared after the step with the first number, and by the step with the second."""
    cause: Author = Author.OWN
    is_muted: bool = False
    """It is somebody else's matter."""
    doubts: tuple[Doubt, ...] = Factory(lambda self: self.diagnostic.doubts, takes_self=True)
    """Those of the diagnostic's doubts that the conversation's edits do not refute."""
    passing_doubt: Doubt | None = None
    """A doubt that a build, or the answer of the project's own command, can end. Each turn and stop renews it."""

    @property
    def all_doubts(self) -> tuple[Doubt, ...]:
        return (*self.doubts, self.passing_doubt) if self.passing_doubt else self.doubts

    @property
    def verdict(self) -> Verdict:
        history = History(self.cause, self.is_muted, self.dismissed, self.told is not None, self.is_given_up)
        return verdict_on(self.diagnostic, self.all_doubts, history)

    @property
    def is_ignored(self) -> bool:
        return self.dismissed or self.is_muted

    @property
    def is_repeat(self) -> bool:
        return self.told == self.diagnostic.finding

    @property
    def is_given_up(self) -> bool:
        """If its wording changes, it counts as new again."""
        return self.tripped and self.is_repeat

    def set_cause(self, span: tuple[int, int], cause: Author, *, is_muted: bool) -> None:
        self.span, self.cause, self.is_muted = span, cause, is_muted

    def reopen(self) -> None:
        """It was told on a wrong belief about its cause. If it proves to be new even so, it is told again."""
        self.told, self.due = None, True

    def count_try(self, tries: int, *, trips: bool, explained: bool) -> None:
        self.tries, self.was_edited = tries, False
        self.tripped |= trips
        self.was_explained |= explained


@frozen
class RepeatLimit:
    """The count of failed fixes for one turn. An error that edits fail to remove is explained, and then given up."""

    max_tries: int
    improved: Collection[str]
    """The files in which the edit fixed something else. That is progress, and no failed try."""

    def tries(self, problem: Problem) -> int:
        d = problem.diagnostic
        if not problem.is_repeat or not (d.severity is Severity.ERROR or d.fails_checks):
            return 0
        return problem.tries + (problem.was_edited and d.path not in self.improved)

    def needs_hints(self, problem: Problem) -> bool:
        return self.tries(problem) >= TRIES_BEFORE_HINTS and not (problem.was_explained or problem.tripped)

    def trips(self, problem: Problem) -> bool:
        return 0 < self.max_tries <= self.tries(problem) and not problem.tripped


@define
class FileProblems:
    """The new problems that one server sees in one file, with the text that their lines refer to."""

    text: str | None
    problems: list[Problem]
    is_edited: bool = False
    """Whether the conversation has edited the file since it had that text."""

    @property
    def report(self) -> FileDiagnostics:
        return FileDiagnostics(tuple(problem.diagnostic for problem in self.problems), self.text)


@define
class TrackedProblems:
    """Owns one conversation's new problems, told or not, and the LRU of delivered hashes."""

    hashes: LRUCache[str, set[int]]
    """For each file, the hashes of the diagnostics delivered since its last edit."""
    standing: dict[ResultKey, FileProblems] = field(factory=dict)
    gone: list[Problem] = field(factory=list)
    """Told or dismissed problems that are not there now. They stay until the fix is told, in case they come back."""

    def __iter__(self) -> Iterator[Problem]:
        return (problem for standing in self.standing.values() for problem in standing.problems)

    def update(
        self,
        key: ResultKey,
        found: Mapping[Diagnostic, tuple[Doubt, ...]],
        text: str | None,
        of_file: Iterable[ResultKey],
        *,
        announce: bool,
    ) -> None:
        """Take in a file's new problems, with their doubts. With *announce*, those not remembered fall due.

        *of_file* names every server's result for the file: what two of them say alike is one problem to the model.
        """
        report = FileDiagnostics(tuple(found), text)
        earlier = self.standing.pop(key, FileProblems(None, []))
        left = {problem.diagnostic: problem for problem in earlier.problems}
        twins = {p.diagnostic: p for other in of_file if other in self.standing for p in self.standing[other].problems}
        continued = pair(earlier.report, report)
        hashes = self.hashes.get(key.path, set())
        hashes.difference_update(map(hash, left.keys() - set(report.diagnostics) - twins.keys()))
        problems = []
        for diagnostic in report.diagnostics:
            problem = left.pop(continued[diagnostic]) if diagnostic in continued else None
            if problem and earlier.is_edited:
                problem.was_edited |= _is_rewritten(problem.diagnostic, earlier.text, text)
            if diagnostic in twins and (problem is None or problem.diagnostic != diagnostic):
                problem = evolve(twins[diagnostic], server=key.server)
            problem = problem or Problem(key.server, diagnostic, "")
            code_line = gist(report.code_near(diagnostic))
            if code_line != problem.code_line and diagnostic.finding != problem.diagnostic.finding:
                problem.span = None  # Only its place is the same, so its cause may be another.
            problem.diagnostic, problem.code_line, problem.doubts = diagnostic, code_line, found[diagnostic]
            problem.due |= announce and hash(diagnostic) not in hashes
            problems.append(problem)
        if problems:
            self.standing[key] = FileProblems(report.text, problems)
        followed = (p for p in left.values() if not p.diagnostic.at_stop)
        self.gone += [p for p in followed if (p.told or p.dismissed) and p.diagnostic not in twins]

    def drop(self, key: ResultKey) -> None:
        """Stop following a result that no server maintains. Its problems do not count as fixed."""
        self.standing.pop(key, None)

    def make_due_again(self, path: str, keys: Iterable[ResultKey]) -> None:
        """An edit clears the file's delivered hashes, so its unfixed problems fall due again."""
        self.hashes.pop(path, None)
        for standing in filter(None, map(self.standing.get, keys)):
            standing.is_edited = True

    def renew_passing_doubts(self, doubts: Mapping[Problem, Doubt | None]) -> None:
        for problem, doubt in doubts.items():
            problem.passing_doubt = doubt

    def mark_held_stop(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            problem.held_a_stop = True

    def drop_told_fixes(self, fixed: Iterable[Problem]) -> None:
        told = set(fixed)
        self.gone = [problem for problem in self.gone if problem not in told]

    def dismiss(self, diagnostic: Diagnostic) -> None:
        """Edits may have moved it since the caller saw it, so the nearest with the same finding is taken."""
        alike = [p for p in self if (p.diagnostic.path, p.diagnostic.finding) == (diagnostic.path, diagnostic.finding)]
        nearest = min((p.diagnostic for p in alike), key=lambda d: _distance(d, diagnostic), default=None)
        for problem in alike:
            problem.dismissed |= problem.diagnostic == nearest

    def recognise_returns(self) -> None:
        """A problem that moved to another file, or was hidden for a while, is neither fixed nor new."""
        if not self.gone:
            return
        away: dict[tuple[object, str], list[Problem]] = {}
        for problem in self.gone:
            away.setdefault(_identity(problem), []).append(problem)
        for problem in self:
            if problem.told is None and not problem.dismissed and (alike := away.get(_identity(problem))):
                former = alike.pop()
                problem.told, problem.dismissed = former.told, former.dismissed
                problem.held_a_stop, problem.tries, problem.tripped = former.held_a_stop, former.tries, former.tripped
                problem.was_explained = former.was_explained
                if former.span and former.cause is Author.OWN:
                    problem.set_cause(former.span, Author.OWN, is_muted=False)
                elif former.span and problem.cause is Author.OWN:  # It was told as another's.
                    problem.reopen()
        self.gone = [problem for alike in away.values() for problem in alike]

    def record(self, problem: Problem, as_told: Diagnostic) -> None:
        if problem.told != as_told.finding:
            problem.tries, problem.was_explained, problem.tripped = 0, False, False
        problem.told = as_told.finding
        problem.due = problem.diagnostic != as_told  # It may have moved while the text was handed over.
        self.hashes.setdefault(as_told.path, set()).add(hash(as_told))

    def forget(self) -> None:
        self.hashes.clear()
        self.gone = [problem for problem in self.gone if problem.dismissed]
        for problem in self:
            problem.told, problem.due, problem.held_a_stop = None, True, False


def _is_rewritten(diagnostic: Diagnostic, before: str | None, after: str | None) -> bool:
    """Whether an edit changed the diagnostic's own lines. If the texts are not given, any edit of the file counts."""
    if before is None or after is None:
        return True
    moved = surviving_lines(before, after)
    last = diagnostic.text_line + max(diagnostic.end_line - diagnostic.line, 0)
    shifts = {moved[line] - line if line in moved else None for line in range(diagnostic.text_line, last + 1)}
    return None in shifts or len(shifts) > 1


def _distance(one: Diagnostic, other: Diagnostic) -> tuple[int, int]:
    return abs(one.text_line - other.text_line), abs(one.column - other.column)


def _identity(problem: Problem) -> tuple[object, str]:
    return problem.diagnostic.finding, problem.code_line or problem.diagnostic.path
