"""The stored form of the change log, and of what one conversation makes of its steps.

`docs/maintainers/formats.md` describes it.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from passive_lsp.core.authors.attribution import Attribution, StepView
from passive_lsp.core.authors.change_log import ChangeLog, Claim, Lineage, Step
from passive_lsp.core.diagnostic import Author
from passive_lsp.core.edits import Change, Edits
from passive_lsp.files.secrets import Secrets

LOG_VERSION = 2

_T = TypeVar("_T")
_Text = Callable[[str | None], str | None]
_CLAIMS = {
    "unsure": Claim.UNSURE,
    "assumed": Claim.ASSUMED,
    "background": Claim.BACKGROUND,
    "command": Claim.COMMAND,
    "mentioned": Claim.TARGETED,
    "named": Claim.NAMED,
    "saved": Claim.SAVED,
}
_CLAIM_NAMES = {claim: name for name, claim in _CLAIMS.items()}


class Writer(Protocol):
    """Large values that seldom change are stored apart, once, and named in the record."""

    secrets: Secrets
    """It says what must not be written."""

    def text(self, text: str | None) -> str | None: ...
    def part(self, value: _T, encode: Callable[[_T], object]) -> str: ...


def change_row(change: Change, out: Writer) -> list[object]:
    """A withheld file is stored as changed or deleted, with an unknown past."""
    if out.secrets.is_withheld(change.path):
        change = Change(change.path, "", change.after and "", known=False)
    return [change.path, out.text(change.before), out.text(change.after), change.known]


def to_change(row: Any, text: _Text) -> Change:
    path, before, after, known = row
    return Change(path, text(before), text(after), known)


def encode_log(log: ChangeLog, out: Writer) -> dict[str, Any]:
    def claims(step: Step) -> list[object]:
        return [[lineage, _CLAIM_NAMES[claim]] for lineage, claim in step.claims.items()]

    rows = [[step.number, change_row(step.change, out), step.is_input, claims(step)] for step in log.steps]
    return {"version": LOG_VERSION, "steps": rows}


def decode_log(record: Any, text: _Text) -> list[Step]:
    if record["version"] not in range(1, LOG_VERSION + 1):
        raise ValueError(f"its format is version {record['version']}, and this release reads up to {LOG_VERSION}")
    return [
        Step(int(number), to_change(change, text), is_input, {tuple(who): _CLAIMS[claim] for who, claim in claims})
        for number, change, is_input, claims in record["steps"]
    ]


def encode_attribution(attribution: Attribution, out: Writer) -> dict[str, Any]:
    """A settled step is only named, since it is of no use once the log has dropped it."""
    rows = [
        [
            *(step.number, step.change.path),
            out.text("" if out.secrets.is_withheld(step.change.path) else view.earlier),
            *(view.author.value, view.is_brought, view.denied_at),
            change_row(step.change, out) if view.is_pending else None,
        ]
        for step, view in attribution.views.items()
    ]
    return {"steps": rows, "seen": attribution.seen, "checked": attribution.checked}


def decode_attribution(stored: Any, edits: Edits, lineage: Lineage, text: _Text) -> Attribution:
    views = {
        Step(int(number), to_change(pending, text) if pending else Change(path, None, None)): StepView(
            text(earlier), Author(author), bool(pending), is_brought, denied_at
        )
        for number, path, earlier, author, is_brought, denied_at, pending in stored["steps"]
    }
    return Attribution(edits, lineage, views, int(stored["seen"]), int(stored["checked"]))
