"""Notices an error that edits fail to remove: it is explained once, and in the end no longer repeated."""

from collections.abc import Collection

from attrs import frozen

from passive_lsp.core.diagnostic import Severity
from passive_lsp.core.problems import Problem

TRIES_BEFORE_HELP = 2


@frozen
class RepeatLimit:
    """For one turn."""

    max_tries: int
    improved: Collection[str]
    """An edit that fixed something else in the file was progress, not a failed try."""

    def tries(self, problem: Problem) -> int:
        if not problem.is_repeat or problem.diagnostic.severity is not Severity.ERROR:
            return 0
        return problem.tries + (problem.was_edited and problem.diagnostic.path not in self.improved)

    def needs_help(self, problem: Problem) -> bool:
        return self.tries(problem) >= TRIES_BEFORE_HELP and not (problem.was_explained or problem.tripped)

    def trips(self, problem: Problem) -> bool:
        return 0 < self.max_tries <= self.tries(problem) and not problem.tripped

    def note_told(self, problem: Problem, *, explained: bool) -> None:
        problem.tripped, problem.tries = problem.tripped or self.trips(problem), self.tries(problem)
        problem.was_explained |= explained
        problem.was_edited = False
