"""Follows the files that checkers read but git does not list: ignored ones, linked ones, and changeable packages.

Invariant: a file that is only found or lost, because a limit or a choice of packages has shifted, is no change.
"""

import os
import time
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from functools import partial
from itertools import filterfalse
from pathlib import Path

from attrs import evolve, frozen

from passive_lsp.files.content import Stamp, is_racy, stamp_of
from passive_lsp.files.inputs.packages import PackageInputs
from passive_lsp.files.inputs.texts import InputTexts
from passive_lsp.files.inputs.tree import NEVER_INPUT, Limits, Tree, TreeWalker, change_time, has_changed, names_in
from passive_lsp.files.inputs.watch import InputWatch
from passive_lsp.files.listing import folders_of
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.system.file_times import changed_at
from passive_lsp.system.paths import WINDOWS

IN_PROJECT, ALL_IN_PROJECT = Limits(folders=500, files=2000, bulk=200), Limits(folders=2000, files=8000, bulk=0)
IN_PACKAGE, ALL_IN_PACKAGES = Limits(folders=30, files=200, bulk=3), Limits(folders=500, files=2000, bulk=0)
_MOST_BY_HAND = 20  # files in one folder
_SITE_PACKAGES = "Lib/site-packages" if WINDOWS else "[Ll]ib/*/site-packages"


@frozen
class Listed:
    """What the scanner lists, as of the scan in progress."""

    has_file: Callable[[str], bool]
    folders: Container[str]
    is_watched: Callable[[str], bool]
    """Whether the scanner's own watch reports on a file in this place."""


class UnlistedInputs:
    """Owns one `Tree` for each unlisted entry of a listed folder, and for each chosen package. Scans alone call it."""

    def __init__(self, root: Path, walker: TreeWalker, *, watch: bool) -> None:
        self._root, self._prefix, self._walker = root, walker.prefix, walker
        self._watch = InputWatch(root, is_on=watch)
        self.texts = InputTexts(walker)
        self.paths: frozenset[str] = frozenset()
        self._trees: dict[str, Tree] = {}
        self._polled: set[str] = set()  # The scanner's watch does not cover these tops, or they hold links.
        self._listed_times: dict[str, int] = {}
        self._unwatched: set[str] = set()  # These listed folders are ignored, and hold a pinned file.
        self._packages: dict[Path, PackageInputs] = {}
        self._named: dict[str, None] = {}
        self._looked_at = 0

    @property
    def is_quiet(self) -> bool:
        return self._watch.is_quiet and not any(packages.is_outdated for packages in self._packages.values())

    @property
    def package_folders(self) -> list[Path]:
        return list(self._packages)

    def is_output(self, path: str) -> bool:
        """Whether the file is in an unlisted folder with so many others that a program must have written them."""
        tops = (self._trees.get(folder) for folder in folders_of([path]))
        return any(tree and len(tree.files) > _MOST_BY_HAND for tree in tops)

    def lacks(self, package_folders: Iterable[Path]) -> bool:
        return any(folder not in self._packages and folder.is_dir() for folder in package_folders)

    def note_edit(self, path: str, text: str) -> None:
        for folder, packages in self._packages.items():
            if f"{self._prefix}{path}".replace("/", os.sep).startswith(str(folder).removesuffix(folder.name)):
                packages.note_imports(text)

    def look(
        self,
        listed: Listed,
        touched: Collection[str] | None,
        folder_events: Mapping[str, FileEvent],
        package_folders: Iterable[Path] = (),
    ) -> ScanResult:
        """*touched* are the entries of listed folders that may have changed. With None, anything may have."""
        began = time.time_ns()
        tops = self._touched_trees(everything=touched is None)
        tops.update(self._touched_entries(listed, touched, folder_events))
        for folder in package_folders:
            self._add_packages(folder)
        came_or_went, installed = self._choose_packages()
        result = self._walk_again(tops | came_or_went, listed, installed) if tops or came_or_went else ScanResult()
        self._looked_at = began
        return result

    def close(self) -> None:
        self._watch.close()

    def _touched_trees(self, *, everything: bool) -> set[str]:
        trees, prefix = self._trees, self._prefix
        tops = self._watch.touched(self._walker.may_be_input)
        if tops is None or everything:
            return {top for top, tree in trees.items() if tree.has_changed(prefix)} | (tops or set())
        for top in self._polled:
            tree = trees[top]
            if tree.has_changed_link(prefix) or (not tree.folders and tree.has_changed(prefix)):
                tops.add(top)
        return tops

    def _touched_entries(
        self, listed: Listed, touched: Collection[str] | None, folder_events: Mapping[str, FileEvent]
    ) -> Iterator[str]:
        times, prefix = self._listed_times, self._prefix
        for folder, event in folder_events.items():
            if event is FileEvent.DELETED:
                times.pop(folder, None)
                yield from (top for top in self._trees if top.rpartition("/")[0] == folder)
            elif NEVER_INPUT.isdisjoint(folder.split("/")):
                times[folder] = -1
        if folder_events or touched is None:
            self._unwatched = {folder for folder in times if not listed.is_watched(f"{folder}/".lstrip("/"))}
        entries = [*(touched or ()), *folder_events]
        for folder in times if touched is None else times.keys() & {*self._unwatched, *folder_events}:
            if has_changed(prefix + folder, times[folder]):
                times[folder] = change_time(prefix + folder)
                start = f"{folder}/".lstrip("/")
                unlisted = filterfalse(listed.has_file, map(start.__add__, names_in(prefix + folder)))
                entries += filterfalse(self._trees.__contains__, unlisted)
        for path in entries:
            if path in self._trees:
                yield path
            elif path and not (listed.has_file(path) or path in listed.folders) and path.rpartition("/")[0] in times:
                if path.rpartition("/")[2] == "node_modules":
                    self._add_packages(self._root / path)
                elif stamp_of(f"{prefix}{path}/pyvenv.cfg"):
                    for packages in (self._root / path).glob(_SITE_PACKAGES):
                        self._add_packages(packages)
                elif self._walker.may_be_input(path):
                    yield path

    def _add_packages(self, folder: Path) -> None:
        if folder not in self._packages and folder.is_dir():
            self._packages[folder] = PackageInputs(folder)

    def _choose_packages(self) -> tuple[set[str], set[str]]:
        """Returns the tops to walk again, and those of them that a package manager may have replaced."""
        outdated = [packages for packages in self._packages.values() if packages.is_outdated]
        if not outdated:
            return set(), set()
        earlier = set(self._tops_of(outdated))
        has_installed = any([packages.choose() for packages in outdated])  # noqa: C419 - each must choose
        self._named = dict.fromkeys(self._tops_of(self._packages.values()))
        now = set(self._tops_of(outdated))
        if has_installed:
            return earlier | now, set(filter(_is_installed, earlier | now))
        replaced = {top for top in now if top not in self._trees or self._trees[top].has_changed(self._prefix)}
        return replaced | (earlier - now), set()

    def _tops_of(self, choices: Iterable[PackageInputs]) -> Iterator[str]:
        """A package inside the project is followed like the rest of the project."""
        for place in (place for packages in choices for place in packages.places):
            if not self._root.is_relative_to(place) and place.anchor == self._root.anchor:
                top = Path(os.path.relpath(place, self._root)).as_posix()
                if top.startswith("../") or _is_installed(top):
                    yield top

    def _walk_again(self, tops: set[str], listed: Listed, installed: set[str]) -> ScanResult:
        earlier = {top: self._trees.pop(top) for top in tops if top in self._trees}
        self._polled -= tops
        self._watch.release(tops)
        walked = self._walk(tops, listed)
        self._watch.prune()
        before = {path: stamp for tree in earlier.values() for path, stamp in tree.files.items()}
        suspects: dict[str, tuple[Stamp | None, Stamp | None]] = {}
        found: dict[str, Stamp] = {}
        for top, tree in walked.items():
            old = earlier.get(top)
            # A moved folder keeps its files' times, so these say what is new only where the last walk cannot.
            is_all_new = not old.is_cut_short if old else top not in self._named and self._is_recent(top)
            for path, stamp in tree.files.items():
                then = before.get(path)
                if top in installed or not self._looked_at:
                    found[path] = stamp
                elif then:
                    if then != stamp or is_racy(then, old.walked_at if old else self._looked_at):
                        suspects[path] = then, stamp
                elif is_all_new or is_racy(stamp, self._looked_at):
                    suspects[path] = None, stamp
                else:
                    found[path] = stamp
        if any(tree.files for tree in (*earlier.values(), *walked.values())):
            self.paths = frozenset(path for tree in self._trees.values() for path in tree.files)
        lost = {path for top, tree in earlier.items() if top not in installed for path in tree.files} - self.paths
        suspects |= {p: (before[p], None) for p in lost if not stamp_of(self._prefix + p, follow_links=True)}
        result = self.texts.compare(suspects)
        self.texts.forget(before.keys() - self.paths)
        self.texts.copy(found)
        return evolve(result, folders=_folder_events(earlier.values(), walked.values(), result.events))

    def _walk(self, tops: set[str], listed: Listed) -> dict[str, Tree]:
        """Installed packages have a budget of their own, so that they take nothing from the project's files."""
        room = {False: list(ALL_IN_PROJECT[:2]), True: list(ALL_IN_PACKAGES[:2])}

        def spend(top: str, tree: Tree) -> None:
            room[_is_installed(top)][0] -= len(tree.folders)
            room[_is_installed(top)][1] -= len(tree.files)

        for top, tree in self._trees.items():
            spend(top, tree)
        own = (
            top
            for top in tops.difference(self._named)
            if top not in listed.folders and top.rpartition("/")[0] in self._listed_times
        )
        walked = {}
        for top in (*sorted(own, key=self._walker.is_bulk), *filter(tops.__contains__, self._named)):
            is_generated = top.rpartition("/")[2].startswith(".")
            most = IN_PACKAGE if _is_installed(top) and not is_generated else IN_PROJECT
            folders, files = room[_is_installed(top)]
            limits = Limits(min(most.folders, folders), min(most.files, files), most.bulk)
            watch = partial(self._watch.add, top)
            tree = self._walker.walk(top, limits, listed.has_file, watch, named=top in self._named)
            if tree.files or tree.folders or tree.links:
                walked[top] = self._trees[top] = tree
                spend(top, tree)
                if tree.links or not (tree.folders or listed.is_watched(top)):
                    self._polled.add(top)
        return walked

    def _is_recent(self, top: str) -> bool:
        try:
            changed = changed_at(os.lstat(self._prefix + top))
        except OSError:
            return False
        return is_racy((changed, changed, 0, 0, 0), self._looked_at)


def _is_installed(top: str) -> bool:
    return "node_modules/" in top


def _folder_events(earlier: Iterable[Tree], now: Iterable[Tree], events: Collection[str]) -> dict[str, FileEvent]:
    """The folders that got their first file or lost their last."""
    if not events:
        return {}
    had, has = (
        folders_of(path for tree in trees for path in tree.files) & {f for tree in trees for f in tree.folders}
        for trees in (list(earlier), list(now))
    )
    return {folder: FileEvent.between(folder in had, folder in has) for folder in (had ^ has) & folders_of(events)}
