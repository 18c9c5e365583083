"""Finds the files that hold a word, at a cost that does not grow with the tree."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from passive_lsp.core.changed_symbols import WORD, imported_words, module_names
from passive_lsp.files.content import text_or_none

_COMMON = 8  # files
_MOST_REREAD = 500  # files
_IMPORTED = "import "


class WordIndex:
    """Owns a map from words to files. Queries read files and take a lock, so they may run on any thread."""

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self._root = root
        self._unread = list(paths)
        self._files: defaultdict[str, list[str]] = defaultdict(list)
        self._changed: set[str] = set()
        self._reread: dict[str, frozenset[str]] = {}
        self._lock = threading.Lock()

    def take_change(self, path: str) -> None:
        self._changed.add(path)

    @property
    def is_read(self) -> bool:
        """Whether a query will be quick."""
        return not self._unread and len(self._changed) <= _COMMON and not self._lock.locked()

    def read_some(self, most: int) -> bool:
        """Read some files ahead of the first query. Returns whether any are left."""
        with self._lock:
            self._read(most)
        return bool(self._unread)

    def naming(self, names: Collection[str], modules: Collection[str] = ()) -> list[str]:
        """The files that hold any of *names*; first those that hold the rarest and the most.

        Modules are often named by everyday words. Those of *names* that are in *modules*, and common, count only
        where they are imported.
        """
        with self._lock:
            self._catch_up()
            scores: defaultdict[str, float] = defaultdict(float)
            for name in names:
                holders = self._holders(name)
                if name in modules and len(holders) > _COMMON:
                    holders = self._holders(_IMPORTED + name)
                for path in holders:
                    scores[path] += 1 / len(holders)
        return sorted(scores, key=lambda path: (-scores[path], path))

    def importers(self, paths: Iterable[str]) -> list[str]:
        """The files that may import *paths*, then those that may import these, and so on."""
        found: dict[str, None] = {}
        asked: set[str] = set()
        while names := set().union(*map(module_names, paths)) - asked:
            asked |= names
            paths = self.naming(names, names)
            found |= dict.fromkeys(paths)
        return list(found)

    def _holders(self, word: str) -> list[str]:
        unchanged = [path for path in self._files.get(word, ()) if path not in self._reread]
        return unchanged + [path for path, words in self._reread.items() if word in words]

    def _read(self, most: int) -> None:
        for _ in range(min(most, len(self._unread))):
            path = self._unread.pop()
            for word in self._words(path):
                self._files[word].append(path)

    def _catch_up(self) -> None:
        self._read(len(self._unread))
        while self._changed:
            path = self._changed.pop()
            self._reread[path] = self._words(path)
        if len(self._reread) > _MOST_REREAD:
            self._merge_reread()

    def _merge_reread(self) -> None:
        """Every query goes through all the changed files, so their number must not grow for ever."""
        files = {word: [path for path in paths if path not in self._reread] for word, paths in self._files.items()}
        self._files = defaultdict(list, {word: paths for word, paths in files.items() if paths})
        for path, words in self._reread.items():
            for word in words:
                self._files[word].append(path)
        self._reread = {}

    def _words(self, path: str) -> frozenset[str]:
        text = text_or_none(f"{self._root}/{path}") or ""
        return frozenset(WORD.findall(text)).union(_IMPORTED + word for word in imported_words(text))
