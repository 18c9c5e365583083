"""Decides which texts are kept in memory, and so in the state folder too."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Protocol

from attrs import define, field

from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.content import MAX_SOURCE_BYTES, MISNAMED, SIZE, Stamp, Unreadable, is_misnamed, read_source
from passive_lsp.files.places import Places

MAX_SOURCE_CHARACTERS, MAX_DATA_CHARACTERS, MAX_INPUT_CHARACTERS = 64 * 2**20, 8 * 2**20, 16 * 2**20
SMALL_BATCH = 2**20
"""This much of one file type is the most data that one scan keeps, and is read without asking who can use it."""
_FEW_FILES = 100
_DATA = (".json", ".jsonc", ".json5", ".yaml", ".yml", ".xml")


class TextReaders(Protocol):
    """Knows which files the workspace's checkers can use. The scanning thread calls it."""

    def is_configuration(self, path: str) -> bool: ...

    def can_use(self, paths: Collection[str], listed: Collection[str]) -> bool:
        """Whether a checker checks or imports files such as *paths*, which are of one type. *listed* are all files."""


@define
class Reading:
    """What became of each of some files. One that has vanished is in none of the fields."""

    texts: dict[str, str] = field(factory=dict)
    unreadable: dict[str, str] = field(factory=dict)
    unused: set[str] = field(factory=set)
    past_budget: set[str] = field(factory=set)


class TextBudget:
    """Owns the count of what is kept. Without *readers*, every file is of use."""

    def __init__(self, root: Path, places: Places, readers: TextReaders | None) -> None:
        self._root, self._places, self._readers = root, places, readers
        self._sizes: dict[str, int] = {}
        self._input_sizes: dict[str, int] = {}
        self.room_for_inputs = MAX_INPUT_CHARACTERS
        self._room = {False: MAX_SOURCE_CHARACTERS, True: MAX_DATA_CHARACTERS}  # The key is `_is_data`.

    def read_edits(self, paths: Collection[str], stamps: Mapping[str, Stamp], listed: Collection[str]) -> Reading:
        """Those of *paths* without a stamp are gone. A few edits count even without a checker, which may come next."""
        reading = self.read(stamps, listed, unasked=SMALL_BATCH)
        for kind, gone in self._by_type(path for path in paths if path not in stamps).items():
            if len(gone) > _FEW_FILES and not self._can_use(kind, gone, listed):
                reading.unused.update(gone)
        return reading

    def read(self, stamps: Mapping[str, Stamp], listed: Collection[str], *, unasked: int = -1) -> Reading:
        """Read the files that fit. Up to *unasked* bytes of one type are read whether or not a checker can use them."""
        if not stamps:
            return Reading()
        reading, room = Reading(), self._room.copy()
        for path in stamps:
            room[self._is_data(path)] += self._sizes.get(path, 0)
        reading.unreadable |= dict.fromkeys(filter(is_misnamed, stamps), MISNAMED)
        batches = self._by_type(path for path in stamps if path not in reading.unreadable)
        sizes = {kind: sum(stamps[path][SIZE] for path in paths) for kind, paths in batches.items()}
        for kind in sorted(batches, key=lambda kind: (bool(kind), sizes[kind])):
            paths, is_data = batches[kind], kind in _DATA
            if sizes[kind] > unasked and not self._can_use(kind, paths, listed):
                reading.unused.update(paths)
            else:
                share = min(room[is_data], SMALL_BATCH) if is_data else room[is_data]
                room[is_data] -= self._read_within(share, _lightest_first(paths, stamps), stamps, reading)
        return reading

    def count_kept(self, texts: Mapping[str, str | None]) -> None:
        """None frees what a file took."""
        for path, text in texts.items():
            self._room[self._is_data(path)] += self._sizes.pop(path, 0) - len(text or "")
            if text:
                self._sizes[path] = len(text)

    def admit_input(self, path: str, text: str | None) -> bool:
        """Free what an input took, and count its new text. Returns False if there is none, or no room for it."""
        self.room_for_inputs += self._input_sizes.pop(path, 0)
        if text is None or len(text) > self.room_for_inputs:
            return False
        self._input_sizes[path] = len(text)
        self.room_for_inputs -= len(text)
        return True

    def _read_within(self, room: int, paths: Iterable[str], stamps: Mapping[str, Stamp], reading: Reading) -> int:
        """Returns how many characters were kept."""
        taken = 0
        for path in paths:
            # A notebook's size says little about its code, and a file that is too large must be named as such.
            size = 1 if is_notebook(path) or stamps[path][SIZE] > MAX_SOURCE_BYTES else stamps[path][SIZE]
            if taken + size > room:
                reading.past_budget.add(path)
                continue
            try:
                if (text := read_source(f"{self._root}/{path}")) is not None:
                    reading.texts[path] = text
                    taken += len(text)
            except Unreadable as error:
                reading.unreadable[path] = str(error)
        return taken

    def _by_type(self, paths: Iterable[str]) -> dict[str, list[str]]:
        """Configuration has the empty string for its type."""
        batches: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            batches["" if self._is_configuration(path) else file_type(path)].append(path)
        return batches

    def _can_use(self, kind: str, paths: Collection[str], listed: Collection[str]) -> bool:
        return not kind or self._readers is None or self._readers.can_use(paths, listed)

    def _is_configuration(self, path: str) -> bool:
        return self._places.is_declaration(path) or (self._readers is not None and self._readers.is_configuration(path))

    def _is_data(self, path: str) -> bool:
        return file_type(path) in _DATA and not self._is_configuration(path)


def file_type(path: str) -> str:
    """The suffix, or the whole name of a file without one."""
    name = path.rpartition("/")[2].lower()
    return name[max(name.rfind("."), 0) :]


def _lightest_first(paths: Collection[str], stamps: Mapping[str, Stamp]) -> list[str]:
    """A folder full of generated files must not crowd out the few that were written by hand elsewhere."""
    weights = Counter[str]()
    for path in paths:
        weights[path.rpartition("/")[0]] += stamps[path][SIZE]
    return sorted(paths, key=lambda path: (weights[path.rpartition("/")[0]], stamps[path][SIZE], path))
