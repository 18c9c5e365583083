"""Holds what a session was told against what CI says."""

import re
from collections import Counter

from attrs import define, field, frozen

from tests.benchmarks.field import told
from tests.benchmarks.field.ci import Outcome
from tests.benchmarks.field.script import KEPT, Edit

_UNUSED = re.compile(r"(and|but) (not|never) (used|read)|never used|[Uu]nused|is not accessed")


@frozen
class Round:
    """One edit of the script, with CI's outcome before and after it."""

    number: int
    edit: Edit
    changed: dict[str, str]
    before: Outcome
    after: Outcome

    @property
    def own_error_lines(self):
        return {e.line for e in self.after.errors if e.path == self.edit.path and not _UNUSED.search(e.message)}


@define
class Figures:
    """All that is measured on one project. Times are in seconds."""

    name: str
    checked_by: str
    lines: int
    counts: Counter = field(factory=Counter, converter=Counter)
    turns: list[float] = field(factory=list)
    ci_runs: list[float] = field(factory=list)
    body_stops: list[float] = field(factory=list)
    file_checks: list[float] = field(factory=list)
    cold: float | None = None
    bare_cold: float | None = None
    megabytes: int = 0
    ci_megabytes: int = 0


class Score:
    """*note* gets each line of the transcript."""

    def __init__(self, figures, rounds, line_slack, note):
        self.figures, self._counts, self._slack, self._note = figures, figures.counts, line_slack, note
        figures.ci_runs = [one.after.seconds for one in rounds]
        figures.ci_megabytes = max(one.after.megabytes for one in rounds)

    def note_bare(self, round_, cold, warm):
        self._note("bare: " + ", ".join(f"{answer['name']} {answer['seconds']:.2f} s" for answer in cold))
        finding = [answer["seconds"] for answer in cold if self._names_own_error(round_, answer["lines"])]
        self.figures.bare_cold, self.figures.file_checks = min(finding, default=None), warm

    def judge_cold_turn(self, round_, reply, seconds):
        """Returns whether the edit's error has now been told."""
        if not told.is_only_pending(reply.text):
            self._show(round_, f"cold, at {seconds:.2f} s", reply)
        reports = self._judge_reports(round_.after, reply)
        if self._names_own_error(round_, [report.line for report in reports if report.path == round_.edit.path]):
            self.figures.cold = seconds
        return self.figures.cold is not None

    def note_cold_miss(self, round_):
        self._fault("never_told", f"the first edit, to {round_.edit.path}, from cold")

    def note_memory(self, megabytes):
        self.figures.megabytes = megabytes

    def judge_turn(self, round_, reply, moment):
        """A turn before the round's edit."""
        if reply.text or reply.seconds > 1:
            self._show(round_, moment, reply)
        self._judge_reports(round_.before, reply)

    def judge_edit(self, round_, reply):
        reports = self._judge_edit_turn(round_, round_.after, reply, "edit")
        standing = {(error.path, error.line) for error in round_.before.errors}
        errors = {(e.path, e.line): e for e in round_.after.errors if (e.path, e.line) not in standing}
        if round_.edit.kind == "syntax" and errors:  # The fault is one error, and all the rest follows from it.
            self._counts.update(errors=1)
            if any(report.path == round_.edit.path for report in reports):
                self._counts.update(next_turn=1)
            else:
                self._fault("late", "the syntax error")
            return
        wanted = [error for error in errors.values() if not _UNUSED.search(error.message)]
        unsaid = [error for error in wanted if not any(self._is_near(report, error) for report in reports)]
        capped = min(told.held_back(reply.text), len(unsaid))
        self._counts.update(errors=len(wanted) - capped, next_turn=len(wanted) - len(unsaid), capped=capped)
        for error in unsaid[capped:]:
            self._fault("late", f"{error.path}:{error.line} {error.message}")

    def judge_repair(self, round_, reply):
        self._judge_edit_turn(round_, round_.before, reply, "repair")

    def judge_stop(self, round_, reply):
        self._show(round_, "stop", reply)
        self._judge_reports(round_.after, reply)
        self._counts.update(stops=1, held=bool(reply.text))
        if round_.edit.kind == "body" and not round_.after.errors:
            self.figures.body_stops.append(reply.seconds)
        # A stop is held once for each problem, so those that an earlier edit has left do not count again.
        is_due = len(round_.after.errors) > len(round_.before.errors)
        if reply.text and not round_.after.fails:
            self._fault("false_holds", "CI passes")
        elif is_due and not reply.text:
            self._fault("out_of_time" if told.is_pending(reply.notice) else "missed_holds", "CI fails")

    def _judge_edit_turn(self, round_, outcome, reply, moment):
        self._show(round_, moment, reply)
        self.figures.turns.append(reply.seconds)
        self._counts.update(turns=1, only_pending=told.is_only_pending(reply.text))
        if round_.edit.kind in KEPT and not outcome.new:
            self._counts.update(harmless=1, characters=len(reply.text))
        return self._judge_reports(outcome, reply)

    def _judge_reports(self, outcome, reply):
        """Returns those that are true and new."""
        true = []
        for report in told.reports(reply.text):
            self._counts.update(reports=1)
            place = f"{report.path}:{report.line} {report.message}"
            if any(self._is_near(report, finding) for finding in outcome.new):
                true.append(report)
            elif any(self._is_near(report, finding) for finding in outcome.old):
                self._fault("old", place)
            elif report.path in outcome.unreached or outcome.fails_elsewhere:
                self._counts.update(unjudged=1)
            else:
                self._fault("absent", place)
        return true

    def _is_near(self, report, finding):
        return report.path == finding.path and abs(report.line - finding.line) <= self._slack

    def _names_own_error(self, round_, lines):
        return any(abs(line - own) <= self._slack for line in lines for own in round_.own_error_lines)

    def _show(self, round_, moment, reply):
        self._note(f"{round_.number} {round_.edit.kind} {round_.edit.path}: {moment}, {reply.seconds:.2f} s")
        for line in (*reply.text.splitlines(), *reply.notice.splitlines()):
            self._note(f"    {line}")

    def _fault(self, count, what):
        self._counts[count] += 1
        self._note(f"  FAULT {count}: {' '.join(what.split())[:200]}")
