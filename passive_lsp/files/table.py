"""The one table of the files that scans follow."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

from passive_lsp.files.content import Stamp
from passive_lsp.files.scan_result import FileEvent

_MOST_ABSENT = 100  # files

Stamps = Mapping[str, Stamp | None]
"""The new stamps of the files that differ from the table. None is for a file that leaves it."""


class FileTable:
    """Owns the stamps of the last accepted scan, by the role in which each file is followed."""

    def __init__(self) -> None:
        self.sources: dict[str, Stamp] = {}
        """The files that git lists, or that are pinned. Their problems are reported."""
        self.folders = Counter[str]()
        """How many sources each folder holds, at any depth. One that holds none is left out."""
        self.inputs: dict[str, Stamp] = {}
        """The files that checkers only read."""
        self.pins: set[str] = set()
        """The files that are sources even if they are ignored: configuration, and whatever has been edited."""
        self._absent: dict[str, None] = {}  # The oldest comes first.

    def update(self, sources: Stamps, inputs: Stamps) -> None:
        """A role gets a new mapping when a file joins or leaves it, so another thread may go on reading the old one."""
        for folder, gain in self._gains(sources).items():
            if files := self.folders.pop(folder, 0) + gain:
                self.folders[folder] = files
        self.sources, self.inputs = _updated(self.sources, sources), _updated(self.inputs, inputs)

    def folder_events(self, sources: Stamps) -> dict[str, FileEvent]:
        """The folders that this update would give their first source, or leave with none."""
        events = {}
        for folder, gain in sorted(self._gains(sources).items()):
            had, has = bool(self.folders[folder]), bool(self.folders[folder] + gain)
            if had != has:
                events[folder] = FileEvent.between(had, has)
        return events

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

    def _gains(self, sources: Stamps) -> Counter[str]:
        gains = _files_below(path for path, stamp in sources.items() if stamp and path not in self.sources)
        gains.subtract(_files_below(path for path, stamp in sources.items() if not stamp and path in self.sources))
        return gains


def _files_below(paths: Iterable[str]) -> Counter[str]:
    """How many of these files each folder holds, at any depth."""
    below = Counter[str]()
    for folder, files in Counter(path.rpartition("/")[0] for path in paths).items():
        while folder:
            below[folder] += files
            folder = folder.rpartition("/")[0]
    return below


def _updated(stamps: dict[str, Stamp], differing: Stamps) -> dict[str, Stamp]:
    if any((stamp is None) == (path in stamps) for path, stamp in differing.items()):
        stamps = stamps.copy()
    for path, stamp in differing.items():
        if stamp:
            stamps[path] = stamp
        else:
            del stamps[path]
    return stamps
