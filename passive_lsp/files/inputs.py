"""Which files are followed although git does not list them: ignored ones, linked ones, and changeable packages.

Invariant: a file that is only found or lost, because a limit or a choice of packages has shifted, is no change.
"""

import os
import time
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from attrs import define, field, frozen

from passive_lsp.files.content import UNSETTLED, Stamp, change_time, has_changed, is_misnamed, is_racy, stamp_of
from passive_lsp.files.listing import Listing, folders_of
from passive_lsp.files.packages import PackageFolders
from passive_lsp.files.scan_result import FileEvent
from passive_lsp.files.stat_tracker import StatChanges
from passive_lsp.files.table import FileTable
from passive_lsp.files.walker import entries_in, is_folder, walk
from passive_lsp.files.watched_folders import WatchedFolders
from passive_lsp.system.file_times import changed_at
from passive_lsp.system.links import is_link


class Limits(NamedTuple):
    """The most that is followed in a place. *bulk* is how many of the files may be bundles, pages or data."""

    folders: int
    files: int
    bulk: int


IN_PROJECT, ALL_IN_PROJECT = Limits(folders=500, files=2000, bulk=200), Limits(folders=2000, files=8000, bulk=0)
IN_PACKAGE, ALL_IN_PACKAGES = Limits(folders=30, files=200, bulk=3), Limits(folders=500, files=2000, bulk=0)
_MOST_BY_HAND = 20  # files in one folder
_PAGES_AND_DATA = (".json", ".html", ".css", ".md", ".xml", ".yaml", ".yml")


@define
class _Tree:
    """What one walk found at its *top*, which is a folder or a single file. Paths outside the root start with `../`."""

    walked_at: int = field(factory=time.time_ns)
    files: list[str] = field(factory=list)
    folders: dict[str, int] = field(factory=dict)
    """Each folder's `change_time`."""
    links: dict[str, int] = field(factory=dict)
    """Each link's `change_time`. No watcher reports a change to what a link leads to."""
    is_cut_short: bool = False


@frozen
class InputChanges:
    """How the inputs differ from the table."""

    stamps: dict[str, Stamp | None] = field(factory=dict)
    suspects: dict[str, Stamp | None] = field(factory=dict)
    """The files that may have been written or deleted. The others have only been found or lost."""
    folders: dict[str, FileEvent] = field(factory=dict)


class Inputs:
    """Owns one tree for each unlisted entry of a listed folder, and for each chosen package. Scans alone change it."""

    def __init__(
        self,
        root: Path,
        listing: Listing,
        table: FileTable,
        packages: PackageFolders,
        wants_text: Callable[[str], bool],
    ) -> None:
        self.prefix, self.places, self.wants_text = f"{root}/", listing.places, wants_text
        self._is_excluded, self._table, self._packages = listing.is_excluded, table, packages
        self._trees: dict[str, _Tree] = {}
        self._unwatched: set[str] = set()  # The watcher does not report on the whole of these trees.
        self._linked: set[str] = set()  # These trees hold links.
        self._listed_times: dict[str, int] = {}
        self._unwatched_listed: set[str] = set()  # These listed folders are ignored, and hold a pinned file.
        self._chosen: dict[str, None] = {}
        self._looked_at = 0

    @property
    def is_quiet(self) -> bool:
        """Whether a look takes no time, provided that the watcher is quiet."""
        is_watched = not any(self._trees[top].folders for top in self._unwatched)
        return is_watched and not any(folder.is_outdated for folder in self._packages)

    def is_bulk(self, path: str) -> bool:
        """Bundlers and test runners write such files by the thousand, and checkers read few of them."""
        name = path.rpartition("/")[2]
        is_common = name.endswith(_PAGES_AND_DATA) or name.endswith(self.places.bundles)
        return (is_common and "config" not in name) or not self.wants_text(path)

    def is_output(self, path: str) -> bool:
        """Whether the file is in an unlisted folder with so many others that a program must have written them."""
        while path := path.rpartition("/")[0]:
            if (tree := self._trees.get(path)) and len(tree.files) > _MOST_BY_HAND:
                return True
        return False

    def rank(self, path: str) -> tuple[bool, int, bool, str]:
        """The order in which changed inputs are taken, as far as a limit allows."""
        return self.is_bulk(path), path.count("/"), not self._is_entry_file(path), path

    def look(self, taken: StatChanges, folder_events: Mapping[str, FileEvent], *, fully: bool) -> InputChanges:
        """*taken* is the same scan's comparison of the sources. A look that is made *fully* ignores the watcher."""
        began, watched = time.time_ns(), taken.watched
        sources, differing = self._table.sources, taken.stamps

        def is_source(path: str) -> bool:
            return bool(differing[path]) if path in differing else path in sources

        def holds_sources(path: str) -> bool:
            return folder_events[path] is FileEvent.CREATED if path in folder_events else path in self._table.folders

        tops = self._touched_trees(watched, taken.touched, fully=fully)
        touched = None if fully or taken.touched is None else [*(p.rstrip("/") for p in taken.touched), *differing]
        for path in self._touched_entries(watched, is_source, touched, folder_events):
            if path in self._trees:
                tops.add(path)
                continue
            is_unlisted = self._is_in_listed_folder(path) and not (is_source(path) or holds_sources(path))
            if is_unlisted and not self._packages.follow_found(path) and self._may_be_input(path):
                tops.add(path)
        came_or_went, installed = self._choose_packages()
        changes = InputChanges()
        if tops := tops | came_or_went:
            own = filterfalse(holds_sources, tops.difference(self._chosen))
            order = [*sorted(filter(self._is_in_listed_folder, own), key=self.is_bulk)]
            earlier = {top: self._trees.pop(top) for top in tops if top in self._trees}
            self._unwatched -= tops
            self._linked -= tops
            walked = self._walk_all([*order, *filter(tops.__contains__, self._chosen)], watched, is_source)
            for top, tree in earlier.items():
                kept = self._trees[top].folders if top in self._trees else {}
                watched.unfollow_inputs(top, tree.folders.keys() - kept.keys())
            changes = self._compare(earlier, walked, installed)
        self._looked_at = began
        return changes

    def _may_be_input(self, path: str) -> bool:
        return not (f"/{path}".endswith(self.places.noise) or self._is_excluded(path) or is_misnamed(path))

    def _is_entry_file(self, path: str) -> bool:
        return path.rpartition("/")[2].startswith(self.places.entry_files)

    def _is_in_listed_folder(self, path: str) -> bool:
        return bool(path) and path.rpartition("/")[0] in self._listed_times

    def _touched_trees(self, watched: WatchedFolders, touched: Collection[str] | None, *, fully: bool) -> set[str]:
        trees = self._trees
        if touched is None:  # The watcher is a new one, or one that follows no folders.
            self._unwatched = {top for top, tree in trees.items() if not _follow_again(watched, top, tree)}
        tops = watched.trees_with(filter(self._may_be_input, touched or ()))
        tops.update(filter(self._has_changed, trees if fully or touched is None else self._unwatched))
        return tops.union(top for top in self._linked - tops if self._has_newer(trees[top].links))

    def _has_changed(self, top: str) -> bool:
        """Look at every file and folder."""
        tree, known = self._trees[top], self._table.inputs
        stamps = ((stamp_of(self.prefix + path, follow_links=True), known.get(path)) for path in tree.files)
        is_written = (not then or now != then or is_racy(then, tree.walked_at) for now, then in stamps)
        return self._has_newer(tree.folders) or any(is_written)

    def _has_newer(self, times: Mapping[str, int]) -> bool:
        return any(has_changed(self.prefix + path.rstrip("/"), seen) for path, seen in times.items())

    def _touched_entries(
        self,
        watched: WatchedFolders,
        is_source: Callable[[str], bool],
        touched: Collection[str] | None,
        folder_events: Mapping[str, FileEvent],
    ) -> list[str]:
        """The entries of listed folders that may have changed. If *touched* is None, any of them may have."""
        times, entries = self._listed_times, [*(touched or ()), *folder_events]
        for folder, event in folder_events.items():
            if event is FileEvent.DELETED:
                times.pop(folder, None)
                entries += (top for top in self._trees if top.rpartition("/")[0] == folder)
            elif self.places.unfollowed.isdisjoint(folder.split("/")):
                times[folder] = UNSETTLED
        if folder_events or touched is None:
            self._unwatched_listed = {folder for folder in times if not watched.covers(f"{folder}/".lstrip("/"))}
        for folder in times if touched is None else times.keys() & {*self._unwatched_listed, *folder_events}:
            if has_changed(self.prefix + folder, times[folder]):
                times[folder] = change_time(self.prefix + folder)
                paths = map(f"{folder}/".lstrip("/").__add__, entries_in(self.prefix + folder))
                entries += filterfalse(self._trees.__contains__, filterfalse(is_source, paths))
        return entries

    def _choose_packages(self) -> tuple[set[str], set[str]]:
        """Returns the tops to walk again, and those of them that a package manager may have replaced."""
        choices = [choice for folder in self._packages if (choice := folder.look())]
        if not choices:
            return set(), set()
        self._chosen = dict.fromkeys(top for folder in self._packages for top in folder.tops)
        earlier, now = {top for one in choices for top in one.before}, {top for one in choices for top in one.after}
        if any(choice.has_installed for choice in choices):
            return earlier | now, set(filter(self.places.is_in_packages, earlier | now))
        return {top for top in now if top not in self._trees or self._has_changed(top)} | (earlier - now), set()

    def _compare(
        self, earlier: Mapping[str, _Tree], walked: Mapping[str, Mapping[str, Stamp]], installed: Container[str]
    ) -> InputChanges:
        known, changes = self._table.inputs, InputChanges()
        for top, stamps in walked.items():
            old = earlier.get(top)
            # A moved folder keeps its files' times, so these say what is new only where the last walk cannot.
            is_all_new = not old.is_cut_short if old else top not in self._chosen and self._is_recent(top)
            for path, stamp in stamps.items():
                if (then := known.get(path)) != stamp:
                    changes.stamps[path] = stamp
                if then:
                    is_suspect = then != stamp or is_racy(then, old.walked_at if old else self._looked_at)
                else:
                    is_suspect = is_all_new or is_racy(stamp, self._looked_at)
                if is_suspect and self._looked_at and top not in installed:
                    changes.suspects[path] = stamp
        lost = {path: top for top, tree in earlier.items() for path in tree.files if path not in walked.get(top, ())}
        followed = {path for tree in self._trees.values() for path in tree.files} if lost else ()
        for path, top in lost.items():
            if path in known and path not in followed:
                changes.stamps[path] = None
                if top not in installed and not stamp_of(self.prefix + path, follow_links=True):
                    changes.suspects[path] = None
        if changes.suspects:
            had, has = _filled_folders(earlier.values()), _filled_folders(map(self._trees.__getitem__, walked))
            changes.folders.update({folder: FileEvent.between(folder in had, folder in has) for folder in had ^ has})
        return changes

    def _walk_all(
        self, tops: Iterable[str], watched: WatchedFolders, is_source: Callable[[str], bool]
    ) -> dict[str, dict[str, Stamp]]:
        """Installed packages have a budget of their own, so that they take nothing from the project's files."""
        room = {False: list(ALL_IN_PROJECT[:2]), True: list(ALL_IN_PACKAGES[:2])}
        is_package = self.places.is_in_packages

        def spend(top: str, tree: _Tree) -> None:
            left = room[is_package(top)]
            left[:] = left[0] - len(tree.folders), left[1] - len(tree.files)

        for top, tree in self._trees.items():
            spend(top, tree)
        walked = {}
        for top in tops:
            is_generated = top.rpartition("/")[2].startswith(".")
            most = IN_PACKAGE if is_package(top) and not is_generated else IN_PROJECT
            folders, files = room[is_package(top)]
            limits = Limits(min(most.folders, folders), min(most.files, files), most.bulk)
            tree, stamps, is_watched = self._walk(top, limits, watched, is_source)
            if tree.files or tree.folders or tree.links:
                self._trees[top], walked[top] = tree, stamps
                spend(top, tree)
                if not is_watched:
                    self._unwatched.add(top)
                if tree.links:
                    self._linked.add(top)
        return walked

    def _walk(
        self, top: str, limits: Limits, watched: WatchedFolders, is_source: Callable[[str], bool]
    ) -> tuple[_Tree, dict[str, Stamp], bool]:
        """Returns the tree, its stamps and whether it is all watched. A chosen package may be a repository."""
        tree, stamps, bulk, is_watched = _Tree(), dict[str, Stamp](), limits.bulk, True
        entered: set[str] = set()

        def take(path: str, *, is_folder: bool, is_link: bool) -> bool:
            nonlocal bulk
            if not (self._may_enter(path, is_link) if is_folder else not is_source(path) and self._may_be_input(path)):
                return False
            is_bulk = not is_folder and self.is_bulk(path)
            if len(stamps) + len(tree.links) >= limits.files or (is_bulk and bulk <= 0):
                tree.is_cut_short = True
                return False
            if is_link:
                tree.links[path] = change_time(self.prefix + path)
            if not is_folder and (stamp := stamp_of(self.prefix + path, follow_links=True)):
                stamps[path] = stamp
                bulk -= is_bulk
            return is_folder

        def enter(level: list[str]) -> Iterator[str]:
            nonlocal is_watched
            for folder in level:
                if len(entered) >= limits.folders or len(stamps) >= limits.files:
                    tree.is_cut_short = True
                    return
                if (real := os.path.realpath(self.prefix + folder) if tree.links else folder) not in entered:
                    entered.add(real)
                    is_watched &= watched.follow_inputs(top, folder)
                    tree.folders[folder] = change_time(self.prefix + folder[:-1])
                    yield folder

        whole = self.prefix + top
        is_entered = take(top, is_folder=os.path.isdir(whole), is_link=is_link(Path(whole)))  # noqa: PTH112
        for folder, entries in walk(self.prefix, [f"{top}/"] * is_entered, enter, through_links=True):
            if not (self.places.boundaries.isdisjoint(entries) or (folder == f"{top}/" and top in self._chosen)):
                entries.clear()
            for name in sorted(entries, key=lambda name: (not name.startswith(self.places.entry_files), name)):
                if not take(folder + name, is_folder=is_folder(entries[name], True), is_link=is_link(entries[name])):
                    del entries[name]
        tree.files = list(stamps)
        return tree, stamps, is_watched if tree.folders else watched.covers(top)

    def _may_enter(self, folder: str, is_link: bool) -> bool:
        if not self.places.may_hold_inputs(folder) or self._is_excluded(f"{folder}/"):
            return False
        # A link to a folder above itself would give every file endless names.
        whole = os.path.normpath(self.prefix + folder)
        return not (is_link and whole.startswith(os.path.realpath(whole).rstrip(os.sep) + os.sep))

    def _is_recent(self, top: str) -> bool:
        try:
            changed = changed_at(os.lstat(self.prefix + top))
        except OSError:
            return False
        return is_racy((changed, changed, 0, 0, 0), self._looked_at)


def _follow_again(watched: WatchedFolders, top: str, tree: _Tree) -> bool:
    return all(watched.follow_inputs(top, folder) for folder in tree.folders) if tree.folders else watched.covers(top)


def _filled_folders(trees: Iterable[_Tree]) -> set[str]:
    """The folders of these trees that hold a file, at any depth."""
    return {folder for tree in trees for folder in folders_of(tree.files) if f"{folder}/" in tree.folders}
