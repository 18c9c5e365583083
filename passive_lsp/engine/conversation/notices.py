"""Tells the person, at a stop, what was not checked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from passive_lsp.core.render import Unchecked
from passive_lsp.engine.missing_result import MissingResult


class Notice(NamedTuple):
    """What to tell the person, which may be nothing. Call *commit* once the host has the text."""

    unchecked: list[Unchecked]
    awaiting_trust: list[str]
    commit: Callable[[], None]


class Notices:
    """Owns the record of the remarks on trust that the person knows. A file without a result is named at every stop."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def draft(self, missing: Sequence[MissingResult], awaiting_trust: Sequence[str] = ()) -> Notice:
        """*awaiting_trust* also says what was passed over for files that another program did check."""
        self._known &= set(awaiting_trust)  # A remark that has lapsed is news if it comes again.
        remarks = [remark for remark in awaiting_trust if remark not in self._known]
        return Notice([item.as_unchecked() for item in missing], remarks, lambda: self._known.update(remarks))
