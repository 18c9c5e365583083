"""The verdict on a problem: when it is told, whether it holds a stop, and why.

Invariant: the report, the stop and the journal all use `verdict_on`, and a doubt can only make its answer milder.
"""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from passive_lsp.core.diagnostic import Author, Diagnostic, DiagnosticKind, Doubt
from passive_lsp.core.edits import Edits


class Tell(Enum):
    """When the model hears of a problem."""

    NOW = auto()
    AT_STOP = auto()
    IN_COUNTS = auto()
    """It is not listed, but a count of fixes names it among those that remain."""
    NEVER = auto()


class Verdict(NamedTuple):
    """The answer of `verdict_on`. *reason* is for the journal, and decides nothing."""

    tell: Tell
    holds_stop: bool
    reason: str

    def fate(self, *, at_stop: bool) -> str:
        """The journal's words for a problem that this turn did not list."""
        if self.tell in (Tell.NEVER, Tell.IN_COUNTS):
            return f"dropped, since {self.reason}"
        if at_stop:
            return "told earlier" if self.holds_stop else f"holds no stop, since {self.reason}"
        return "told earlier" if self.tell is Tell.NOW else f"held back for the stop, since {self.reason}"


class History(NamedTuple):
    """What one conversation knows of a problem, beyond its diagnostic."""

    cause: Author = Author.OWN
    is_muted: bool = False
    is_dismissed: bool = False
    was_told: bool = False
    is_given_up: bool = False


def verdict_on(diagnostic: Diagnostic, doubts: Collection[Doubt], history: History) -> Verdict:
    if history.is_dismissed:
        return Verdict(Tell.NEVER, False, "the application dismissed it")
    if history.is_muted:
        return Verdict(Tell.NEVER, False, "it is somebody else's matter")
    if hiding := next((doubt for doubt in doubts if doubt.hides), None):
        return Verdict(Tell.NEVER, False, hiding.reason)
    if history.is_given_up:
        return Verdict(Tell.IN_COUNTS, False, "it survived `max_tries` edits")
    excuse = _excuse(diagnostic, doubts, history.cause)
    if diagnostic.at_stop and not excuse:
        return Verdict(Tell.AT_STOP, True, "its check reports at the stop")
    is_worth_a_doubt = diagnostic.line and diagnostic.kind is not DiagnosticKind.LAYOUT
    if excuse and not (is_worth_a_doubt and (diagnostic.fails_checks or not diagnostic.at_stop)):
        return Verdict(Tell.NEVER, False, excuse)
    if diagnostic.kind is not DiagnosticKind.UNUSED or history.was_told:
        return Verdict(Tell.NOW, not excuse, excuse or "it fails the project's checks")
    if not excuse:
        return Verdict(Tell.AT_STOP, True, "it is an unused name, which the next edit may use")
    return Verdict(
        Tell.IN_COUNTS if diagnostic.fails_checks else Tell.NEVER, False, f"it is an unused name, and {excuse}"
    )


def standing_doubts(diagnostic: Diagnostic, edits: Edits) -> tuple[Doubt, ...]:
    """The diagnostic's doubts, less those that a conversation's *edits* refute."""
    is_written = bool(diagnostic.doubts) and edits.wrote(diagnostic.path, diagnostic.text_line)

    def is_refuted(doubt: Doubt) -> bool:
        """In new code a removal may be a coincidence. So there it lets a problem be told, but not hold a stop."""
        return bool(doubt.definition) and (doubt.hides or not is_written) and edits.removed(doubt.definition)

    return tuple(doubt for doubt in diagnostic.doubts if not is_refuted(doubt))


def _excuse(diagnostic: Diagnostic, doubts: Collection[Doubt], cause: Author) -> str:
    """Why a problem holds no stop. It is empty if it holds one."""
    if cause is not Author.OWN:
        return "it comes from somebody else's change" if cause is Author.OTHER else "its author is unknown"
    if diagnostic.maybe_old:
        return "it may be older than the conversation"
    if not diagnostic.fails_checks:
        return "no check of the project's is known to fail on it"
    return next((doubt.reason for doubt in doubts), "")
