"""Notices an error that edits fail to remove: it is explained once, and in the end no longer repeated."""

from collections.abc import Collection

from attrs import frozen

from passive_lsp.core.diagnostic import Severity
from passive_lsp.core.problems import Problem

TRIES_BEFORE_HINTS = 2


@frozen
class RepeatLimit:
    """Counts failed fixes for one turn. The counts themselves are kept on each `Problem`."""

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
