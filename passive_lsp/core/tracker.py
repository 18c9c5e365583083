"""Follows the registry for one conversation: which problems are new, and which of those it has heard of."""

from collections.abc import Callable, Iterator

from attrs import define, field

from passive_lsp.core.baseline import Baseline
from passive_lsp.core.diagnostic import CLEAN, Diagnostic, FileDiagnostics
from passive_lsp.core.problems import Problem, TrackedProblems
from passive_lsp.core.registry import Registry, ResultKey


@define
class ProblemTracker:
    registry: Registry
    tracked: TrackedProblems
    wanted: Callable[[Diagnostic], bool]
    baseline: Baseline | None
    is_settled: Callable[[ResultKey, FileDiagnostics], bool] = lambda key, report: True
    """Whether enough of the baseline is known to judge a report."""
    older: dict[ResultKey, int] = field(factory=dict)
    unjudged: dict[ResultKey, bool] = field(factory=dict)
    """Results that wait to be fresh or for their baseline, and whether each may repeat what was told."""
    revision: int = 0

    def edited(self, path: str) -> None:
        self.tracked.hashes.pop(path, None)
        for key in self.registry.keys_of(path):
            self.unjudged[key] = True
            for problem in self.tracked.standing[key].problems if key in self.tracked.standing else ():
                problem.was_edited = True

    def reconsider(self) -> None:
        """The baseline moved, so what was taken for new must be judged again."""
        self.unjudged = dict.fromkeys(filter(self.registry.latest, self.tracked.standing), False) | self.unjudged

    def notice_changes(self) -> None:
        self.unjudged |= dict.fromkeys(self.registry.changed_since(self.revision), True)
        self.revision = self.registry.revision

    def catch_up(self) -> None:
        self.notice_changes()
        for key, announce in list(self.unjudged.items()):
            if self.registry.latest(key) is None:
                self.tracked.standing.pop(key, None)
                self.older.pop(key, None)
            elif (report := self.registry.fresh(key)) is not None and self.is_settled(key, report):
                self._judge(key, report, announce=announce)
            else:
                continue
            del self.unjudged[key]
        self.tracked.recognise_returns()

    def current(self) -> Iterator[Problem]:
        """The new problems that are proved to be there now."""
        for key, standing in self.tracked.standing.items():
            if key not in self.unjudged and self.registry.fresh(key) is not None:
                yield from (problem for problem in standing.problems if not problem.dismissed)

    def withheld(self, server: str) -> set[str]:
        """The files with a new problem that was never told, and that a later change has put in question."""
        self.catch_up()
        return {
            key.path
            for key, standing in self.tracked.standing.items()
            if key.server == server and (key in self.unjudged or self.registry.fresh(key) is None)
            if any(problem.told is None and not problem.dismissed for problem in standing.problems)
        }

    def followed(self, server: str) -> set[str]:
        """The files in which *server* has found problems that are, or may be, new."""
        waiting = (key for key in self.unjudged if (self.registry.latest(key) or CLEAN).diagnostics)
        return {key.path for key in (*self.tracked.standing, *waiting) if key.server == server}

    def _judge(self, key: ResultKey, report: FileDiagnostics, *, announce: bool) -> None:
        new = self.baseline.new_problems(key, report, self.registry) if self.baseline else report.diagnostics
        self.older.pop(key, None)
        if older := len(report.diagnostics) - len(new):
            self.older[key] = older
        wanted = FileDiagnostics(tuple(filter(self.wanted, new)), report.text)
        self.tracked.update(key, wanted, self.registry.keys_of(key.path), announce=announce)
