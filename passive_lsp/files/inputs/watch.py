"""Says which trees of unlisted inputs have been touched."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from passive_lsp.log import log
from passive_lsp.system.inotify import Inotify


class InputWatch:
    """Owns an inotify instance, made when the first folder needs one, and knows which trees each folder is in.

    Links give a folder several names but it has one watch, so folders are kept by their real paths.
    """

    def __init__(self, root: Path, *, is_on: bool) -> None:
        self._root, self._is_on = root, is_on
        self._inotify: Inotify | None = None
        self._tops: defaultdict[str, set[str]] = defaultdict(set)
        self._folders: defaultdict[str, set[str]] = defaultdict(set)
        self._released: set[str] = set()

    @property
    def is_quiet(self) -> bool:
        return self._is_on and (self._inotify is None or self._inotify.is_quiet)

    def add(self, top: str, folder: str) -> None:
        if not self._is_on:
            return
        real = os.path.relpath(os.path.realpath(self._root / folder), self._root) + "/"
        try:
            self._inotify = self._inotify or Inotify(self._root)
            self._inotify.add(real)
        except OSError as error:
            log().info("watch.unavailable", cause=str(error))
            self.close()
        else:
            self._tops[real].add(top)
            self._folders[top].add(real)

    def release(self, tops: Iterable[str]) -> None:
        """These trees are about to be walked again, or dropped. Their watches last until `prune`."""
        for top in tops:
            for real in self._folders.pop(top, ()):
                self._tops[real].discard(top)
                self._released.add(real)

    def prune(self) -> None:
        for real in self._released:
            if not self._tops[real]:
                del self._tops[real]
                if self._inotify:
                    self._inotify.remove_one(real)
        self._released.clear()

    def touched(self, matters: Callable[[str], bool]) -> set[str] | None:
        """The tops of the trees with an event for a folder, or for a file that *matters*. None means any of them."""
        if self.is_quiet:
            return set()
        if self._inotify is None or (notices := self._inotify.drain()) is None:
            return None
        paths = (*filter(matters, notices.files), *(folder[:-1] for folder in notices.folders))
        return {top for path in paths for top in self._tops.get(path[: path.rfind("/") + 1], ())}

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify, self._is_on = None, False
