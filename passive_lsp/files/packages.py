"""TouchedPaths when packages are installed or removed, without looking inside them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path


class PackageFolders:
    """Polls folders such as `site-packages` and `node_modules`. It keeps their last mtimes and entries."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = list(folders)
        self._times: dict[Path, int] = {}
        self._packages = self._list()

    @property
    def fingerprint(self) -> str:
        return sha256(ascii(sorted(self._packages)).encode()).hexdigest()

    def changed(self) -> bool:
        if all(_modified(folder) == time for folder, time in self._times.items()):
            return False
        before, self._packages = self._packages, self._list()
        return before != self._packages

    def _list(self) -> set[tuple[str, int]]:
        self._times.clear()
        packages = set()
        folders = list(self._folders)
        for folder in folders:
            self._times[folder] = _modified(folder)
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.startswith("@"):  # an npm scope
                        folders.append(Path(entry))
                    elif entry.name == ".package-lock.json":  # npm rewrites it on every install
                        self._times[Path(entry)] = _modified(Path(entry))
                        packages.add((entry.path, self._times[Path(entry)]))
                    elif not entry.name.startswith((".", "__pycache__")):  # caches fill when tests run
                        packages.add((entry.path, entry.inode()))
        return packages


def _modified(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
