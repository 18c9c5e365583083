"""The folders that the watcher follows, for the listing and for the inputs alike.

Invariant: a folder is watched before it is listed, so a file created meanwhile shows in the listing or in an event.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from passive_lsp.files.content import stamp_of
from passive_lsp.files.listing import Listing, folders_of
from passive_lsp.files.walker import Walker, is_folder, walk
from passive_lsp.files.watchers.base import Suspects, Watcher
from passive_lsp.log import log

_MOST_FOLDERS = 64  # If more folders than this were created or removed, a full scan is quicker.


class WatchedFolders:
    """Owns a watcher, what each of its folders is followed for, and the stamps of the rules that chose those folders.

    Its methods raise OSError when the listed folders cannot be watched.
    """

    def __init__(self, root: Path, listing: Listing, watcher: Watcher) -> None:
        self._root, self._listing, self.watcher = root, listing, watcher
        self._listed: set[str] = set()
        self._tops: dict[str, set[str]] = {}  # For each folder of inputs, the tops of the trees that it is in.
        self._needed: set[str] = set()  # These hold listed files, though the rules ignore them.
        self._boundaries: set[str] = set()  # These are environments and other repositories.
        if watcher.is_live:
            try:
                self._identity = self._root_identity()
                self._rules = {file: stamp_of(file, follow_links=True) for file in listing.outer_rules()}
                self._walk([""], wants_files=False)
            except BaseException:
                watcher.close()
                raise

    def covers(self, path: str) -> bool:
        """Whether the file is in a folder that is followed for the listing."""
        return _folder_of(path) in self._listed

    def cover(self, listed: Iterable[str]) -> None:
        """Watch the folders of all *listed* files. Git also lists tracked files in ignored folders and submodules."""
        folders = {f"{folder}/" for folder in folders_of(listed)}
        missing = (folders - self._listed) | (folders & self._boundaries) - self._needed
        self._needed |= missing
        self._walk(sorted(missing), wants_files=False)

    def follow_inputs(self, top: str, folder: str) -> bool:
        """Returns whether the watcher reports on this folder of the tree *top*."""
        try:
            if is_followed := self.watcher.follow(folder):
                self._tops.setdefault(folder, set()).add(top)
        except OSError as error:
            log().info("watch.unavailable", cause=str(error))
            return False
        return is_followed

    def unfollow_inputs(self, top: str, folders: Iterable[str]) -> None:
        for folder in filter(self._tops.__contains__, folders):
            self._tops[folder].discard(top)
            if not self._tops[folder]:
                del self._tops[folder]
                if folder not in self._listed:
                    self.watcher.unfollow(folder)

    def trees_with(self, paths: Iterable[str]) -> set[str]:
        """The tops of the trees in whose folders these entries are."""
        return {top for path in paths for top in self._tops.get(_folder_of(path.rstrip("/")), ())}

    def among_listed(self, suspects: Suspects) -> Suspects | None:
        """The suspects in listed folders, with the files of the new folders, which are followed from now on.

        It is None if a full scan is needed, because anything may have changed or the ignore rules did.
        """
        files = set(filter(self.covers, suspects.files))
        touched = [folder for folder in suspects.folders if self.covers(folder[:-1])]
        if self._identity != self._root_identity() or len(touched) > _MOST_FOLDERS:
            return None
        if any(stamp_of(file, follow_links=True) != stamp for file, stamp in self._rules.items()):
            return None
        if folders := tuple(filter(self._may_enter, touched)):
            if any(boundary.startswith(folders) for boundary in (*self._boundaries, *self._listing.environments)):
                return None
            for folder in [folder for folder in self._listed if folder.startswith(folders)]:
                self._listed.remove(folder)
                if folder not in self._tops:
                    self.watcher.unfollow(folder)
            files.update(self._walk(self._not_ignored(folders, self._listing.walker()), wants_files=True))
        if any(path.rstrip("/").rpartition("/")[2] in self._listing.rule_names for path in (*files, *touched)):
            return None
        return Suspects(files, set(folders))

    def _walk(self, first: list[str], *, wants_files: bool) -> list[str]:
        """Watch the *first* folders and those below them. Return the files found, and each `.git`."""
        seen: list[str] = []
        walker, prefix = self._listing.walker(), f"{self._root}/"

        def enter(level: list[str]) -> Iterator[str]:
            if level is not first:
                level = self._not_ignored([f for f in level if f not in self._listed and self._may_enter(f)], walker)
            for folder in filter(self.watcher.follow, level):
                self._listed.add(folder)
                if wants_files or not _has_no_folders(prefix + folder[:-1]):
                    yield folder

        for folder, entries in walk(prefix, first, enter):
            if wants_files:
                seen += [folder + name for name, entry in entries.items() if not is_folder(entry) or name == ".git"]
            if folder and not self._listing.places.boundaries.isdisjoint(entries):
                self._boundaries.add(folder)
                if folder not in self._needed:
                    entries.clear()
        return seen

    def _may_enter(self, folder: str) -> bool:
        return folder in self._needed or self._listing.may_enter(folder)

    def _not_ignored(self, folders: Collection[str], walker: Walker) -> list[str]:
        """A link that has taken a folder's place is left out too."""
        folders = [folder for folder in folders if not os.path.islink(f"{self._root}/{folder[:-1]}")]  # noqa: PTH114
        ignored = self._listing.ignored_folders(folders, walker) - self._needed
        return [folder for folder in folders if folder not in ignored]

    def _root_identity(self) -> tuple[int, int]:
        status = self._root.stat()
        return status.st_dev, status.st_ino


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _has_no_folders(folder: str) -> bool:
    """A folder without subfolders has a link count of 2. File systems that do not count subfolders report 1."""
    try:
        return os.lstat(folder).st_nlink == 2
    except OSError:
        return True
