"""Keeps an inotify watch on each folder that is not ignored, and reports what was touched.

Invariant: a folder is watched before it is listed, so a file created meanwhile shows in the listing or in an event.
"""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from passive_lsp.files.content import stamp_of
from passive_lsp.files.listing import RULE_NAMES, Listing, folders_of
from passive_lsp.files.walker import BOUNDARIES, Walker, entries_of
from passive_lsp.system.inotify import Inotify, TouchedPaths

_MOST_FOLDERS = 64  # If more folders than this were created or removed, a full scan is quicker.


class Watch:
    """The inotify watches of one workspace, with the stamps of the ignore files that decided which folders have one.

    Its methods raise OSError when the workspace cannot be watched.
    """

    def __init__(self, root: Path, listing: Listing) -> None:
        self._root, self._listing = root, listing
        self._inotify = Inotify(root)
        self._needed: set[str] = set()  # folders that hold listed files, though the rules ignore them
        self._boundaries: set[str] = set()  # environments and other repositories
        self.entries: list[str] = []
        """The files and folders that the last `touched` heard of, ignored ones too."""
        try:
            self._identity = self._root_identity()
            self._rules = {file: stamp_of(file, follow_links=True) for file in listing.outer_rules()}
            self._walk([""], wants_files=False)
        except BaseException:
            self.close()
            raise

    @property
    def is_quiet(self) -> bool:
        return self._inotify.is_quiet

    def covers(self, path: str) -> bool:
        return path[: path.rfind("/") + 1] in self._inotify.watched

    def cover(self, listed: Iterable[str]) -> None:
        """Watch the folders of all *listed* files. Git also lists tracked files in ignored folders and submodules."""
        folders = {f"{folder}/" for folder in folders_of(listed)}
        missing = folders.difference(self._inotify.watched) | (folders & self._boundaries) - self._needed
        self._needed |= missing
        self._walk(sorted(missing), wants_files=False)

    def touched(self) -> TouchedPaths | None:
        """Return the files that may have changed, and the folders in which any known file may have changed.

        Return None if a full scan is needed, because anything may have changed or the ignore rules did.
        """
        notices = self._inotify.drain()
        if notices is None or self._identity != self._root_identity() or len(notices.folders) > _MOST_FOLDERS:
            return None
        if any(stamp_of(file, follow_links=True) != stamp for file, stamp in self._rules.items()):
            return None
        files, folders = notices.files, tuple(filter(self._may_enter, notices.folders))
        if folders:
            if any(boundary.startswith(folders) for boundary in (*self._boundaries, *self._listing.environments)):
                return None
            self._inotify.remove(folders)
            files.update(self._walk(self._not_ignored(folders, self._listing.walker()), wants_files=True))
        if any(path.rstrip("/").rpartition("/")[2] in RULE_NAMES for path in (*files, *notices.folders)):
            return None
        self.entries = [*files, *(folder[:-1] for folder in notices.folders)]
        return TouchedPaths(files, set(folders))

    def close(self) -> None:
        self._inotify.close()

    def _walk(self, level: list[str], *, wants_files: bool) -> list[str]:
        """Watch the folders in *level* and those below them. Return the files found, and each `.git`."""
        seen: list[str] = []
        walker = self._listing.walker()
        while level:
            inner: list[str] = []
            for folder in filter(self._inotify.add, level):
                if not wants_files and _has_no_folders(f"{self._root}/{folder}"):
                    continue
                entries = entries_of(f"{self._root}/{folder}")
                seen += [folder + name for name, is_folder in entries.items() if not is_folder or name == ".git"]
                if folder and not entries.keys().isdisjoint(BOUNDARIES):
                    self._boundaries.add(folder)
                    if folder not in self._needed:
                        continue
                inner += [f"{folder}{name}/" for name, is_folder in entries.items() if is_folder]
            level = self._not_ignored(
                [f for f in inner if f not in self._inotify.watched and self._may_enter(f)], walker
            )
        return seen

    def _may_enter(self, folder: str) -> bool:
        return folder in self._needed or self._listing.may_enter(folder)

    def _not_ignored(self, folders: Collection[str], walker: Walker) -> list[str]:
        ignored = self._listing.ignored_folders(folders, walker) - self._needed
        return [folder for folder in folders if folder not in ignored]

    def _root_identity(self) -> tuple[int, int]:
        status = self._root.stat()
        return status.st_dev, status.st_ino


def _has_no_folders(folder: str) -> bool:
    """A folder without subfolders has a link count of 2. File systems that do not count subfolders report 1."""
    try:
        return os.lstat(folder).st_nlink == 2
    except OSError:
        return True
