"""The interface of a watcher, whose defaults are the full scan.

Invariant: a watcher only narrows the search. A look at every file gives the same answer, and also finds the writes
that the system does not announce.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Suspects(NamedTuple):
    """What may have changed, as paths that count from the root."""

    files: set[str]
    folders: set[str]
    """The folders that came or went, each with a final slash. Anything below them may have changed."""
    listed: Mapping[str, None] | None = None
    """The files that git lists, from a watcher that answers for those, and not for the folders that it follows."""


class Watcher:
    """Names the files that a scan must look at. This one suspects them all, and so is the full scan."""

    is_live = False
    """Whether the system tells it of writes, so that asking it costs nothing."""

    @property
    def is_quiet(self) -> bool:
        """Whether `suspects` is known to have none."""
        return False

    def follow(self, folder: str) -> bool:
        """Report on the entries of *folder* from now on. Returns False if it will not, and raises OSError at a limit.

        The path is empty or ends with a slash. It may lead through links, and a folder may have several such names.
        """
        return False

    def unfollow(self, folder: str) -> None:
        pass

    def suspects(self) -> Suspects | None:
        """Covers every write that ended before the call. None means that every file must be looked at."""
        return None

    def close(self) -> None:
        pass
