"""Finds the files whose stamps have changed.

Invariant: the watch only narrows the search. A look at every file, which is the fallback, gives the same answer,
except for writes that the kernel does not announce. `take` with every file as a hint finds those.
"""

import os
from collections.abc import Collection, Container, Iterable, Mapping, Set
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from passive_lsp.files.content import LINKS, Stamp, stamp_of
from passive_lsp.files.git import GitError
from passive_lsp.files.listing import Listing
from passive_lsp.files.watch import Watch
from passive_lsp.log import log


class StatChanges(NamedTuple):
    stamps: dict[str, Stamp | None]
    """Of the files that differ. None for one that is gone, or no longer listed."""
    listed: Container[str]
    """Of the files that are new, at least those that are not ignored."""


class StatTracker:
    def __init__(self, root: Path, listing: Listing, *, watch: bool) -> None:
        self._root, self._prefix, self._listing = root, f"{root}{os.sep}", listing
        self._may_watch = watch
        self._watch: Watch | None = None
        self._indexes: dict[Path, Stamp | None] = {}
        self._linked: set[str] = set()  # a write through another name is announced only under that name
        self._ignored: set[str] = set()  # so that a log which grows all day costs no question to git

    @property
    def is_watching(self) -> bool:
        return self._watch is not None

    @property
    def is_quiet(self) -> bool:
        """Whether the next count will almost surely find nothing, and so take no time."""
        return self._watch is not None and self._watch.is_quiet and not self._linked and not self._has_new_index()

    def take(
        self, known: Mapping[str, Stamp], pinned: Set[str] = frozenset(), hinted: Collection[str] = ()
    ) -> StatChanges:
        """Compare the listed and the *pinned* files with what is *known*. *hinted* files are looked at for sure."""
        try:
            if self._watch and (count := self._take_touched(self._watch, known, pinned, hinted)):
                return count
            return self._take_all(known, pinned, watch=self._may_watch)
        except (OSError, GitError) as error:
            log().info("watch.unavailable", cause=str(error))
            self._may_watch = isinstance(error, GitError | FileNotFoundError)  # these may pass
            return self._take_all(known, pinned, watch=False)

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch = None

    def _take_all(self, known: Mapping[str, Stamp], pinned: Set[str], *, watch: bool) -> StatChanges:
        self.close()
        if watch:
            self._watch = Watch(self._root, self._listing)
        listed = self._list()
        stamps = self._differing(chain(listed, pinned), known)
        stamps |= dict.fromkeys(path for path in known if not (path in listed or path in pinned))
        self._linked = {path for path in self._linked if path not in stamps} | _hard_linked(stamps)
        return StatChanges(stamps, listed)

    def _take_touched(
        self, watch: Watch, known: Mapping[str, Stamp], pinned: Set[str], hinted: Collection[str]
    ) -> StatChanges | None:
        if (touched := watch.touched()) is None:
            return None
        suspects = {*touched.files, *hinted, *self._linked, *(path for path in pinned if not watch.covers(path))}
        if folders := tuple(touched.folders):
            self._ignored.clear()
            suspects.update(path for path in (*known, *pinned) if path.startswith(folders))
        stamps = self._differing(suspects, known)
        new = {path for path in stamps if path not in known}
        if self._has_new_index():  # git may track other files now
            listed = set(self._list())
            stamps |= self._differing(listed - known.keys(), known) | dict.fromkeys(known.keys() - listed - pinned)
        else:
            listed = self._listing.among(new - self._ignored)
        for path in new - listed - pinned:
            if stamps.pop(path) == stamp_of(self._prefix + path):  # else it may only have been away
                self._ignored.add(path)
        return StatChanges(stamps, listed) if _hard_linked(stamps) <= self._linked else None

    def _has_new_index(self) -> bool:
        return any(stamp_of(file) != stamp for file, stamp in self._indexes.items())

    def _list(self) -> dict[str, None]:
        """In order, in which the disk is quickest to answer."""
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
