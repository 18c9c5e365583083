"""The `include` and `exclude` lists of a checker's own configuration."""

import posixpath
from functools import cached_property

from attrs import frozen
from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB


@frozen
class PathFilter:
    """Each entry is a glob, relative to the workspace, for a file or a folder. The lists may be of any length."""

    include: tuple[str, ...]
    exclude: tuple[str, ...]

    def admits(self, path: str) -> bool:
        return (not self.include or self._included.holds(path)) and not self._excluded.holds(path)

    @cached_property
    def _included(self) -> "_Entries":
        return _Entries(self.include)

    @cached_property
    def _excluded(self) -> "_Entries":
        return _Entries(self.exclude)


class _Entries:
    """One list. Long lists mostly name single files, which are looked up rather than matched."""

    def __init__(self, entries: tuple[str, ...]) -> None:
        normal = set(map(posixpath.normpath, entries))
        self._plain = {entry for entry in normal if not glob.is_magic(entry, flags=_FLAGS)}
        globs = [entry + below for entry in normal - self._plain for below in ("", "/**")]
        self._globs = glob.compile(globs, flags=_FLAGS, limit=0)

    def holds(self, path: str) -> bool:
        folder = path
        while folder and folder not in self._plain:
            folder = folder.rpartition("/")[0]
        return bool(folder) or "." in self._plain or self._globs.match(path)
