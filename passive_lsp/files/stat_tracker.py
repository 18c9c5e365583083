"""Finds the sources whose stamps have changed, among those that the watcher suspects."""

import os
from collections.abc import Collection, Container, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from passive_lsp.files.content import LINKS, Stamp, stamp_of
from passive_lsp.files.git.repository import GitError
from passive_lsp.files.listing import Listing
from passive_lsp.files.table import FileTable
from passive_lsp.files.watched_folders import WatchedFolders
from passive_lsp.files.watchers import live_watcher
from passive_lsp.files.watchers.base import Suspects, Watcher
from passive_lsp.files.watchers.git_poll import GitPoll
from passive_lsp.log import log
from passive_lsp.system.spelling import as_on_disk

_MOST_IGNORED = 1000  # files
MANY_FILES = 3000
"""With fewer, a look at each takes less time than starting git for a poll."""


class StatChanges(NamedTuple):
    """What one comparison found."""

    stamps: dict[str, Stamp | None]
    """The new stamp of each file that differs. It is None for a file that is gone, or no longer listed."""
    listed: Container[str]
    """Holds every new file that is not ignored, and may hold older ones."""
    watched: WatchedFolders
    unlisted: Container[str] = ()
    """The known files that the listing no longer holds."""
    touched: Collection[str] | None = None
    """All that the watcher heard of, ignored or not. A folder ends with a slash. None if it cannot say."""
    is_relisted: bool = False
    """Whether `listed` is the whole listing, made anew."""


class StatTracker:
    """Owns the choice of the watcher, and the lists of sources whose changes it cannot report."""

    def __init__(self, root: Path, listing: Listing, table: FileTable, *, watch: bool) -> None:
        self._root, self._prefix, self._listing, self._table = root, f"{root}{os.sep}", listing, table
        self._may_watch = watch
        self._watched = WatchedFolders(root, listing, Watcher())
        self._polled: Mapping[str, None] | None = None
        self._indexes: dict[Path, Stamp | None] = {}
        # A write through one hard link is not reported under the file's other names.
        self._linked: set[str] = set()
        # These pinned files are in folders that have no watch.
        self._unwatched: set[str] = set()
        # Ignored files are remembered, so that a log which grows all day does not start git at every scan.
        self._ignored: set[str] = set()

    @property
    def is_watching(self) -> bool:
        return self._watched.watcher.is_live

    @property
    def is_quiet(self) -> bool:
        """Whether the next comparison will almost surely find nothing, and so take no time."""
        return self._watched.watcher.is_quiet and not self._linked and not self._has_new_index()

    def take(self, hinted: Collection[str] = ()) -> StatChanges:
        """Compare the listed and the pinned files with the table. *hinted* files are looked at for sure."""
        try:
            return self._take_suspects(hinted) or self._take_all(watch=self._may_watch)
        except (OSError, GitError) as error:
            log().info("watch.unavailable", cause=str(error))
            # These may be temporary.
            self._may_watch &= isinstance(error, GitError | FileNotFoundError)
            return self._take_all(watch=False)

    def close(self) -> None:
        """End the watcher. A later `take` looks at every file, and starts a new one."""
        self._use(Watcher())

    def _use(self, watcher: Watcher) -> None:
        self._watched.watcher.close()
        self._watched = WatchedFolders(self._root, self._listing, watcher)

    def _take_all(self, *, watch: bool) -> StatChanges:
        self.close()
        if watch:
            self._use(live_watcher(self._root))
        listed = self._list()
        if not self._may_watch and self._listing.repository and len(listed) >= MANY_FILES:
            with suppress(GitError):
                self._use(GitPoll(self._listing, lambda: self._table.sources))
        self._unwatched = {path for path in self._table.pins if not self._watched.covers(path)}
        changes = self._compare(listed, listed, is_relisted=True)
        stamps = changes.stamps
        self._linked = {path for path in self._linked if path not in stamps} | _hard_linked(stamps)
        return changes

    def _take_suspects(self, hinted: Collection[str]) -> StatChanges | None:
        if (suspects := self._watched.watcher.suspects()) is None:
            return None
        if (listed := suspects.listed) is None:
            return self._take_touched(suspects, hinted)
        is_relisted, self._polled = listed is not self._polled, listed
        return self._compare(suspects.files.union(filter(listed.__contains__, hinted)), listed, is_relisted=is_relisted)

    def _compare(self, suspects: Collection[str], listed: Container[str], *, is_relisted: bool) -> StatChanges:
        """Look at the *suspects* among the *listed* files, and at the pinned ones."""
        known, pinned = self._table.sources, self._table.pins
        # A pinned name may still find its file after a rename that changed only its spelling.
        pinned = {path for path in pinned if path in listed or as_on_disk(self._root, path) == path}
        stamps = self._differing(chain(suspects, pinned), known)
        unlisted = {path for path in known if not (path in listed or path in pinned)} if is_relisted else set()
        stamps |= dict.fromkeys(unlisted)
        return StatChanges(stamps, listed, self._watched, unlisted, None, is_relisted)

    def _take_touched(self, heard: Suspects, hinted: Collection[str]) -> StatChanges | None:
        known, pinned, watch = self._table.sources, self._table.pins, self._watched
        if (touched := watch.among_listed(heard)) is None:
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
        entries = [*heard.files, *(touched.files - heard.files), *heard.folders]
        changes = StatChanges(stamps, listed, watch, unlisted, entries, is_relisted)
        return changes if _hard_linked(stamps) <= self._linked else None

    def _has_new_index(self) -> bool:
        return any(stamp_of(file) != stamp for file, stamp in self._indexes.items())

    def _list(self) -> dict[str, None]:
        """The files stay in the listing's order, in which stat calls are quickest."""
        self._ignored.clear()
        if self.is_watching:
            self._indexes = {file: stamp_of(file) for file in self._listing.indexes()}
        listed = dict.fromkeys(self._listing.files())
        if self.is_watching:
            self._watched.cover(listed)
        return listed

    def _differing(self, paths: Iterable[str], known: Mapping[str, Stamp]) -> dict[str, Stamp | None]:
        prefix = self._prefix
        return {path: stamp for path in paths if (stamp := stamp_of(prefix + path)) != known.get(path)}


def _hard_linked(stamps: Mapping[str, Stamp | None]) -> set[str]:
    return {path for path, stamp in stamps.items() if stamp and stamp[LINKS] > 1}
