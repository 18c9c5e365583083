"""Why a file has no result."""

from enum import Enum, auto

from attrs import frozen

from passive_lsp.core.render import Unchecked

INTERNAL_FAILURE = "passive-lsp failed with an internal error, which its log describes"
STILL_CHECKING = "still checking"


class Cause(Enum):
    """Decides how often the model hears of it."""

    PENDING = auto()
    """The check is still running. This is said once for each edit."""
    FILE_FAILED = auto()
    """This is said once for the file."""
    SERVER_FAILED = auto()
    """The server is missing or was given up. This is said once, whatever the file."""
    SERVER_UNHEALTHY = auto()
    """The server runs but cannot check. This is said after each edit that it would have called clean."""


@frozen
class MissingResult:
    """A file for which silence would not mean clean. *reason* is text for the model, and decides nothing."""

    path: str
    cause: Cause
    reason: str
    awaits_trust: bool = False

    @property
    def identity(self) -> tuple[str, str]:
        """What a conversation remembers in order to say this only once. It is part of the stored format."""
        if self.cause is Cause.PENDING:
            return self.path, STILL_CHECKING
        return "" if self.cause is Cause.SERVER_FAILED else self.path, self.reason

    def as_unchecked(self) -> Unchecked:
        return Unchecked(self.path, self.reason, self.cause is Cause.PENDING, self.awaits_trust)
