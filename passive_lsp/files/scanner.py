"""Finds what changed since the last scan, whoever changed it.

Invariant: stamps only nominate; a file has changed when its text has.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import cast

from attrs import define, field

from passive_lsp.core.edits import Change
from passive_lsp.files.content import (
    CHANGED,
    MODIFIED,
    SIZE,
    Stamp,
    Unreadable,
    read_source,
    stamp_of,
    text_or_none,
)
from passive_lsp.files.git import GitError
from passive_lsp.files.listing import Listing
from passive_lsp.files.previous_text import PreviousTexts
from passive_lsp.files.reflog import HeadChange, ReflogTracker
from passive_lsp.files.stat_tracker import StatTracker

_SECOND = 10**9
_COARSEST_TICK = 2 * _SECOND


class FileEvent(IntEnum):
    """Numbered as LSP numbers them."""

    CREATED = 1
    CHANGED = 2
    DELETED = 3


@define
class ScanResult:
    events: dict[str, FileEvent] = field(factory=dict)
    """Every file that changed, whether or not its text is wanted."""
    folders: dict[str, FileEvent] = field(factory=dict)
    """The folders that got their first file or lost their last. A server may not look into one until told."""
    changes: dict[str, Change] = field(factory=dict)
    unreadable: dict[str, str] = field(factory=dict)
    moves: list[HeadChange] = field(factory=list)


class Scanner:
    """Scans run on a worker thread, one at a time. `paths` and `text` may be used meanwhile."""

    def __init__(
        self, root: Path, wants_text: Callable[[str], bool], exclude: Sequence[str] = (), *, watch: bool = True
    ) -> None:
        self.root = root
        self._wants_text = wants_text
        self._listing = Listing(root, exclude)
        self.stats = StatTracker(root, self._listing, watch=watch)
        self.earlier = PreviousTexts(root)
        self._pinned: set[str] = set()  # watched even if ignored
        self._unsure: set[str] = set()  # to be read whatever their stamp says
        self._read_ahead: set[str] = set()  # a server was given text that no scan has seen
        self.moves = ReflogTracker(self._listing.repository, wants_text) if self._listing.repository else None
        started = time.time_ns()
        with ThreadPoolExecutor(1) as meanwhile:  # a file that changes by then has a racy stamp, and is read again
            blobs = meanwhile.submit(self._clean_blobs)
            self._stamps = cast("dict[str, Stamp]", self.stats.take({}).stamps)  # none of nothing can be gone
        self._take_earlier_texts(blobs.result(), started)

    @property
    def paths(self) -> Collection[str]:
        """Another object whenever a file has come or gone."""
        return self._stamps

    def text(self, path: str) -> str | None:
        """What the last scan saw, or None if that was no source text."""
        held = self.earlier.held.get(path)
        if isinstance(held, str):
            return held
        text = text_or_none(self.root / path)
        if path in self._stamps and stamp_of(self.root / path) != self._stamps.get(path):
            self._read_ahead.add(path)
        return text

    def scan(self, edited: Collection[str] = (), pin: Collection[str] = (), *, thorough: bool = False) -> ScanResult:
        """From now on cover *edited* and *pin* even if they are ignored; the first were just edited.

        A *thorough* scan looks at each known file, whatever the watch says.
        """
        started, before = time.time_ns(), self._stamps
        newly_pinned = {path for path in (*edited, *pin) if not self._listing.is_excluded(path)} - self._pinned
        self._pinned |= newly_pinned
        differing, listed = self.stats.take(
            before, self._pinned, self._pinned.intersection((*edited, *pin)).union(before if thorough else ())
        )
        hidden = {path for path in newly_pinned if differing.get(path) and path not in before and path not in listed}
        quiet = hidden.difference(edited) | self._only_ignored_differently(differing)
        for path in quiet:
            self.earlier.held.pop(path, None)
            if differing[path] and self._wants_text(path):
                self.earlier.copy(path)
        suspects = differing.keys() - quiet
        read_ahead, self._read_ahead = self._read_ahead, set()
        wanted = set(filter(self._wants_text, suspects)) | self._unsure | read_ahead
        now = {path: stamp for path in suspects | wanted if (stamp := differing.get(path, before.get(path)))}
        scan = ScanResult({path: _event(path in before, path in now) for path in suspects - wanted})
        earlier = self.earlier.texts(wanted)
        for path in sorted(wanted):
            known = path in earlier or (path not in before and path not in hidden)
            try:
                text = read_source(self.root / path) if path in now else None
            except Unreadable as error:
                scan.unreadable[path] = str(error)
                text = None
            self._hold(path, text)
            if text != earlier.get(path) or not known or path in read_ahead:
                scan.changes[path] = Change(path, earlier.get(path) if known else "", text, known)
            if path in scan.changes or path in scan.unreadable:
                scan.events[path] = _event(path in before, path in now)
        self._pinned |= {path for path, change in scan.changes.items() if change.after is not None}
        self._unsure = {p for p in wanted - scan.unreadable.keys() if p in now and _is_racy(now[p], started)}
        scan.folders = self._take_stamps(differing)
        if self.moves:
            scan.moves = self.moves.since_last_scan(scan.changes)
        return scan

    def _hold(self, path: str, text: str | None) -> None:
        if text is None:
            self.earlier.held.pop(path, None)
        else:
            self.earlier.held[path] = text

    def _take_stamps(self, differing: Mapping[str, Stamp | None]) -> dict[str, FileEvent]:
        """Returns the folders that came and went."""
        stamps, gains = self._stamps, Counter[str]()
        if came_or_went := [path for path, stamp in differing.items() if (stamp is None) == (path in stamps)]:
            stamps = stamps.copy()  # the event loop may be going through the paths
            gains = _files_below(path for path in came_or_went if differing[path])
            gains.subtract(_files_below(path for path in came_or_went if not differing[path]))
        folders = {}
        for folder in sorted(gains):
            had = self._files_below[folder]
            self._files_below[folder] = has = had + gains[folder]
            if bool(had) != bool(has):
                folders[folder] = _event(bool(had), bool(has))
        for path, stamp in differing.items():
            if stamp:
                stamps[path] = stamp
            else:
                del stamps[path]
        self._stamps = stamps
        return folders

    @cached_property
    def _files_below(self) -> Counter[str]:
        return _files_below(self._stamps)

    def _only_ignored_differently(self, differing: Mapping[str, Stamp | None]) -> set[str]:
        """Files that left or joined the listing because ignore rules changed, not because they did."""
        left = {path for path, stamp in differing.items() if stamp is None and stamp_of(self.root / path)}
        if not any(path.endswith(".gitignore") for path in differing):
            return left
        last_seen = max((stamp[CHANGED] for stamp in self._stamps.values()), default=0)
        known = set(self._stamps.values())  # renaming a folder leaves the stamps of its files as they were
        joined = {path: s for path, s in differing.items() if s and path not in self._stamps and s not in known}
        return left | {path for path, stamp in joined.items() if stamp[CHANGED] <= last_seen}

    def _clean_blobs(self) -> dict[str, dict[str, str]]:
        try:
            return {prefix: repository.clean_blobs() for prefix, repository in self._listing.repositories()}
        except GitError:
            return {}

    def _take_earlier_texts(self, blobs: Mapping[str, Mapping[str, str]], started: int) -> None:
        stamps, held, wants_text = self._stamps, self.earlier.held, self._wants_text
        for prefix, ids in blobs.items():
            for name, blob in ids.items():
                if (stamp := stamps.get(path := prefix + name)) and wants_text(path):
                    held[path] = prefix, blob, stamp[SIZE]
        lately = started - _COARSEST_TICK
        for path, stamp in stamps.items():
            if path not in held and wants_text(path):
                self.earlier.copy(path)
            if (stamp[CHANGED] > lately or stamp[MODIFIED] > lately) and path in held and _is_racy(stamp, started):
                self._unsure.add(path)


def _event(existed: bool, exists: bool) -> FileEvent:
    return FileEvent.DELETED if not exists else FileEvent.CHANGED if existed else FileEvent.CREATED


def _files_below(paths: Iterable[str]) -> Counter[str]:
    """For each folder, at any depth."""
    below = Counter[str]()
    for folder, files in Counter(path.rpartition("/")[0] for path in paths).items():
        while folder:
            below[folder] += files
            folder = folder.rpartition("/")[0]
    return below


def _is_racy(stamp: Stamp, scanned: int) -> bool:
    """A second write within one tick of the file system's clock can leave the stamp as it was."""
    tick = _COARSEST_TICK if stamp[MODIFIED] % _SECOND == 0 else _SECOND // 50
    return max(stamp[CHANGED], stamp[MODIFIED]) > scanned - tick
