"""Builds a copy of the project as it was earlier, outside the project, for a server to check.

Source files are copied, since servers follow links back to the real file. Everything else is linked.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.content import SIZE, stamp_of
from passive_lsp.files.git.repository import GitError, Repository
from passive_lsp.files.notebook_file import document_for
from passive_lsp.system.links import is_link, make_link, target_of
from passive_lsp.system.paths import WINDOWS, is_home_or_top
from passive_lsp.system.state_dir import make_private, state_folder

MAX_FILES, MAX_BYTES = 30_000, 512 * 2**20
_LEVELS_ABOVE, _MOST_NEIGHBOURS = 2, 500
_ABANDONED_AFTER = 3600  # seconds
_copy_file = shutil.copyfile if WINDOWS else shutil.copy  # Windows could not remove the copy of a read-only file.


class TooLargeToCopy(Exception):
    """The project is past the limits for a copy."""


class ProjectCopy:
    """Owns one folder in the user's state folder. Its methods block, and may raise `OSError`."""

    def __init__(self, project: Path) -> None:
        make_private(home := state_folder(project) / "copies")
        _remove_abandoned(home)
        self._project = project
        self._folder = Path(tempfile.mkdtemp(dir=home)).resolve()
        # A project can name its neighbours by relative paths, so the folders just above it are mirrored too.
        above = [project, *(folder for folder in project.parents[:_LEVELS_ABOVE] if not is_home_or_top(folder))]
        self._real_top = above[-1]
        self._top = self._folder / "files" / self._real_top.name
        self.root = self._top / project.relative_to(self._real_top)
        self.cache = self._folder / "cache"
        """A place for the server's build output, which is removed with the copy."""

    def fill(self, sources: Collection[str], earlier: Mapping[str, str | None], written: Collection[str]) -> None:
        """Copy *sources*, except that the files in *earlier* get those texts, or with None are left out.

        *written* are the files and folders that the server writes. A link would lead it into the project.
        """
        copied = {*sources, *(path for path in written if (self._project / path).is_file())} - earlier.keys()
        size = sum(stamp[SIZE] for path in copied if (stamp := stamp_of(self._project / path)))
        if len(copied) > MAX_FILES or size > MAX_BYTES:
            raise TooLargeToCopy(f"it has over {MAX_FILES:,} source files or {MAX_BYTES >> 20} MB of them")
        shutil.rmtree(self._top, ignore_errors=True)
        folders = _folders_above([*copied, *earlier])
        # A folder whose letter case has changed is one folder on Windows, and must get its earlier name.
        for folder in (*_folders_above(path for path, text in earlier.items() if text is not None), *folders):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for path in copied:
            with suppress(FileNotFoundError):
                if not (self._project / path).is_symlink():
                    _copy_file(self._project / path, self.root / path)
        for path, text in earlier.items():
            if text is not None:
                (self.root / path).write_bytes((document_for(text) if is_notebook(path) else text).encode())
        left_out = {*earlier, *written}
        for folder in folders:
            self._link_the_rest(folder, left_out)
        self._remove_new_folders(path for path, text in earlier.items() if text is None)
        self._link_neighbours()

    def add_repository(self) -> None:
        """Make the copy a git repository of its own, with the project's index and objects."""
        repository, folder = Repository(self._project), self.root / ".git"
        if not folder.is_dir():
            return
        with suppress(GitError, FileNotFoundError):
            (folder / "refs").mkdir()
            (folder / "objects/info").mkdir(parents=True)
            (folder / "objects/info/alternates").write_bytes(os.fsencode(repository.objects_folder()))
            (folder / "HEAD").write_bytes(f"{repository.commit_of('HEAD') or 'ref: refs/heads/main'}\n".encode())
            shutil.copyfile(repository.index_file(), folder / "index")

    def as_in_copy(self, argument: str) -> str:
        """Lead a whole path in a command into the copy. Installed programs stay where they are."""
        place = self.counterpart(Path(argument))
        return str(place) if place and place.resolve().is_relative_to(self.root) else argument

    def as_in_project(self, message: str) -> str:
        """Servers quote whole paths in some messages."""
        return message.replace(str(self._top), str(self._real_top))

    def counterpart(self, path: Path) -> Path | None:
        """Where a path inside the project is in the copy."""
        return self.root / path.relative_to(self._project) if path.is_relative_to(self._project) else None

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _link_the_rest(self, folder: str, left_out: Collection[str]) -> None:
        for name in _names_in(self._project / folder):
            path = f"{folder}/{name}".lstrip("/")
            real, mirror = self._project / path, self.root / path
            if path in left_out or name == "__pycache__" or os.path.lexists(mirror):
                continue
            if name == ".git":  # Servers heed `.gitignore` only inside a repository.
                mirror.mkdir()
            elif is_link(real):
                make_link(mirror, self._link_target(real))
            elif real.is_dir() and _holds_packages(path):
                mirror.mkdir()
                self._link_the_rest(path, left_out)
            else:
                make_link(mirror, real)

    def _link_target(self, link: Path) -> Path:
        """A link into the project, such as that to a workspace package, leads into the copy."""
        target = target_of(link)
        return self.counterpart(target) or target

    def _remove_new_folders(self, created: Iterable[str]) -> None:
        """An empty folder can still be imported, as a namespace package."""
        for folder in reversed(_folders_above(created)[1:]):
            with suppress(OSError):
                (self.root / folder).rmdir()

    def _link_neighbours(self) -> None:
        for real, mirror in zip(self._project.parents, self.root.parents, strict=False):
            if real.is_relative_to(self._real_top) and len(names := _names_in(real)) <= _MOST_NEIGHBOURS:
                for name in names:
                    if not os.path.lexists(mirror / name):
                        make_link(mirror / name, real / name)


def _holds_packages(path: str) -> bool:
    *above, name = path.split("/")
    return name == "node_modules" or (name.startswith("@") and above[-1:] == ["node_modules"])


def _folders_above(paths: Iterable[str]) -> list[str]:
    """The root comes first, as an empty string, and each folder before those inside it."""
    folders = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    return sorted(folders)


def _names_in(folder: Path) -> list[str]:
    try:
        return [entry.name for entry in folder.iterdir()]
    except OSError:
        return []


def _remove_abandoned(home: Path) -> None:
    """A process that was killed has left its copy behind."""
    for folder in home.iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                shutil.rmtree(folder)
