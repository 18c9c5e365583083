"""The one table of the files that scans follow."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from itertools import islice

from passive_lsp.files.content import Stamp

_MOST_ABSENT = 100  # files

Stamps = Mapping[str, Stamp | None]
"""The new stamps of the files that differ from the table. None is for a file that leaves it."""


class Role(Enum):
    """Why a file is followed."""

    SOURCE = auto()
    """Git lists it, or it is pinned. Its problems are reported."""
    INPUT = auto()
    """Checkers only read it."""


class FileTable:
    """Owns the stamps of the last accepted scan, and the pins.

    A pinned file is a source even if it is ignored: configuration, and whatever has been edited.
    """

    def __init__(self) -> None:
        self._stamps: dict[Role, dict[str, Stamp]] = {role: {} for role in Role}
        self.pins: set[str] = set()
        self._absent: dict[str, None] = {}  # The oldest comes first.

    @property
    def sources(self) -> dict[str, Stamp]:
        return self._stamps[Role.SOURCE]

    @property
    def inputs(self) -> Mapping[str, Stamp]:
        return self._stamps[Role.INPUT]

    def update(self, role: Role, differing: Stamps) -> None:
        """A role gets a new mapping when a file joins or leaves it, so another thread may go on reading the old one."""
        stamps = self._stamps[role]
        if not stamps:
            stamps = {path: stamp for path, stamp in differing.items() if stamp} or stamps
        else:
            if any((stamp is None) == (path in stamps) for path, stamp in differing.items()):
                stamps = stamps.copy()
            for path, stamp in differing.items():
                if stamp:
                    stamps[path] = stamp
                else:
                    del stamps[path]
        self._stamps[role] = stamps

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
