"""Counts what one replay got right and wrong."""

import re
from collections import Counter

from attrs import frozen

from tests.benchmarks.accuracy.edits import Edit
from tests.benchmarks.common import judge
from tests.benchmarks.common.judge import Finding, Verdict

DEFAULT_WAIT = 2.0
_UNUSED = re.compile(r"declared and not used|imported (as \w+ )?and not used|(is|are) (declared but|never used|unused)")


@frozen
class Turn:
    number: int
    edit: Edit
    verdict: Verdict
    old: set[Finding]
    """There before the conversation."""
    caused: list[Finding]
    """Neither old, nor there before this edit."""
    is_harmless: bool
    """Nothing new stands before the edit, or after it."""


class Score:
    def __init__(self, verdicts, edits):
        self.counts, self.discrepancies, self.turns = Counter(), [], []
        was_clean = True
        for number, edit in enumerate(edits, 1):
            verdict = verdicts[number]
            old = set(judge.survivors(verdicts[0], verdict))
            carried = judge.survivors(verdicts[number - 1], verdict)
            new = [finding for finding in verdict.findings if finding not in old]
            was_old = self.turns[-1].old if self.turns else set(verdicts[0].findings)
            caused = [f for f in new if f not in carried or carried[f] in was_old]
            self.turns.append(Turn(number, edit, verdict, old, caused, was_clean and not new))
            was_clean = not new

    def judge_turn(self, turn, attachment, *, seconds):
        """Return the new errors that the turn did not name, each with the count that it belongs to."""
        self.counts.update(turns=1, slow=seconds > DEFAULT_WAIT, harmless=turn.is_harmless)
        if attachment and turn.is_harmless:
            self.counts["characters"] += len(attachment.text)
            self._note(turn, "text for a harmless edit", repr(attachment.text[:300]))
        told = self._judge_reports(turn, attachment)
        errors = [finding for finding in turn.caused if finding.severity == "error"]
        if turn.edit.kind == "syntax" and errors:
            # The fault is one error, told if any true report is in its file. All the rest follows from it.
            is_told = any(finding.path == turn.edit.path for finding in told)
            self.counts.update(errors=1, next_turn=is_told, by_stop=is_told)
            self.counts["behind_syntax"] += len(set(errors) - told) - (not is_told)
            if not is_told:
                self._note(turn, "syntax error not told", _describe(errors[0]))
            return []
        unsaid = []
        for finding in errors:
            if _UNUSED.search(finding.message):
                self.counts.update(unused=1, unused_by_stop=finding in told)
                unsaid += [] if finding in told else [(finding, "unused_by_stop")]
            else:
                self.counts.update(errors=1, next_turn=finding in told, by_stop=finding in told)
                unsaid += [] if finding in told else [(finding, "by_stop")]
        return unsaid

    def judge_stop(self, turn, attachment, unsaid):
        told = self._judge_reports(turn, attachment)
        for finding, count in unsaid:
            self.counts[count] += finding in told
            if finding not in told:
                self._note(turn, "not told by the stop", _describe(finding))
            elif count == "by_stop":
                self._note(turn, "told only at the stop", _describe(finding))

    def _judge_reports(self, turn, attachment):
        """Return the findings that the attachment names."""
        reports = attachment.diagnostics if attachment else ()
        meant = judge.meant(reports, turn.verdict)
        for report in reports:
            self.counts.update(reports=1, maybe_old=report.maybe_old)
            if report not in meant:
                is_beyond_javac = report.path.endswith(".java") and _UNUSED.search(report.message)
                fault = "unjudged" if report.path in turn.verdict.skipped or is_beyond_javac else "absent"
            elif meant[report] in turn.old:
                fault = "old_said_maybe" if report.maybe_old else "old"
            else:
                continue
            self.counts[fault] += 1
            self._note(turn, f"reported, {fault}", _describe(report))
        return set(meant.values())

    def _note(self, turn, fault, what):
        self.discrepancies.append(f"edit {turn.number} ({turn.edit.kind} {turn.edit.path}): {fault}: {what}")


def _describe(item):
    return f"{item.path}:{item.line}:{item.column} {item.severity} ({item.code}) {' '.join(item.message.split())[:200]}"
