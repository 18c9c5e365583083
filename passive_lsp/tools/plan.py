"""Works out what a server's file operations would do to the files, without writing any of them."""

import difflib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from passive_lsp.core.notebook import is_notebook
from passive_lsp.core.render import escaped
from passive_lsp.files.content import size_limit
from passive_lsp.queries import (
    BadEdit,
    CreateFile,
    DeleteFile,
    EditFile,
    EditsForLines,
    FileOperation,
    IfExists,
    MoveFile,
    Target,
)
from passive_lsp.system.links import is_link
from passive_lsp.system.spelling import as_on_disk, has_other_spelling
from passive_lsp.tools.arguments import OUTSIDE, BadPath, new_name_in_root, path_in_root
from passive_lsp.tools.text_edits import apply_edits, apply_notebook_edits, lines_with_ends

MAX_FILES = 5000
_VERSION_CONTROL = {".git", ".hg", ".jj", ".svn"}
_INSTALLED = {"node_modules", "site-packages"}
_HARD_LINKED = "it has another name, a hard link, which the change would cut off. Make the change by hand"


class File(NamedTuple):
    """The bytes and the permissions of one file."""

    content: bytes
    mode: int | None
    """The mode is None for a new file, which gets the user's default permissions."""


def read_file(file: Path) -> File | None:
    try:
        status = file.lstat()
    except FileNotFoundError:
        return None
    if has_other_spelling(file):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise BadPath(file, "not a regular file")
    if status.st_size > size_limit(file):
        raise BadPath(file, f"larger than the limit of {size_limit(file) >> 20} MB")
    return File(file.read_bytes(), stat.S_IMODE(status.st_mode))


def digest(file: File | None) -> str | None:
    return file and sha256(file.content).hexdigest()


def _in_workspace(target: Target) -> Path:
    if not isinstance(target, Path):
        raise BadPath(target, OUTSIDE)
    return target


def _edited(path: str, file: File | None, edits_for: EditsForLines) -> File:
    if file is None:
        raise BadPath(path, "the server would edit it, but there is no such file")
    try:
        apply = apply_notebook_edits if is_notebook(path) else apply_edits
        return file._replace(content=apply(file.content, edits_for))
    except BadEdit as error:
        raise BadPath(path, str(error)) from None


class Plan:
    """One change to the workspace. It owns the state of each touched file before and after; None means no file."""

    def __init__(self, root: Path, title: str) -> None:
        self.root, self.title = root, title
        self.before: dict[str, File | None] = {}
        self.after: dict[str, File | None] = {}
        self.origins: dict[str, str] = {}
        """This maps the new path of each moved file to its old path."""
        self.folder_origins: dict[str, str] = {}
        """The same for each moved folder that holds a file."""

    @property
    def changed(self) -> list[str]:
        return sorted(path for path in self.after if self.after[path] != self.before[path])

    @property
    def files(self) -> list[str]:
        """The changed files as they are listed to a caller: a moved file appears once, under its new name."""
        return sorted(set(self.changed).difference(old for old in self.origins.values() if not self.after[old]))

    @property
    def fingerprint(self) -> str:
        sides = [(path, digest(self.before[path]), digest(self.after[path])) for path in self.changed]
        return sha256(ascii(sides).encode()).hexdigest()

    def add(self, operations: Iterable[FileOperation]) -> "Plan":
        """A server that knows a file under several names, through links, edits each. All must come to the same."""
        by_name: dict[str, dict[Target, File]] = {}
        unedited: dict[str, File | None] = {}
        for operation in operations:
            match operation:
                case CreateFile(target, if_exists):
                    if self._may_write(path := self._path(target), if_exists):
                        self.after[path] = File(b"", (self._current(path) or File(b"", None)).mode)
                case MoveFile(old, new, if_exists):
                    source = self._path(old)
                    self.move(source, new_name_in_root(self.root, source, _in_workspace(new)), if_exists)
                case DeleteFile(target, is_recursive):
                    for path in self._files_at(self._path(target), folders=is_recursive):
                        self.after[path] = None
                case EditFile(target, edits_for):
                    names = by_name.setdefault(path := self._path(target), {})
                    if self._current(path) not in names.values():  # Another operation has replaced the file.
                        names.clear()
                        unedited[path] = self._current(path)
                    self.after[path] = names[target] = _edited(path, names.get(target, unedited[path]), edits_for)
        for path, names in by_name.items():
            if len(set(names.values())) > 1:
                raise BadPath(path, "a link also names it, and the server would edit it differently under each name")
        self.refuse_hard_links()
        return self

    def refuse_hard_links(self) -> None:
        """A file is replaced whole, so its other names would keep the old text. Deleting one name does no such harm."""
        moved = set(self.origins.values())
        for path in self.changed:
            if self.before[path] and (self.after[path] or path in moved):
                with suppress(FileNotFoundError):
                    if (self.root / path).lstat().st_nlink > 1:
                        raise BadPath(path, _HARD_LINKED)

    def move(self, old: str, new: str, if_exists: IfExists = "refuse") -> None:
        if not (files := self._files_at(old, folders=True)):
            raise BadPath(old, "no such file")
        if old == new:
            return
        if files != [old] and as_on_disk(self.root, new) == old:
            raise BadPath(new, "the disk takes it for the folder's present name. Move the folder to a third name first")
        for path in files:
            if self._may_write(target := new_name_in_root(self.root, path, new + path[len(old) :]), if_exists):
                self.after[target], self.after[path] = self._current(path), None
                if self.before[origin := self.origins.pop(path, path)]:
                    self.origins[target] = origin
                for inner in Path(path[len(old) + 1 :]).parents:
                    if (self.root / old / inner).is_dir():
                        self.folder_origins[(new / inner).as_posix()] = (old / inner).as_posix()

    def diff(self) -> Iterator[str]:
        for path in self.files:
            origin = self.origins.get(path, path)
            old, new = self.before[origin], self.after[path]
            yield f"--- {f'a/{escaped(origin)}' if old else '/dev/null'}"
            yield f"+++ {f'b/{escaped(path)}' if new else '/dev/null'}"
            sides = (
                lines_with_ends(file.content.decode("utf-8-sig", "replace")) if file else [] for file in (old, new)
            )
            for line in list(difflib.unified_diff(next(sides), next(sides), n=1))[2:]:
                yield "\t".join(map(escaped, line.rstrip("\r\n").split("\t")))

    def _path(self, target: Target) -> str:
        return path_in_root(self.root, _in_workspace(target))

    def _current(self, path: str) -> File | None:
        """Return the file as the operations so far have left it. The first use of a path reads it from disk."""
        if path not in self.after:
            parts = {part.lower() for part in path.split("/")}
            if parts & _VERSION_CONTROL or parts & _INSTALLED:
                raise BadPath(path, "it belongs to version control or to an installed package")
            if len(self.after) >= MAX_FILES:
                raise BadPath(path, f"one change may touch at most {MAX_FILES:,} files")
            self.before[path] = self.after[path] = read_file(self.root / path)
        return self.after[path]

    def _may_write(self, path: str, if_exists: IfExists) -> bool:
        if self._current(path) is None or if_exists == "overwrite":
            return True
        if if_exists == "skip":
            return False
        raise BadPath(path, "it exists already")

    def _files_at(self, path: str, *, folders: bool) -> list[str]:
        found = [path]
        if folders and (self.root / path).is_dir():
            found = [planned for planned in self.after if planned.startswith(f"{path}/")]
            for folder, inner, names in os.walk(self.root / path):
                # Links to folders are listed as files, so that reading them refuses the whole change.
                links = [name for name in inner if is_link(Path(folder, name))]
                found += [Path(folder, name).relative_to(self.root).as_posix() for name in (*names, *links)]
        return [file for file in dict.fromkeys(found) if self._current(file)]
