"""Asks git which files may have changed, where there is no watch. Git compares stamps several times faster than we can.

Invariant: a file is left to git only if the index holds its stamp, and that is so old that any write will move it by a
whole second. Git may compare nothing finer.
"""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import filterfalse

from passive_lsp.files.content import CHANGED, COARSEST_TICK, Stamp, stamp_of
from passive_lsp.files.git.repository import Repository
from passive_lsp.files.listing import Listing
from passive_lsp.files.watchers.base import Suspects, Watcher


class GitPoll(Watcher):
    """Owns what git said of one state of its indexes, and the set of files that are not left to git.

    Make it before the stamps are taken. *known* gives those of the last scan. It raises GitError.
    """

    def __init__(self, listing: Listing, known: Callable[[], Mapping[str, Stamp]]) -> None:
        self._listing, self._known = listing, known
        self._began = time.time_ns()
        self._repositories = dict(listing.repositories())
        self._indexes = {file: stamp_of(file) for file in listing.indexes()}
        with ThreadPoolExecutor(1) as meanwhile:
            restamped = meanwhile.submit(self._ask, Repository.restamped)
            shares = ((prefix, repository.tracked()) for prefix, repository in self._repositories.items())
            self._tracked = {prefix + path: is_seen for prefix, own in shares for path, is_seen in own.items()}
        self._restamped = set(restamped.result())
        self._untracked: list[str] | None = None
        self._listed: dict[str, None] = {}
        self._looked_at: Collection[str] = self._tracked

    def suspects(self) -> Suspects | None:
        """It is None if git has been at work, since a file that it has added since looks unchanged to it."""
        if self._has_new_index() or dict(self._listing.repositories()) != self._repositories:
            return None
        known = self._known()
        loose = self._not_left_to_git(known)
        self._began = time.time_ns()
        with ThreadPoolExecutor(1) as meanwhile:
            restamped = meanwhile.submit(self._ask, Repository.restamped)
            untracked = self._ask(partial(Repository.untracked, skip=self._listing.places.never_source))
        self._restamped = set(restamped.result())
        if self._has_new_index():
            return None
        if untracked != self._untracked or self._listing.may_be_respelt():
            self._untracked = untracked
            self._listed = dict.fromkeys(self._listing.sift([*untracked, *self._tracked]))
            loose.update(path for path in self._listed if path not in known or path not in self._tracked)
        self._looked_at = files = set(filter(self._listed.__contains__, loose | self._restamped))
        return Suspects(files, set(), self._listed)

    def _not_left_to_git(self, known: Mapping[str, Stamp]) -> set[str]:
        """Those of the files that the last scan looked at for which git cannot answer."""
        settled, tracked, restamped = self._began - COARSEST_TICK, self._tracked, self._restamped

        def is_left_to_git(path: str) -> bool:
            stamp = known.get(path) if tracked.get(path) and path not in restamped else None
            return stamp is not None and stamp[CHANGED] < settled

        return set(filterfalse(is_left_to_git, self._looked_at))

    def _has_new_index(self) -> bool:
        return any(stamp_of(file) != stamp for file, stamp in self._indexes.items())

    def _ask(self, query: Callable[[Repository], list[str]]) -> list[str]:
        return [prefix + path for prefix, repository in self._repositories.items() for path in query(repository)]
