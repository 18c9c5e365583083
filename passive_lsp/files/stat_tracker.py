"""Finds the files whose stamps have changed.

Invariant: the watch and the poll only narrow the search. A look at every file, which is the fallback, gives the same
answer, except for writes that the kernel does not announce. `take` with every file as a hint finds those.
"""

import os
from collections.abc import Collection, Container, Iterable, Mapping, Set
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from passive_lsp.files.content import LINKS, Stamp, stamp_of
from passive_lsp.files.git.repository import GitError
from passive_lsp.files.listing import Listing
from passive_lsp.files.poll import Poll
from passive_lsp.files.watch import Watch
from passive_lsp.log import log
from passive_lsp.system.paths import WINDOWS, in_disk_case

_MOST_IGNORED = 1000  # files
MANY_FILES = 3000
"""With fewer, a look at each takes less time than starting git for a poll."""


class StatChanges(NamedTuple):
    """What one comparison found."""

    stamps: dict[str, Stamp | None]
    """The new stamp of each file that differs. It is None for a file that is gone, or no longer listed."""
    listed: Container[str]
    """Holds every new file that is not ignored, and may hold older ones."""
    unlisted: Container[str] = ()
    """The known files that the listing no longer holds."""
    touched: Collection[str] | None = None
    """The files and folders that the watch heard of, ignored ones too. None without a watch."""
    is_relisted: bool = False
    """Whether `listed` is the whole listing, made anew."""


class StatTracker:
    """Owns the watch or the poll, and the lists of files whose changes the watch cannot report."""

    def __init__(self, root: Path, listing: Listing, *, watch: bool) -> None:
        self._root, self._prefix, self._listing = root, f"{root}{os.sep}", listing
        self._may_watch = watch
        self._watch: Watch | None = None
        self._poll: Poll | None = None
        self._indexes: dict[Path, Stamp | None] = {}
        # A write through one hard link is not reported under the file's other names.
        self._linked: set[str] = set()
        # These pinned files are in folders that have no watch.
        self._unwatched: set[str] = set()
        # Ignored files are remembered, so that a log which grows all day does not start git at every scan.
        self._ignored: set[str] = set()

    @property
    def is_watching(self) -> bool:
        return self._watch is not None

    @property
    def is_quiet(self) -> bool:
        """Whether the next comparison will almost surely find nothing, and so take no time."""
        return self._watch is not None and self._watch.is_quiet and not self._linked and not self._has_new_index()

    def is_watched(self, path: str) -> bool:
        return self._watch is not None and self._watch.covers(path)

    def take(
        self, known: Mapping[str, Stamp], pinned: Set[str] = frozenset(), hinted: Collection[str] = ()
    ) -> StatChanges:
        """Compare the listed and the *pinned* files with what is *known*. *hinted* files are looked at for sure."""
        try:
            if self._watch and (changes := self._take_touched(self._watch, known, pinned, hinted)):
                return changes
            with suppress(GitError):
                if self._poll and (changes := self._take_polled(self._poll, known, pinned, hinted)):
                    return changes
            return self._take_all(known, pinned, watch=self._may_watch)
        except (OSError, GitError) as error:
            log().info("watch.unavailable", cause=str(error))
            self._may_watch = isinstance(error, GitError | FileNotFoundError)  # These may be temporary.
            return self._take_all(known, pinned, watch=False)

    def close(self) -> None:
        """End the watch or the poll. A later `take` looks at every file, and starts a new one."""
        if self._watch:
            self._watch.close()
        self._watch = self._poll = None

    def _take_all(self, known: Mapping[str, Stamp], pinned: Set[str], *, watch: bool) -> StatChanges:
        self.close()
        if watch:
            self._watch = Watch(self._root, self._listing)
        listed = self._list()
        if not self._may_watch and self._listing.repository and len(listed) >= MANY_FILES:
            with suppress(GitError):
                self._poll = Poll(self._listing)
        self._unwatched = {path for path in pinned if self._watch and not self._watch.covers(path)}
        changes = self._compare(listed, listed, known, pinned, is_relisted=True)
        stamps = changes.stamps
        self._linked = {path for path in self._linked if path not in stamps} | _hard_linked(stamps)
        return changes

    def _take_polled(
        self, poll: Poll, known: Mapping[str, Stamp], pinned: Set[str], hinted: Collection[str]
    ) -> StatChanges | None:
        if (polled := poll.look(known)) is None:
            return None
        suspects = polled.suspects.union(filter(polled.listed.__contains__, hinted))
        return self._compare(suspects, polled.listed, known, pinned, is_relisted=polled.is_relisted)

    def _compare(
        self,
        suspects: Collection[str],
        listed: Container[str],
        known: Mapping[str, Stamp],
        pinned: Set[str],
        *,
        is_relisted: bool,
    ) -> StatChanges:
        """Look at the *suspects* among the *listed* files, and at the *pinned* ones."""
        if WINDOWS:  # A pinned name would still find its file after a rename that changed only letter case.
            pinned = {path for path in pinned if path in listed or in_disk_case(self._root, path) == path}
        stamps = self._differing(chain(suspects, pinned), known)
        if self._poll:
            self._poll.settle(suspects, lambda path: stamps[path] if path in stamps else known.get(path))
        unlisted = {path for path in known if not (path in listed or path in pinned)} if is_relisted else set()
        return StatChanges(
            stamps | dict.fromkeys(unlisted) if unlisted else stamps, listed, unlisted, None, is_relisted
        )

    def _take_touched(
        self, watch: Watch, known: Mapping[str, Stamp], pinned: Set[str], hinted: Collection[str]
    ) -> StatChanges | None:
        if (touched := watch.touched()) is None:
            return None
        to_recheck = pinned if touched.folders else chain(self._unwatched, hinted)
        self._unwatched = {path for path in to_recheck if path in pinned and not watch.covers(path)}
        suspects = {*touched.files, *hinted, *self._linked, *self._unwatched}
        if len(self._ignored) > _MOST_IGNORED:
            self._ignored.clear()
        if folders := tuple(touched.folders):
            self._ignored.clear()
            suspects.update(path for path in (*known, *pinned) if path.startswith(folders))
        stamps = self._differing(suspects, known)
        new = {path for path in stamps if path not in known}
        if is_relisted := self._has_new_index():  # Git may track other files now.
            listed = set(self._list())
            unlisted = known.keys() - listed - pinned
            stamps |= self._differing(listed - known.keys(), known) | dict.fromkeys(unlisted)
        else:
            listed, unlisted = self._listing.among(new - self._ignored), set()
        for path in new - listed - pinned:
            # Git also leaves out a file that was briefly absent, which then has another stamp.
            if stamps.pop(path) == stamp_of(self._prefix + path):
                self._ignored.add(path)
        changes = StatChanges(stamps, listed, unlisted, watch.entries, is_relisted)
        return changes if _hard_linked(stamps) <= self._linked else None

    def _has_new_index(self) -> bool:
        return any(stamp_of(file) != stamp for file, stamp in self._indexes.items())

    def _list(self) -> dict[str, None]:
        """The files stay in the listing's order, in which stat calls are quickest."""
        self._ignored.clear()
        if self._watch:
            self._indexes = {file: stamp_of(file) for file in self._listing.indexes()}
        listed = dict.fromkeys(self._listing.files())
        if self._watch:
            self._watch.cover(listed)
        return listed

    def _differing(self, paths: Iterable[str], known: Mapping[str, Stamp]) -> dict[str, Stamp | None]:
        prefix = self._prefix
        return {path: stamp for path in paths if (stamp := stamp_of(prefix + path)) != known.get(path)}


def _hard_linked(stamps: Mapping[str, Stamp | None]) -> set[str]:
    return {path for path, stamp in stamps.items() if stamp and stamp[LINKS] > 1}
