"""The one table of the files that scans follow."""

from collections.abc import Iterable, Mapping
from itertools import islice

from passive_lsp.files.content import Stamp

_MOST_ABSENT = 100  # files

Stamps = Mapping[str, Stamp | None]
"""The new stamps of the files that differ from the table. None is for a file that leaves it."""


class FileTable:
    """Owns the stamps of the last accepted scan, by the role in which each file is followed."""

    def __init__(self) -> None:
        self.sources: dict[str, Stamp] = {}
        """The files that git lists, or that are pinned. Their problems are reported."""
        self.inputs: dict[str, Stamp] = {}
        """The files that checkers only read."""
        self.pins: set[str] = set()
        """The files that are sources even if they are ignored: configuration, and whatever has been edited."""
        self._absent: dict[str, None] = {}  # The oldest comes first.

    def update(self, sources: Stamps, inputs: Stamps) -> None:
        """A role gets a new mapping when a file joins or leaves it, so another thread may go on reading the old one."""
        self.sources, self.inputs = _updated(self.sources, sources), _updated(self.inputs, inputs)

    def pin(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.pins.add(path)
            self._absent.pop(path, None)

    def expire_pins(self, absent: Iterable[str]) -> None:
        """A deleted file stays pinned only for a while, in case it is written again."""
        self._absent |= dict.fromkeys(filter(self.pins.__contains__, absent))
        for path in list(islice(self._absent, max(len(self._absent) - _MOST_ABSENT, 0))):
            del self._absent[path]
            self.pins.discard(path)


def _updated(stamps: dict[str, Stamp], differing: Stamps) -> dict[str, Stamp]:
    if any((stamp is None) == (path in stamps) for path, stamp in differing.items()):
        stamps = stamps.copy()
    for path, stamp in differing.items():
        if stamp:
            stamps[path] = stamp
        else:
            del stamps[path]
    return stamps
