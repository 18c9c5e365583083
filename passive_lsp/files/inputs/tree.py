"""Walks one place that git does not list, within limits, for the files that a checker may read."""

import os
import re
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from attrs import define, field, frozen

from passive_lsp.files.content import Stamp, is_misnamed, is_racy, stamp_of
from passive_lsp.files.walker import BOUNDARIES, NEVER_SOURCE
from passive_lsp.system import links
from passive_lsp.system.file_times import changed_at

NEVER_INPUT = frozenset({
    *NEVER_SOURCE, "site-packages", "CMakeFiles", "coverage", "htmlcov", ".bin", ".cache", ".gradle", ".idea", ".nox",
    ".parcel-cache", ".pixi", ".pnpm", ".store", ".tox", ".turbo", ".vite", ".yarn",
    ".svelte2tsx-language-server-files", ".vite-temp",
})  # fmt: skip
"""These folders hold installed packages, caches or reports."""
_BUNDLER_FOLDER = re.compile(r"(?:^|/)\.(?:next(?:/dev)?|svelte-kit)/(?:build|cache|output|server|standalone|static)$")
_BOUNDARIES = frozenset({*BOUNDARIES, "conda-meta"})
# No checker reads these. A generated `package.json` is left out because it would pass for a change of configuration.
_NOISE = (
    "~", ".log", ".pid", ".lock", ".tmp", ".swp", ".map", ".tsbuildinfo", ".pyc", ".o", ".d", ".a", ".so", ".class",
    ".db", ".sqlite", ".sqlite3", "-wal", "-shm", "-journal", ".coverage", ".DS_Store", "/package.json",
)  # fmt: skip
_BULK = (".js", ".mjs", ".cjs", ".json", ".html", ".css", ".md", ".xml", ".yaml", ".yml")
_UNSETTLED = -1


class Limits(NamedTuple):
    """The most that one walk follows."""

    folders: int
    files: int
    bulk: int
    """How many of the files may be bulk."""


@define
class Tree:
    """What one walk found below its *top*, which is a folder or a single file.

    Paths are relative to the workspace, and those outside it start with `../`.
    """

    walked_at: int = field(factory=time.time_ns)
    files: dict[str, Stamp] = field(factory=dict)
    folders: dict[str, int] = field(factory=dict)
    """Each folder's `change_time`."""
    links: dict[str, int] = field(factory=dict)
    """Each link's `change_time`. No watch reports a change to what a link leads to."""
    is_cut_short: bool = False

    def has_changed(self, prefix: str) -> bool:
        """Look at every file and folder."""
        return (
            any(has_changed(prefix + folder, seen) for folder, seen in self.folders.items())
            or any(
                stamp_of(prefix + path, follow_links=True) != stamp or is_racy(stamp, self.walked_at)
                for path, stamp in self.files.items()
            )
            or self.has_changed_link(prefix)
        )

    def has_changed_link(self, prefix: str) -> bool:
        return any(has_changed(prefix + link, seen) for link, seen in self.links.items())


@frozen
class TreeWalker:
    """Decides which files count as inputs. It has no state."""

    prefix: str
    wants_text: Callable[[str], bool]
    is_excluded: Callable[[str], bool]

    def may_be_input(self, path: str) -> bool:
        return not (f"/{path}".endswith(_NOISE) or self.is_excluded(path) or is_misnamed(path))

    def is_bulk(self, path: str) -> bool:
        """Bundlers and test runners write such files by the thousand, and checkers read few of them."""
        name = path.rpartition("/")[2]
        return (name.endswith(_BULK) and "config" not in name) or not self.wants_text(path)

    def walk(
        self, top: str, limits: Limits, is_listed: Callable[[str], bool], watch: Callable[[str], None], *, named: bool
    ) -> Tree:
        """Shallow folders come first. A top that the environment has *named* is entered even if it is a repository."""
        tree, waiting, bulk = Tree(), deque[str](), limits.bulk
        entered: set[str] = set()

        def take(path: str, *, is_folder: bool, is_link: bool) -> None:
            nonlocal bulk
            if is_folder and not self._may_enter(path, is_link=is_link):
                return
            if not is_folder and (is_listed(path) or not self.may_be_input(path)):
                return
            is_bulk = not is_folder and self.is_bulk(path)
            if len(tree.files) + len(tree.links) >= limits.files or (is_bulk and bulk <= 0):
                tree.is_cut_short = True
                return
            if is_link:
                tree.links[path] = change_time(self.prefix + path)
            if is_folder:
                waiting.append(path)
            elif stamp := stamp_of(self.prefix + path, follow_links=True):
                tree.files[path] = stamp
                bulk -= is_bulk

        whole = self.prefix + top
        take(top, is_folder=os.path.isdir(whole), is_link=links.is_link(Path(whole)))  # noqa: PTH112
        while waiting and len(entered) < limits.folders and len(tree.files) < limits.files:
            folder = waiting.popleft()
            if (real := os.path.realpath(self.prefix + folder) if tree.links else folder) in entered:
                continue
            entered.add(real)
            watch(folder)  # A file that is created meanwhile then shows in the listing or in an event.
            tree.folders[folder] = change_time(self.prefix + folder)
            entries = entries_in(self.prefix + folder)
            if (named and folder == top) or _BOUNDARIES.isdisjoint(entries):
                for name in sorted(entries, key=lambda name: (not name.startswith("index."), name)):
                    take(f"{folder}/{name}", is_folder=_is_folder(entries[name]), is_link=links.is_link(entries[name]))
        tree.is_cut_short |= bool(waiting)
        return tree

    def _may_enter(self, folder: str, *, is_link: bool) -> bool:
        if folder.rpartition("/")[2] in NEVER_INPUT or _BUNDLER_FOLDER.search(folder) or self.is_excluded(f"{folder}/"):
            return False
        # A link to a folder above itself would give every file endless names.
        whole = os.path.normpath(self.prefix + folder)
        return not (is_link and whole.startswith(os.path.realpath(whole).rstrip(os.sep) + os.sep))


def entries_in(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(folder) as scan:
            return {entry.name: entry for entry in scan}
    except OSError:
        return {}


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - called for every folder of the project
    except OSError:
        return []


def change_time(path: str) -> int:
    """When a file or folder last changed, through any link. It is negative while a change could leave it as it is."""
    try:
        changed = changed_at(os.stat(path))  # noqa: PTH116 - the scan's hot path
    except OSError:
        return 0
    return _UNSETTLED if is_racy((changed, changed, 0, 0, 0), time.time_ns()) else changed


def has_changed(path: str, seen: int) -> bool:
    """*seen* is an earlier `change_time`."""
    return seen == _UNSETTLED or change_time(path) != seen


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # The link leads to itself.
        return False
