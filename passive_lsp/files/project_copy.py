"""Builds a copy of the project as it was earlier, outside the project, for a checker to run on.

Invariant: nothing that a checker usually writes is shared with the project. Where the system allows it, the checker
also sees the project as read-only, which covers installed packages and whole paths in scripts.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from passive_lsp.core.notebook import is_notebook
from passive_lsp.files.content import SIZE, stamp_of
from passive_lsp.files.copy_folder import CopyFolder, remove_tree
from passive_lsp.files.copy_layout import Entry, Kind, entries_for, sharing_secrets
from passive_lsp.files.git.repository import GitError, Repository
from passive_lsp.files.notebook_file import document_for
from passive_lsp.files.places import Places
from passive_lsp.files.walker import entries_in
from passive_lsp.system import read_only
from passive_lsp.system.links import is_link, make_link, target_of
from passive_lsp.system.paths import WINDOWS, is_home_or_top

MAX_FILES, MAX_BYTES = 30_000, 512 * 2**20
_LEVELS_ABOVE, _MOST_NEIGHBOURS = 2, 500
# A whole path begins a word, or follows a short option as in `-I/path`, or a URL's scheme.
_WHOLE_PATH = re.compile(
    r"""(?:(?<![\w./\\~-])|(?<=(?<![\w/])-[A-Za-z])|(?<=://))(?:[A-Za-z]:)?[/\\](?!/)[^\s:;,='"&|<>()]*"""
)
_REST_OF_PATH = re.compile(r"""[^\s:;,='"&|<>()]*""")


class TooLargeToCopy(Exception):
    """The project is past the limits for a copy."""


class ProjectCopy:
    """Owns one copy. Its methods block, and may raise `OSError`."""

    def __init__(self, project: Path, places: Places) -> None:
        self._project, self._places, self._folder = project, places, CopyFolder(project)
        # A project can name its neighbours by relative paths, so the folders just above it are mirrored too.
        above = [project, *(folder for folder in project.parents[:_LEVELS_ABOVE] if not is_home_or_top(folder))]
        self._real_top = above[-1]
        self._top = self._folder.path / "files" / self._real_top.name
        self.root = self._top / project.relative_to(self._real_top)
        self.cache = self._folder.path / "cache"
        """A place for the server's build output, which is removed with the copy."""
        self._launcher: tuple[str, ...] = ()

    def fill(
        self,
        sources: Collection[str],
        earlier: Mapping[str, str | None],
        written: Collection[str] = (),
        *,
        writable: bool = True,
    ) -> None:
        """Copy the project, except that the files in *earlier* get those texts, or with None are left out.

        *sources* are always copied, since servers follow links back to the real file. A checker that writes nothing
        needs no *writable* copy, and shares the rest. The folders in *written* are the checker's own, and are left out.
        """
        earlier = {path: text for path, text in earlier.items() if self._is_mirrored(path)}
        kept = (path for path in written if self._is_mirrored(path) and (self._project / path).is_file())
        copied = [path for path in {*sources, *kept} - earlier.keys() if not is_link(self._project / path)]
        stamps = ((path, stamp_of(self._project / path)) for path in copied)
        entries = [Entry(Kind.COPY, path, stamp[SIZE]) for path, stamp in stamps if stamp]
        files, size = len(entries), sum(entry.size for entry in entries)
        if files > MAX_FILES or size > MAX_BYTES:
            raise TooLargeToCopy(f"it has over {MAX_FILES:,} source files or {MAX_BYTES >> 20} MB of them")
        remove_tree(self._top)
        folders = _folders_above([*sources, *copied, *earlier])
        # A folder whose letter case has changed is one folder on Windows, and must get its earlier name.
        for folder in (*_folders_above(path for path, text in earlier.items() if text is not None), *folders):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        can_protect = read_only.is_available() and not self._folder.path.is_relative_to(self._project)
        parts = self._parts_beside(folders, {*copied, *earlier, *written}, writable)
        if can_protect:
            parts = ([sharing_secrets(entry, self._places) for entry in part] for part in parts)
        entries += _within(parts, MAX_FILES - files, MAX_BYTES - size, may_share=can_protect or not writable)
        self._make_files(entries)
        # These come last, so that a build finds them newer than any output.
        for path, text in earlier.items():
            if text is not None:
                self._write(path, document_for(text) if is_notebook(path) else text)
        self._make_files(neighbours := list(self._neighbours()))
        self._make_links([*entries, *neighbours])
        self._remove_new_folders(path for path, text in earlier.items() if text is None)
        if can_protect:
            self._launcher = read_only.launcher(self._own_places(entries), self._folder.path / "read-only")

    def refresh(self, paths: Iterable[str]) -> None:
        """Give these files of a filled copy their present texts. Those in a shared folder have them already."""
        for path in paths:
            real, mirror = self._project / path, self.root / path
            if Path(os.path.realpath(mirror.parent)).is_relative_to(self.root):
                if is_link(mirror) or not mirror.is_dir():
                    mirror.unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    if is_link(real) or real.is_file():
                        remove_tree(mirror)
                        mirror.parent.mkdir(parents=True, exist_ok=True)
                        make_link(mirror, self._link_target(real)) if is_link(real) else shutil.copy(real, mirror)

    def touch(self, paths: Iterable[str]) -> None:
        """Files keep their times in the copy. Give these the present time, so that a build checks them again."""
        for path in paths:
            with suppress(FileNotFoundError):
                if (self.root / path).resolve() == self.root / path:
                    os.utime(self.root / path)

    def add_repository(self) -> None:
        """Make the copy a git repository of its own, with the project's index and objects."""
        for real, mirror in [(self._project, self.root), *self._levels_above()]:
            if (folder := mirror / ".git").is_dir():
                repository = Repository(real)
                with suppress(GitError, FileNotFoundError):
                    (folder / "refs").mkdir()
                    (folder / "objects/info").mkdir(parents=True)
                    (folder / "objects/info/alternates").write_bytes(os.fsencode(repository.objects_folder()))
                    head = repository.commit_of("HEAD") or "ref: refs/heads/main"
                    (folder / "HEAD").write_bytes(f"{head}\n".encode())
                    shutil.copyfile(repository.index_file(), folder / "index")
                return

    def command(self, words: Sequence[str]) -> tuple[str, ...]:
        """The form of a command that runs on the filled copy. A program that the copy lacks stays where it is."""
        program, *arguments = map(self._as_in_copy, words)
        return (*self._launcher, program if Path(program).exists() else words[0], *arguments)

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Those of a command's environment *variables* that must differ on the filled copy."""
        changed = {name: new for name, value in variables.items() if (new := self._as_in_copy(value)) != value}
        return {**changed, **self._places.copy_variables}

    def as_in_project(self, message: str) -> str:
        """Servers quote whole paths in some messages."""
        return message.replace(str(self._top), str(self._real_top))

    def counterpart(self, path: Path) -> Path | None:
        """Where a path inside the project is in the copy."""
        return self.root / path.relative_to(self._project) if path.is_relative_to(self._project) else None

    def remove(self) -> None:
        self._folder.remove()

    def _as_in_copy(self, text: str) -> str:
        """Lead each whole path of the project's into the copy. Those of installed packages stay as they are."""
        pieces, done = [], 0
        for found in _WHOLE_PATH.finditer(text):
            start, end = found.span()
            if start < done:
                continue
            if text.startswith(root := str(self._project), start):  # The root's own name may hold a space.
                end = start + len(root) + len(_REST_OF_PATH.findall(text, start + len(root))[0])
            path = Path(text[start:end])
            place = self.counterpart(path) or self.counterpart(Path(os.path.realpath(path)))
            if place and Path(os.path.realpath(place)).is_relative_to(self.root):
                pieces += [text[done:start], str(place), text[end - 1] * text.endswith(("/", os.sep), start, end)]
                done = end
        return "".join(pieces) + text[done:]

    def _is_mirrored(self, path: str) -> bool:
        return Path(os.path.normpath(self.root / path)).is_relative_to(self._top)

    def _parts_beside(self, folders: Iterable[str], left_out: Collection[str], writable: bool) -> Iterator[list[Entry]]:
        """Each part is a file or a folder that holds no source. One that is past the limit is cut short there."""
        for folder in folders:
            if set(folder.split("/")) == {".."}:  # These hold the neighbours.
                continue
            for real in entries_in(self._project / folder).values():
                path = f"{folder}/{real.name}".lstrip("/")
                if path not in left_out and not os.path.lexists(self.root / path):
                    is_own = writable and not path.startswith("../")
                    entries = entries_for(path, real, self._places, left_out, writable=is_own)
                    yield list(islice(entries, MAX_FILES + 1 if is_own else None))

    def _levels_above(self) -> list[tuple[Path, Path]]:
        levels = zip(self._project.parents, self.root.parents, strict=False)
        return [(real, mirror) for real, mirror in levels if real.is_relative_to(self._real_top)]

    def _neighbours(self) -> Iterator[Entry]:
        for level, (real, mirror) in enumerate(self._levels_above(), 1):
            if len(content := entries_in(real).values()) <= _MOST_NEIGHBOURS:
                for found in content:
                    if not os.path.lexists(mirror / found.name):
                        yield from entries_for("../" * level + found.name, found, self._places, (), writable=False)

    def _make_files(self, entries: Iterable[Entry]) -> None:
        for kind, path, _ in entries:
            real, mirror = f"{self._project}/{path}", f"{self.root}/{path}"
            if kind is Kind.FOLDER:
                Path(mirror).mkdir(exist_ok=True)
            elif kind is Kind.COPY:
                with suppress(FileNotFoundError, PermissionError):
                    _copy_file(real, mirror)

    def _write(self, path: str, text: str) -> None:
        (self.root / path).write_bytes(text.encode())
        with suppress(OSError):  # A script must stay one that can be run.
            if not WINDOWS and (self._project / path).is_file():
                shutil.copymode(self._project / path, self.root / path)

    def _make_links(self, entries: Iterable[Entry]) -> None:
        for kind, path, _ in entries:
            with suppress(FileNotFoundError, FileExistsError):
                real = Path(os.path.normpath(self._project / path))
                if kind is Kind.SHARED:
                    make_link(self.root / path, real)
                elif kind is Kind.LINK:
                    make_link(self.root / path, self._link_target(real))

    def _own_places(self, entries: Iterable[Entry]) -> set[Path]:
        """The project, and what its links lead to outside it, such as a build folder on another disk."""
        places, homes = self._places, tuple(self._places.package_folders)
        links = (path for kind, path, _ in entries if kind is Kind.LINK or path.endswith(homes))
        targets = {Path(os.path.realpath(self._project / path)) for path in links if not places.is_in_packages(path)}
        outside = (path for path in targets if not self.counterpart(path) and not self.root.is_relative_to(path))
        return {self._project, *outside}

    def _link_target(self, link: Path) -> Path:
        """A link into the project, such as that to a workspace package, leads into the copy."""
        final = Path(os.path.realpath(link))
        mirrors = dict(self._levels_above())
        return self.counterpart(target_of(link)) or self.counterpart(final) or mirrors.get(final) or final

    def _remove_new_folders(self, created: Iterable[str]) -> None:
        """An empty folder can still be imported, as a namespace package."""
        for folder in reversed(_folders_above(created)[1:]):
            with suppress(OSError):
                (self.root / folder).rmdir()


def _within(parts: Iterable[list[Entry]], files: int, size: int, *, may_share: bool) -> list[Entry]:
    """Take the smallest parts first. Those for which no room is left are shared, if that is safe."""

    def cost(part: list[Entry]) -> tuple[int, int]:
        copies = [entry.size for entry in part if entry.kind is Kind.COPY]
        return len(part) if len(part) > MAX_FILES else len(copies), sum(copies)

    taken: list[Entry] = []
    costs = [(*cost(part), part) for part in parts]
    for its_files, its_size, part in sorted(costs, key=lambda one: max(one[0] / MAX_FILES, one[1] / MAX_BYTES)):
        if its_files <= files and its_size <= size:
            files, size = files - its_files, size - its_size
            taken += part
        elif may_share:
            taken.append(Entry(Kind.SHARED, part[0].path))
        else:
            raise TooLargeToCopy(f"with {part[0].path} it has over {MAX_FILES:,} files or {MAX_BYTES >> 20} MB")
    return taken


def _copy_file(real: str, mirror: str) -> None:
    """The time is read first, so that a file which is written meanwhile does not pass for up to date."""
    status = Path(real).stat()
    shutil.copyfile(real, mirror)
    os.utime(mirror, ns=(status.st_atime_ns, status.st_mtime_ns))
    if not WINDOWS:
        Path(mirror).chmod(status.st_mode & 0o777)


def _folders_above(paths: Iterable[str]) -> list[str]:
    """The root comes first, as an empty string, and each folder before those inside it."""
    folders = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    return sorted(folders)
