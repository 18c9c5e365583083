"""Decides what one turn is told.

Invariant: a draft changes nothing until it is committed, so a failed hand-over loses nothing.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

from attrs import define, evolve, field

from passive_lsp.core.attachment import Attachment, Draft
from passive_lsp.core.caps import Caps
from passive_lsp.core.diagnostic import Author, Diagnostic, DiagnosticKind, Weight
from passive_lsp.core.editor.remarks import EditorRemarks
from passive_lsp.core.problems import Problem
from passive_lsp.core.render import AttachmentContent, Unchecked
from passive_lsp.core.repeat_limit import RepeatLimit
from passive_lsp.core.rivals import Role, without_rival_findings
from passive_lsp.core.tracker import ProblemTracker

SYNTAX_ERRORS_SHOWN = 3
NOT_CHOSEN = "The project is not set up for this checker, which can be wrong about dynamic or generated code."
NO_ENVIRONMENT = "No Python environment was found, so unresolved third-party imports are not listed."


@define
class AttachmentDrafter:
    """Owns one conversation's turn counter, and the record of which one-time remarks it has made."""

    tracker: ProblemTracker
    caps: Caps
    max_tries: int
    roles: Mapping[str, Role] = field(factory=dict)
    """This is a read-only view of the engine's list."""
    turn: int = 0
    edited_in_turn: dict[str, int] = field(factory=dict)
    """The turn in which each file was last edited."""
    said: set[str] = field(factory=set)
    """The notes that were delivered, and the `repr` of each path whose count of older problems was."""
    editor: EditorRemarks = field(factory=EditorRemarks)

    def note_edit(self, path: str) -> None:
        self.edited_in_turn[path] = self.turn
        self.tracker.note_edit(path)

    def just_edited(self) -> list[str]:
        """The files that were edited since the last turn."""
        return [path for path, turn in self.edited_in_turn.items() if turn == self.turn]

    def forget_edits(self, *, keep: Collection[str]) -> None:
        """Drop the files of earlier turns, except those in *keep*."""
        self.edited_in_turn = {p: turn for p, turn in self.edited_in_turn.items() if p in keep or turn == self.turn}

    def forget_edits_of(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.edited_in_turn.pop(path, None)

    def standing(self) -> list[Diagnostic]:
        """The new problems that are still there, told or not. Drains nothing."""
        self.tracker.catch_up()
        return list(self._by_diagnostic(self._heard(p for p in self.tracker.current() if not _is_left_out(p))))

    def remaining(self) -> list[Diagnostic]:
        """The problems that a count of fixes names as left."""
        return list({p.diagnostic for p in self._heard(filter(_counts_in_a_turn, self.tracker.tracked))})

    def dismiss(self, diagnostic: Diagnostic) -> None:
        """Say no more about this problem, wherever edits move it."""
        self.tracker.catch_up()
        self.tracker.tracked.dismiss(diagnostic)

    def forget(self) -> None:
        """The model has lost its history: deliver again whatever still stands."""
        self.tracker.tracked.forget()
        self.said.clear()
        self.editor.forget()

    def needing_hints(self) -> list[Problem]:
        """The errors that have survived enough edits to be worth asking the server about."""
        self.tracker.catch_up()
        repeat_limit = self._repeat_limit()
        due = (p for p in self.tracker.current() if p.due and not p.diagnostic.from_editor)
        return sorted(filter(repeat_limit.needs_hints, due), key=self._urgency)

    def draft_turn(
        self,
        unchecked: Sequence[Unchecked] = (),
        notes: Iterable[str] = (),
        advice: Mapping[Diagnostic, Sequence[str]] | None = None,
        open_files: Sequence[str] = (),
    ) -> Draft | None:
        """*advice* holds the fix hints for repeated errors. With nothing to say, the turn ends at once."""
        self.tracker.catch_up()
        current = list(self.tracker.current())
        # An edited file that uses a missing package is checked only in part, even if its import is old.
        in_edited = (d for d in self.tracker.findings_in(self.just_edited()) if d.kind is DiagnosticKind.NOT_INSTALLED)
        notes = [*notes, *environment_notes([*(problem.diagnostic for problem in current), *in_edited])]
        # Where a check of ours is running, the editor's findings wait for it, so that none is told twice.
        pending = {item.path for item in unchecked if item.pending}
        current = [p for p in current if not (p.diagnostic.from_editor and p.diagnostic.path in pending)]
        problems = self._heard(filter(_counts_in_a_turn, current))
        broken, blocked = self._behind_syntax_errors(problems)
        # If a syntax error suppresses this edit's new errors, it is repeated. Otherwise the model would get
        # nothing, and assume success.
        hiding = {p.server for p in blocked if not p.told and self.edited_in_turn.get(p.diagnostic.path) == self.turn}
        due = self._by_diagnostic(
            p for p in problems if ((p.due and not p.is_given_up) or p.server in hiding) and p not in blocked
        )
        repeat_limit = self._repeat_limit()
        if any(self._is_doubtful(diagnostic) for diagnostic in due):
            notes = [*notes, NOT_CHOSEN]
        fixed = [
            problem
            for problem in self.tracker.tracked.gone
            if not problem.dismissed
            and (problem.server not in broken or problem.diagnostic.kind is DiagnosticKind.SYNTAX)
        ]
        content = AttachmentContent(
            listed=list(due),
            behind_syntax_error=sum(problem.told is None for problem in blocked) if due else 0,
            fixed=len({p.diagnostic for p in without_rival_findings(fixed, self.roles, lambda _: ())}),
            remaining=self.remaining(),
            older=self._older(due) if due or fixed else {},
            unchecked=unchecked,
            advice=advice or {},
            stuck={d: repeat_limit.tries(alike[0]) for d, alike in due.items() if repeat_limit.trips(alike[0])},
            notes=[note for note in dict.fromkeys(notes) if note not in self.said],
            open_files=open_files,
            unsaved=self.editor.due_unsaved(),
        )
        if not (due or fixed or unchecked or content.notes or open_files or content.unsaved):
            self.turn += 1
            return None
        return self._finish(content, due, fixed)

    def draft_stop(self, is_excused: Callable[[Diagnostic], object] = lambda _: False) -> Draft | None:
        """The problems that hold a stop, less the excused ones. None if each of them has held one before."""
        self.tracker.catch_up()
        problems = self._heard(
            p for p in self.tracker.current() if self._holds_a_stop(p) and not is_excused(p.diagnostic)
        )
        _, blocked = self._behind_syntax_errors(problems)
        holding = [problem for problem in problems if problem not in blocked]
        if all(problem.held_a_stop for problem in holding):
            return None
        listed = self._by_diagnostic(holding)
        draft = self._finish(
            AttachmentContent(listed=list(listed), behind_syntax_error=len(blocked), at_stop=True), listed
        )
        return draft.then(lambda _: self.tracker.tracked.note_held_stop(holding))

    def draft_failure(self, unchecked: Sequence[Unchecked], note: str) -> Draft:
        """Says that no result can be trusted now. Its commit changes nothing, so all that is due stays due."""
        content = AttachmentContent(unchecked=unchecked, notes=[note])
        text = self.caps.text_of(content)
        attachment = Attachment(text=text, diagnostics=(), omitted=0, fixed=0, unchecked=tuple(unchecked))
        return Draft(attachment, lambda: None, content, lambda _: self.draft_failure(unchecked, note))

    def fates(self, told: Attachment | None, *, at_stop: bool) -> dict[Diagnostic, str]:
        """What became of each new problem in the turn that has just ended, for the journal."""
        problems = list(self.tracker.current())
        _, blocked = self._behind_syntax_errors([p for p in problems if _counts_in_a_turn(p)])
        heard = set(self._heard(problems))
        fates = {d: "told again" if d.repeat else "told" for d in (told.diagnostics if told else ())}
        for problem in problems:
            if problem not in heard:
                fates.setdefault(problem.diagnostic, "dropped, since another checker speaks for its line")
            is_passed = at_stop and not self._holds_a_stop(problem)
            fates.setdefault(problem.diagnostic, _why_not_told(problem, problem in blocked, is_passed))
        return fates

    def _finish(
        self,
        wanted: AttachmentContent,
        problems: dict[Diagnostic, list[Problem]],
        fixed: Sequence[Problem] = (),
        part: AttachmentContent | None = None,
    ) -> Draft:
        content, repeat_limit = part or self.caps.fit(wanted), self._repeat_limit()

        def commit() -> None:
            tracked = self.tracker.tracked
            for diagnostic in content.listed:
                for problem in problems[diagnostic]:
                    if not content.at_stop:
                        tries, trips = repeat_limit.tries(problem), repeat_limit.trips(problem)
                        problem.note_try(tries, trips=trips, explained=diagnostic in content.advice)
                    tracked.record(problem, diagnostic)
            tracked.note_fixes_told(fixed)
            self.said.update(content.notes, map(repr, content.older))
            self.editor.note_told(content.open_files, content.unsaved)
            self.turn += 1

        attachment = Attachment(
            text=self.caps.text_of(content),
            diagnostics=tuple(content.listed),
            omitted=len(content.held_back) + content.behind_syntax_error,
            fixed=content.fixed,
            unchecked=tuple(content.unchecked),
            stuck=tuple(diagnostic for diagnostic in content.listed if diagnostic in content.stuck),
            has_open_files=bool(content.open_files),
        )
        return Draft(attachment, commit, wanted, partial(self._finish, wanted, problems, fixed))

    def _heard(self, problems: Iterable[Problem]) -> list[Problem]:
        return without_rival_findings(
            self.tracker.without_editors_echoes(problems), self.roles, self.tracker.checked_by
        )

    def _repeat_limit(self) -> RepeatLimit:
        return RepeatLimit(self.max_tries, {problem.diagnostic.path for problem in self.tracker.tracked.gone})

    def _by_diagnostic(self, problems: Iterable[Problem]) -> dict[Diagnostic, list[Problem]]:
        """Group the problems in the order of delivery. What two servers say alike is listed once."""
        found: dict[Diagnostic, list[Problem]] = {}
        for problem in sorted(problems, key=self._urgency):
            found.setdefault(evolve(problem.diagnostic, repeat=problem.is_repeat, cause=problem.cause), []).append(
                problem
            )
        return found

    def _urgency(self, problem: Problem) -> tuple[bool, int, bool, int, str, int, int]:
        d = problem.diagnostic
        last_edit = self.edited_in_turn.get(d.path, -1)
        return problem.is_repeat, d.severity.rank, d.maybe_old, -last_edit, d.path, d.text_line, d.column

    def _behind_syntax_errors(self, problems: Sequence[Problem]) -> tuple[set[str], set[Problem]]:
        """The servers that see a new syntax error in an edited file, and what probably follows from it."""
        shown: Counter[tuple[str, str]] = Counter()
        causes = set()
        for problem in problems:
            d = problem.diagnostic
            if d.kind is DiagnosticKind.SYNTAX and d.path in self.edited_in_turn and not d.maybe_old:
                shown[problem.server, d.path] += 1
                if shown[problem.server, d.path] <= SYNTAX_ERRORS_SHOWN:
                    causes.add(problem)
        broken = {server for server, _ in shown}
        return broken, {p for p in problems if p.server in broken and p not in causes}

    def _holds_a_stop(self, problem: Problem) -> bool:
        d = problem.diagnostic
        if problem.cause is not Author.OWN:
            return False
        if d.maybe_old or problem.is_given_up or _is_left_out(problem) or self._is_doubtful(d):
            return False
        if d.kind is DiagnosticKind.UNUSED:
            return d.weight in (Weight.BY_SEVERITY, Weight.FAILS)
        return d.fails_checks and d.kind is not DiagnosticKind.GENERATED

    def _is_doubtful(self, diagnostic: Diagnostic) -> bool:
        """A finding on a line that the agent did not write is trusted, whichever checker made it."""
        baseline = self.tracker.baseline
        is_own_line = baseline is None or baseline.edits.wrote(diagnostic.path, diagnostic.text_line)
        return diagnostic.kind is DiagnosticKind.DOUBTFUL and is_own_line

    def _older(self, listed: Iterable[Diagnostic]) -> dict[str, int]:
        in_view = {*(d.path for d in listed), *self.just_edited()}
        counts = {path: self.tracker.old_count(path) for path in sorted(in_view) if repr(path) not in self.said}
        return {path: count for path, count in counts.items() if count}


def environment_notes(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """What is said in place of the imports that cannot resolve, because their packages are not installed."""
    left_out = (d for d in diagnostics if d.kind.is_left_out)
    return list(
        dict.fromkeys(d.message if d.kind is DiagnosticKind.NOT_INSTALLED else NO_ENVIRONMENT for d in left_out)
    )


def _why_not_told(problem: Problem, is_blocked: bool, holds_no_stop: bool) -> str:
    reasons = {
        "dropped, dismissed by the application": problem.dismissed,
        "dropped, since there is no Python environment": problem.diagnostic.kind is DiagnosticKind.NO_ENVIRONMENT,
        "dropped, since a declared package is not installed": problem.diagnostic.kind is DiagnosticKind.NOT_INSTALLED,
        "dropped, since it survived `max_tries` edits": problem.is_given_up,
        "holds no stop, being a warning, doubtful, possibly old or from another's change": holds_no_stop,
        "held back for the stop, being an unused name": not _counts_in_a_turn(problem),
        "held back behind a syntax error": is_blocked,
        "held back by the caps": problem.due,
    }
    return next((reason for reason, applies in reasons.items() if applies), "told earlier")


def _is_left_out(problem: Problem) -> bool:
    return problem.is_ignored or problem.diagnostic.kind.is_left_out


def _counts_in_a_turn(problem: Problem) -> bool:
    """An unused name waits for the stop: the next edit usually uses it."""
    return not _is_left_out(problem) and (problem.diagnostic.kind is not DiagnosticKind.UNUSED or bool(problem.told))
