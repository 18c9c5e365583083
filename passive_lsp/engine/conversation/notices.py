"""Tells the person, at a stop, what was not checked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from passive_lsp.core.render import Unchecked
from passive_lsp.engine.missing_result import Cause, MissingResult


class Notice(NamedTuple):
    """What to tell the person, which may be nothing. Call *commit* once the host has the text."""

    unchecked: list[Unchecked]
    awaiting_trust: list[str]
    commit: Callable[[], None]


class Notices:
    """Owns the record of which failures the person knows of. Without it, every stop would repeat them."""

    def __init__(self) -> None:
        self._known: set[tuple[str, str]] = set()

    def draft(self, missing: Sequence[MissingResult], awaiting_trust: Sequence[str] = ()) -> Notice:
        """*awaiting_trust* also says what was passed over for files that another program did check."""
        failures = {item.identity for item in missing if item.cause is not Cause.PENDING}
        failures.update(("", remark) for remark in awaiting_trust)
        self._known &= failures  # A failure that has passed is news if it comes again.
        unchecked = [item.as_unchecked() for item in missing if item.identity not in self._known]
        remarks = [remark for remark in awaiting_trust if ("", remark) not in self._known]
        return Notice(unchecked, remarks, lambda: self._known.update(failures))
