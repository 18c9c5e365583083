"""What the languages say about the places that git does not list. Nothing else in `files/` knows such names."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from attrs import field, fields, frozen

Requirements = Callable[[str, str], bool | None]
"""Whether one file allows a package, given by its name, in a version. None means that the file does not say."""


class Placement(Enum):
    """What stands in a copy of the project for something in or at a folder of packages."""

    MIRRORED = auto()
    """A folder of the copy's own, each entry of which is placed by itself."""
    EMPTY = auto()
    SHARED = auto()


class PackageLayout:
    """How one language keeps its installed packages in a folder. It has no state, and its methods may block."""

    declarations: tuple[str, ...] = ()
    """Those of `Places.declarations` that `requirements` reads."""

    def records(self, folder: Path) -> list[str]:
        """The files that a package manager writes in the folder at each install, whether or not they are there."""
        return []

    def groups(self, folder: Path) -> list[str]:
        """The folders in it that hold further packages."""
        return []

    def versions(self, folder: Path) -> dict[str, str]:
        """The version of each installed package. It is empty for something importable that has none."""
        return {}

    def modules(self, folder: Path, name: str) -> Iterable[str]:
        """File names that stand for a package, which may be gone. Their stems are what an import of it names."""
        return ()

    def requirements(self, file_name: str, text: str) -> Requirements:
        """Read a manifest or a lock file. This raises ValueError if it is malformed."""
        return lambda name, version: None

    def imported(self, text: str) -> Iterable[str]:
        """The packages that an edited text imports, if `changeable` has a use for them."""
        return ()

    def changeable(self, folder: Path, imported: Collection[str]) -> Iterable[str]:
        """The places whose files can change without an install, the likeliest first. They are followed as inputs."""
        return ()

    def imported_files(self, folder: Path, project: Iterable[bytes]) -> Iterable[Path]:
        """The files of the packages that the *project's* texts import, other than those of `changeable`."""
        return ()

    def in_copy(self, path: str, real: os.DirEntry[str]) -> Placement | None:
        """With None, the entry is placed like any other."""
        return None


@frozen(kw_only=True, slots=False)
class Places:
    """The names that one language, or several, give to unlisted places and files."""

    never_source: tuple[str, ...] = ()
    """Folders that are not listed, even if git does not ignore them."""
    never_input: tuple[str, ...] = ()
    """Other folders that are not followed where they are ignored: caches and reports."""
    outputs: tuple[str, ...] = ()
    """Regular expressions for the ends of the paths of more such folders."""
    environment_marks: tuple[str, ...] = ()
    """A folder with such an entry is an environment, whatever it is called."""
    cache_marks: tuple[str, ...] = ()
    """A folder with such an entry names the real project by whole paths, so it is empty in a copy."""
    never_copied: tuple[str, ...] = ()
    noise: tuple[str, ...] = ()
    """The endings of ignored files that no checker reads."""
    bundles: tuple[str, ...] = ()
    """The endings of files that are sources in the project, but mostly a build's output where they are ignored."""
    entry_files: tuple[str, ...] = ()
    """How the names of files that stand for their folder begin. Within a limit they are taken first."""
    key_files: tuple[str, ...] = ()
    """The endings of files that hold keys."""
    package_folders: Mapping[str, Callable[[], PackageLayout]] = field(factory=dict, hash=False)
    """For each name of a folder of installed packages, what imports its layout."""
    packages_in_environment: tuple[str, ...] = ()
    """Globs for such folders inside an environment."""
    declarations: tuple[str, ...] = ()
    """Globs for the manifests and lock files that say which packages a project wants."""
    copy_variables: Mapping[str, str] = field(factory=dict, hash=False)
    """The environment variables that keep a command on a copy from writing to the packages, which are shared."""

    @classmethod
    def joined(cls, several: Iterable["Places"]) -> "Places":
        """All that these say, with what holds for any project."""
        joined = {one.name: getattr(_ANY_PROJECT, one.name) for one in fields(cls)}
        for places in several:
            for name, known in joined.items():
                joined[name] = (
                    known + getattr(places, name) if isinstance(known, tuple) else known | getattr(places, name)
                )
        return cls(**joined)

    @cached_property
    def not_source_marks(self) -> tuple[str, ...]:
        return (*self.environment_marks, "CACHEDIR.TAG")

    @cached_property
    def boundaries(self) -> frozenset[str]:
        """A folder with such an entry is another repository, an environment or a cache."""
        return frozenset({".git", *self.not_source_marks})

    @cached_property
    def unfollowed(self) -> frozenset[str]:
        return frozenset({*self.never_source, *self.never_input, *self.package_folders})

    def may_hold_inputs(self, folder: str) -> bool:
        is_output = any(re.search(f"(?:^|/)(?:{pattern})$", folder) for pattern in self.outputs)
        return not (is_output or folder.rpartition("/")[2] in self.unfollowed)

    def is_in_packages(self, path: str) -> bool:
        """Whether the path is below a folder of installed packages."""
        return not self.package_folders.keys().isdisjoint(path.split("/")[:-1])

    def is_installed(self, path: str) -> bool:
        """Whether an input belongs to a package, and not to the project."""
        return path.startswith("../") or self.is_in_packages(path)

    def is_declaration(self, path: str) -> bool:
        return path.endswith(self._declaration_endings) and self._declaration.search(f"/{path}") is not None

    @cached_property
    def _declaration_endings(self) -> tuple[str, ...]:
        return tuple(glob.rpartition("*")[2] for glob in self.declarations)

    @cached_property
    def _declaration(self) -> re.Pattern[str]:
        patterns = ("[^/]*".join(map(re.escape, glob.split("*"))) for glob in self.declarations)
        return re.compile(f"/(?:{'|'.join(patterns)})$")


VERSION_CONTROL = (".git", ".hg", ".jj", ".svn")
_ANY_PROJECT = Places(
    never_source=VERSION_CONTROL,
    never_input=("coverage", ".cache", ".idea"),
    cache_marks=("CACHEDIR.TAG",),
    noise=(
        *("~", ".log", ".pid", ".lock", ".tmp", ".swp", ".map", ".o", ".d", ".a", ".so", ".DS_Store"),
        *(".db", ".sqlite", ".sqlite3", "-wal", "-shm", "-journal"),
    ),
    key_files=(".env", ".pem", ".key", ".p12", ".pfx", ".tfvars", ".tfstate", ".netrc"),
    copy_variables={"GIT_OPTIONAL_LOCKS": "0"},
)
