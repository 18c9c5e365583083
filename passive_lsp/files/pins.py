"""The files that scans cover even if they are ignored: configuration, and whatever has been edited."""

from collections.abc import Iterable
from itertools import islice

_MOST_ABSENT = 100  # files


class Pins:
    """Owns the set of pinned paths. A deleted file stays pinned only for a while, in case it is written again."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self._absent: dict[str, None] = {}  # The oldest comes first.

    def add(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.paths.add(path)
            self._absent.pop(path, None)

    def remove(self, paths: Iterable[str]) -> None:
        self.paths.difference_update(paths)

    def note_absent(self, paths: Iterable[str]) -> None:
        self._absent |= dict.fromkeys(filter(self.paths.__contains__, paths))
        for path in list(islice(self._absent, max(len(self._absent) - _MOST_ABSENT, 0))):
            del self._absent[path]
            self.paths.discard(path)
