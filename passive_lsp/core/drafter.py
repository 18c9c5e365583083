"""The drafter, which fits the problems that their verdicts admit into one turn's text.

Invariant: a draft changes nothing until it is committed, so a failed hand-over loses nothing.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from attrs import define, evolve, field

from passive_lsp.core.attachment import Attachment, Draft
from passive_lsp.core.caps import Caps
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, Doubt, Effect
from passive_lsp.core.editor.findings import EditorRemarks
from passive_lsp.core.problems import Problem, RepeatLimit
from passive_lsp.core.render import AttachmentContent, Unchecked
from passive_lsp.core.rivals import Role, without_rival_findings
from passive_lsp.core.tracker import ProblemTracker
from passive_lsp.core.verdict import Tell

SYNTAX_ERRORS_SHOWN = 3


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

    def make_due_again(self, path: str) -> None:
        self.edited_in_turn[path] = self.turn
        self.tracker.make_due_again(path)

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
        believed = (p for p in self.tracker.current() if not any(doubt.hides for doubt in p.all_doubts))
        sure = (
            p for p in believed if p.verdict.holds_stop or not (p.diagnostic.at_stop and p.verdict.tell is Tell.NEVER)
        )
        return list(self._by_diagnostic(self._heard(sure)))

    def remaining(self) -> list[Diagnostic]:
        """The problems that a count of fixes names as left."""
        followed = (p for p in self.tracker.tracked if p.verdict.tell is not Tell.NEVER and not p.diagnostic.at_stop)
        return list({problem.diagnostic for problem in self._heard(followed)})

    def dismiss(self, diagnostic: Diagnostic) -> None:
        """Say no more about this problem, wherever edits move it."""
        self.tracker.catch_up()
        self.tracker.tracked.dismiss(diagnostic)

    def forget(self) -> None:
        """The model has lost its history: deliver again whatever still stands."""
        self.tracker.tracked.forget()
        self.said.clear()
        self.editor.forget()

    def has_new_errors(self) -> bool:
        """Whether the next turn would tell an error that holds a stop."""
        self.tracker.catch_up()
        return any(p.due and p.verdict.tell is Tell.NOW and p.verdict.holds_stop for p in self.tracker.current())

    def needing_hints(self) -> list[Problem]:
        """The errors that have survived enough edits to be worth asking the server about."""
        self.tracker.catch_up()
        repeat_limit = self._repeat_limit()
        due = (
            p for p in self.tracker.current() if p.due and p.verdict.tell is Tell.NOW and not p.diagnostic.from_editor
        )
        return sorted(filter(repeat_limit.needs_hints, due), key=self._urgency)

    def draft_turn(
        self,
        unchecked: Sequence[Unchecked] = (),
        notes: Iterable[str] = (),
        fix_hints: Mapping[Diagnostic, Sequence[str]] | None = None,
        open_files: Sequence[str] = (),
        pending: Collection[str] = (),
    ) -> Draft | None:
        """*fix_hints* are for repeated errors, and *pending* are the files whose checks are running.

        With nothing to say, the turn ends at once.
        """
        self.tracker.catch_up()
        current = list(self.tracker.current())
        in_edited = (doubt for d in self.tracker.findings_in(self.just_edited()) for doubt in d.doubts)
        notes = [*notes, *notes_in_place(doubt for problem in current for doubt in problem.doubts)]
        notes += [doubt.note for doubt in in_edited if doubt.effect is Effect.GAP]
        # Where a check of ours is running, the editor's findings wait for it, so that none is told twice.
        current = [p for p in current if not (p.diagnostic.from_editor and p.diagnostic.path in pending)]
        problems = self._heard(filter(_is_news_or_told, current))
        broken, blocked = self._behind_syntax_errors(problems)
        # If a syntax error suppresses this edit's new errors, it is repeated. Otherwise the model would get
        # nothing, and assume success.
        hiding = {p.server for p in blocked if not p.told and self.edited_in_turn.get(p.diagnostic.path) == self.turn}
        due = self._by_diagnostic(
            p for p in problems if ((p.due and p.verdict.tell is Tell.NOW) or p.server in hiding) and p not in blocked
        )
        repeat_limit = self._repeat_limit()
        notes += [doubt.note for alike in due.values() for doubt in alike[0].doubts if doubt.note]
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
            fix_hints=fix_hints or {},
            stuck={d: repeat_limit.tries(alike[0]) for d, alike in due.items() if repeat_limit.trips(alike[0])},
            notes=[note for note in dict.fromkeys(notes) if note not in self.said],
            open_files=open_files,
            unsaved=self.editor.due_unsaved(),
        )
        if not (due or fixed or unchecked or content.notes or open_files or content.unsaved):
            self.turn += 1
            return None
        return self._finish(content, due, fixed)

    def holding(self) -> list[Problem]:
        """What a command repeats of a problem that was dismissed or given up is left out."""
        current = list(self.tracker.current())
        settled = {(p.diagnostic.path, p.diagnostic.line) for p in self.tracker.tracked if p.dismissed or p.is_given_up}
        repeats = {p for p in current if p.diagnostic.at_stop and (p.diagnostic.path, p.diagnostic.line) in settled}
        return self._heard(p for p in current if p.verdict.holds_stop and p not in repeats)

    def draft_stop(self, notes: Sequence[str] = ()) -> Draft | None:
        """The problems that hold a stop, as of the tracker's last `catch_up`. None if each has held one before."""
        problems = self.holding()
        broken, blocked = self._behind_syntax_errors(problems)
        if broken:  # A formatter fails on a file that it cannot parse.
            problems = [problem for problem in problems if problem.diagnostic.line]
        holding = [problem for problem in problems if problem not in blocked]
        if all(problem.held_a_stop for problem in holding):
            return None
        listed = self._by_diagnostic(holding)
        content = AttachmentContent(listed=list(listed), behind_syntax_error=len(blocked), notes=notes, at_stop=True)
        draft = self._finish(content, listed)
        return draft.then(lambda _: self.tracker.tracked.mark_held_stop(holding))

    def draft_failure(self, unchecked: Sequence[Unchecked], note: str) -> Draft:
        """Says that no result can be trusted now. Its commit changes nothing, so all that is due stays due."""
        content = AttachmentContent(unchecked=unchecked, notes=[note])
        text = self.caps.text_of(content)
        attachment = Attachment(text=text, diagnostics=(), omitted=0, fixed=0, unchecked=tuple(unchecked))
        return Draft(attachment, lambda: None, content, lambda _: self.draft_failure(unchecked, note))

    def fates(self, told: Attachment | None, *, at_stop: bool) -> dict[Diagnostic, str]:
        """What became of each new problem in the turn that has just ended, for the journal."""
        problems = list(self.tracker.current())
        admitted = [p for p in problems if (p.verdict.holds_stop if at_stop else _is_news_or_told(p))]
        heard = self._heard(admitted)
        _, blocked = self._behind_syntax_errors(heard)
        waiting = {p: "held back by the caps" for p in heard if p.due and not p.is_given_up}
        waiting |= dict.fromkeys(blocked, "held back behind a syntax error")
        waiting |= dict.fromkeys(set(admitted).difference(heard), "dropped, since another checker speaks for its line")
        fates = {d: "told again" if d.repeat else "told" for d in (told.diagnostics if told else ())}
        for problem in problems:
            fates.setdefault(problem.diagnostic, waiting.get(problem) or problem.verdict.fate(at_stop=at_stop))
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
                        problem.count_try(tries, trips=trips, explained=diagnostic in content.fix_hints)
                    tracked.record(problem, diagnostic)
            tracked.drop_told_fixes(fixed)
            self.said.update(content.notes, map(repr, content.older))
            self.editor.mark_told(content.open_files, content.unsaved)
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

    def _older(self, listed: Iterable[Diagnostic]) -> dict[str, int]:
        in_view = {*(d.path for d in listed), *self.just_edited()}
        counts = {path: self.tracker.old_count(path) for path in sorted(in_view) if repr(path) not in self.said}
        return {path: count for path, count in counts.items() if count}


def notes_in_place(doubts: Iterable[Doubt]) -> list[str]:
    """What is said in place of the findings that these doubts hide."""
    return list(dict.fromkeys(doubt.note for doubt in doubts if doubt.hides and doubt.note))


def _is_news_or_told(problem: Problem) -> bool:
    """A problem that was given up is not listed again, but still silences its rivals and what follows from it."""
    return problem.verdict.tell is Tell.NOW or (problem.verdict.tell is Tell.IN_COUNTS and problem.told is not None)
