"""Holds what a session was told against what CI says."""

import re
from collections import Counter

from attrs import define, field, frozen

from tests.benchmarks.field import told
from tests.benchmarks.field.ci import Outcome
from tests.benchmarks.field.script import HARMLESS, MAY_STAY, Edit

_UNUSED = re.compile(r"(and|but) (not|never) (used|read)|never used|[Uu]nused|is not accessed")
_UNCLOSED = re.compile(r"'}' expected|file ends")
_LONGEST_STATEMENT = 30  # lines


@frozen
class Round:
    """One edit of the script, with CI's outcome before and after it."""

    number: int
    edit: Edit
    changed: dict[str, str]
    before: Outcome
    after: Outcome

    @property
    def stays(self):
        return self.edit.kind in MAY_STAY and not self.after.fails

    @property
    def own_error_lines(self):
        """Without a type checker, a linter's errors must do."""
        errors = self.after.type_errors or self.after.errors
        return {e.line for e in errors if e.path == self.edit.path and e.line and not _UNUSED.search(e.message)}


@define
class Figures:
    """All that is measured on one project. Times are in seconds."""

    name: str
    checked_by: str
    lines: int
    is_monorepo: bool = False
    counts: Counter = field(factory=Counter, converter=Counter)
    turns: list[float] = field(factory=list)
    stops: list[tuple[float, float]] = field(factory=list)
    """Each with the rival's time for the same state."""
    cold: float | None = None
    bare_cold: float | None = None
    megabytes: int = 0
    """That of the servers, once they are at rest after the session."""
    bare_megabytes: int = 0
    peak_megabytes: int = 0
    """That of the daemon and all below it, with the commands that it runs for a stop."""
    ci_megabytes: int = 0


class Score:
    """*note* gets each line of the transcript."""

    def __init__(self, figures, rounds, line_slack, note):
        self.figures, self._counts, self._slack, self._note = figures, figures.counts, line_slack, note
        figures.ci_megabytes = max(one.after.megabytes for one in rounds)

    def note_bare(self, round_, cold, megabytes):
        self._note("bare: " + ", ".join(f"{answer['name']} {answer['seconds']:.2f} s" for answer in cold))
        right = [answer for answer in cold if self._names_own_error(round_, answer["lines"])]
        finding = [answer["seconds"] for answer in [one for one in right if one["is_chosen"]] or right]
        self.figures.bare_cold, self.figures.bare_megabytes = min(finding, default=None), megabytes

    def judge_cold_turn(self, round_, reply, seconds):
        """Returns whether the edit's error has now been told."""
        if reply.text:
            self._show(round_, f"cold, at {seconds:.2f} s", reply)
        reports = self._judge_reports(round_.after, reply)
        if self._names_own_error(round_, [report.line for report in reports if report.path == round_.edit.path]):
            self.figures.cold = seconds
        return self.figures.cold is not None

    def note_cold_miss(self, round_):
        self._fault("never_told", f"the first edit, to {round_.edit.path}, from cold")

    def note_memory(self, servers, peak):
        running = [server for server in servers if server["memory_mb"]]
        self._note("At rest: " + ", ".join(f"{server['name']} {server['memory_mb']} MB" for server in running))
        self.figures.megabytes, self.figures.peak_megabytes = sum(server["memory_mb"] for server in running), peak

    def for_busy_machine(self, rounds):
        """A score for another session, from which `take_busy` keeps some counts."""
        self._note("With all cores busy:")
        return Score(Figures("", "", 0), rounds, self._slack, self._note)

    def take_busy(self, busy):
        names = ("characters", "idle_characters", "stops", "false_holds", "missed_holds")
        self._counts.update({f"busy_{name}": busy.figures.counts[name] for name in names})

    def judge_turn(self, round_, reply, moment):
        """A turn before the round's edit."""
        if reply.text or reply.seconds > 1:
            self._show(round_, moment, reply)
        self._count_text(reply)
        self._judge_reports(round_.before, reply)

    def judge_edit(self, round_, reply):
        reports = self._judge_edit_turn(round_, round_.after, reply, "edit")
        errors = {(e.path, e.line): e for e in round_.after.type_errors}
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
        self._show(round_, f"stop (the rival took {round_.after.seconds:.2f} s)", reply)
        self._count_text(reply)
        self._judge_reports(round_.after, reply)
        self._counts.update(stops=1, held=bool(reply.text), due=bool(round_.after.errors))
        self.figures.stops.append((reply.seconds, round_.after.seconds))
        if reply.text and not round_.after.fails:
            self._fault("false_holds", "the checks pass")
        elif round_.after.errors and not reply.text:
            self._counts.update(out_of_time=told.is_pending(reply.notice))
            self._fault("missed_holds", "; ".join(f"{e.path}:{e.line} {e.message}" for e in round_.after.errors))

    def _judge_edit_turn(self, round_, outcome, reply, moment):
        self._show(round_, moment, reply)
        self.figures.turns.append(reply.seconds)
        self._count_text(reply)
        if round_.edit.kind in HARMLESS and not outcome.new and round_.stays:
            self._counts.update(harmless_characters=len(reply.text))
        return self._judge_reports(outcome, reply)

    def _count_text(self, reply):
        self._counts.update(characters=len(reply.text), idle_characters=told.idle_characters(reply.text))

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
            elif report.path in outcome.unreached or outcome.fails_tests:
                self._counts.update(unjudged=1)
            else:
                self._fault("absent", place)
        return true

    def _is_near(self, report, finding):
        """A formatter's finding has no line, and stands only for a formatter's report."""
        # Some put the end of a file on its last line, and some on the line after.
        slack = max(self._slack, bool(_UNCLOSED.search(finding.message)))
        is_at_line = abs(report.line - finding.line) <= slack if finding.line else told.is_layout(report)
        # gopls names the end of a call, where the compiler names its start.
        is_in_statement = (
            "arguments in call" in finding.message and 0 < report.line - finding.line <= _LONGEST_STATEMENT
        )
        return report.path == finding.path and (is_at_line or (is_in_statement and finding.message in report.message))

    def _names_own_error(self, round_, lines):
        return any(abs(line - own) <= self._slack for line in lines for own in round_.own_error_lines)

    def _show(self, round_, moment, reply):
        self._note(f"{round_.number} {round_.edit.kind} {round_.edit.path}: {moment}, {reply.seconds:.2f} s")
        for line in (*reply.text.splitlines(), *reply.notice.splitlines()):
            self._note(f"    {line}")

    def _fault(self, count, what):
        self._counts[count] += 1
        self._note(f"  FAULT {count}: {' '.join(what.split())[:200]}")
