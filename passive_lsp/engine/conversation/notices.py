"""Tells the person, at a stop, what was not checked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from passive_lsp.core.render import notice_for_person
from passive_lsp.engine.missing_result import Cause, MissingResult


class Notice(NamedTuple):
    """A text for the person, which may be empty. Call *commit* once the host has it."""

    text: str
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
        text = notice_for_person(unchecked, [remark for remark in awaiting_trust if ("", remark) not in self._known])
        return Notice(text, lambda: self._known.update(failures))
