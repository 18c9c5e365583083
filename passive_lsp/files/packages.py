"""The folders of installed packages: when something was installed, and which of their files are followed."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

from passive_lsp.files.content import change_time, has_changed, stamp_of
from passive_lsp.files.places import PackageLayout, Places
from passive_lsp.files.snapshot import Installed, signature_of
from passive_lsp.files.walker import entries_in

_MOST_IMPORTED = 200  # packages


@frozen(slots=False)
class Install:
    """What a package manager did to one folder between two scans."""

    folder: Path
    name: str
    """The folder's path from the root."""
    layout: PackageLayout
    before: Mapping[str, str]
    after: Mapping[str, str]
    """The versions, by the names of the packages."""

    @cached_property
    def modules(self) -> dict[str, str]:
        """The inputs that stand for the packages that were replaced or removed, each with its package's name.

        A folder that has been emptied is an environment on its way to being made again, and has none.
        """
        changed = [name for name, version in self.before.items() if self.after and self.after.get(name) != version]
        changed.sort(key=lambda name: bool(self.before[name]))  # A package with a version has the last word.
        return {path: name for name in changed for path in self.paths_of(name)}

    def paths_of(self, package: str) -> list[str]:
        """A folder on another drive has no path from the root, and so no inputs."""
        is_reachable = not Path(self.name).is_absolute()
        return [f"{self.name}/{file}" for file in self.layout.modules(self.folder, package)] if is_reachable else []


class ChosenPlaces(NamedTuple):
    """The tops of the trees that one folder of packages has asked to have followed, before and after a new look."""

    before: list[str]
    after: list[str]
    has_installed: bool


class PackageFolder:
    """Owns what is known of one folder, which need not exist, and the times that say when to look at it again."""

    def __init__(self, root: Path, path: Path, places: Places) -> None:
        self._root, self.path, self._places = root, path, places
        self.layout = places.package_folders[path.name]()
        self.name = _name_of(path, root) or path.as_posix()
        self._times: dict[str, int] = {}
        self._imported: dict[str, None] = {}
        self._records: list[object] = []
        self.installed = Installed({}, "")
        self._list()
        self.accepted = self.installed
        """What was installed at the last accepted scan."""
        self.tops: list[str] = []
        self.must_choose = path.is_dir()

    @property
    def is_outdated(self) -> bool:
        return self.must_choose or self._has_changed()

    def follow_imports(self, path: str, text: str) -> None:
        """The packages that an edited file imports are followed from now on."""
        if len(self._imported) < _MOST_IMPORTED and path.startswith(self.name.removesuffix(self.path.name)):
            for name in set(self.layout.imported(text)).difference(self._imported):
                self._imported[name], self.must_choose = None, True

    def look(self) -> ChosenPlaces | None:
        """It is None if nothing calls for a new choice."""
        before = self._records, self.installed.versions
        if self._has_changed():
            self._list()
        elif not self.must_choose:
            return None
        found = (Path(os.path.realpath(path)) for path in self.layout.changeable(self.path, self._imported))
        names = (_name_of(place, self._root) for place in found if not self._root.is_relative_to(place))
        # A package inside the project is followed like the rest of the project.
        earlier, self.tops = self.tops, list(dict.fromkeys(filter(self._places.is_installed, names)))
        self.must_choose = False
        return ChosenPlaces(earlier, self.tops, before != (self._records, self.installed.versions))

    def install_since(self, earlier: Installed) -> Install | None:
        if earlier == self.installed:
            return None
        return Install(self.path, self.name, self.layout, earlier.versions, self.installed.versions)

    def _has_changed(self) -> bool:
        return any(has_changed(path, seen) for path, seen in self._times.items())

    def _list(self) -> None:
        self._times = {str(self.path): change_time(str(self.path))}
        groups, records = self.layout.groups(self.path), self.layout.records(self.path)
        self._times |= {path: change_time(path) for path in (*groups, *filter(os.path.exists, records))}
        self._records = [signature_of(stamp) for path in records if (stamp := stamp_of(path))]
        entries = sorted(self._entries([str(self.path), *groups]))
        digest = sha256(ascii((entries, self._records)).encode()).hexdigest()
        if (installed := Installed(self.layout.versions(self.path), digest)) != self.installed:
            self.installed = installed

    def _entries(self, folders: Iterable[str]) -> Iterator[tuple[str, int]]:
        """Caches are left out, since they fill as tests run."""
        for folder in folders:
            for name, entry in entries_in(folder).items():
                if not (name.startswith(".") or name in self._places.never_source):
                    with suppress(OSError):
                        yield entry.path, entry.inode()


class PackageFolders:
    """Owns the list of the folders of packages. Any thread may add to it."""

    def __init__(self, root: Path, places: Places) -> None:
        self._root, self._places = root, places
        self._folders: dict[Path, PackageFolder] = {}
        self._accepted: dict[str, Installed] = {}

    def __iter__(self) -> Iterator[PackageFolder]:
        return iter(list(self._folders.values()))

    @property
    def accepted(self) -> Mapping[str, Installed]:
        """It stays the same object while it holds the same, since it is stored again only if it is a new one."""
        if (now := {folder.name: folder.accepted for folder in self}) != self._accepted:
            self._accepted = now
        return self._accepted

    def follow(self, paths: Iterable[Path]) -> None:
        """What these folders hold now is what a later install is compared with."""
        for path in paths:
            if path not in self._folders and path.name in self._places.package_folders:
                self._folders.setdefault(path, PackageFolder(self._root, path, self._places))

    def follow_found(self, path: str) -> bool:
        """Returns whether this unlisted entry is a folder of packages, or an environment that holds some."""
        whole = f"{self._root}/{path}"
        if path.rpartition("/")[2] in self._places.package_folders:
            self.follow([self._root / path])
        elif any(os.path.lexists(f"{whole}/{mark}") for mark in self._places.environment_marks):
            self.follow(found for glob in self._places.packages_in_environment for found in Path(whole).glob(glob))
        else:
            return False
        return True

    def installs(self) -> tuple[Install, ...]:
        """Those that have been seen since the last accepted scan."""
        return tuple(filter(None, (folder.install_since(folder.accepted) for folder in self)))

    def installs_since(self, earlier: Mapping[str, Installed]) -> tuple[Install, ...]:
        self.follow(Path(os.path.normpath(self._root / name)) for name in earlier)
        return tuple(filter(None, (one.install_since(earlier[one.name]) for one in self if one.name in earlier)))

    def accept(self) -> None:
        for folder in self:
            folder.accepted = folder.installed


def _name_of(path: Path, root: Path) -> str:
    """It is empty for a path on another drive."""
    return Path(os.path.relpath(path, root)).as_posix() if path.anchor == root.anchor else ""
