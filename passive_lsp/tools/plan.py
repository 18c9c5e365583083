"""Works out what a server's `WorkspaceEdit` would do to the files, and touches none of them."""

import difflib
import os
import stat
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from passive_lsp.core.render import escaped
from passive_lsp.files.content import MAX_SOURCE_BYTES
from passive_lsp.lsp.serialization import path_of
from passive_lsp.tools.arguments import OUTSIDE, BadPath, inside
from passive_lsp.tools.text_edits import BadEdit, apply_edits, with_ends

MAX_FILES = 5000
_UNTOUCHABLE = {".git", ".hg", ".jj", ".svn"}
_INSTALLED = {"node_modules", "site-packages"}


class File(NamedTuple):
    content: bytes
    mode: int | None
    """None for a new file, which gets the user's usual one."""


def read_file(file: Path) -> File | None:
    try:
        status = file.lstat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise BadPath(file, "not a regular file")
    if status.st_size > MAX_SOURCE_BYTES:
        raise BadPath(file, f"larger than the limit of {MAX_SOURCE_BYTES >> 20} MB")
    return File(file.read_bytes(), stat.S_IMODE(status.st_mode))


def digest(file: File | None) -> str | None:
    return file and sha256(file.content).hexdigest()


class Plan:
    def __init__(self, root: Path, title: str) -> None:
        self.root, self.title = root, title
        self.before: dict[str, File | None] = {}
        self.after: dict[str, File | None] = {}
        self.origins: dict[str, str] = {}
        """Where each moved file was."""

    @property
    def changed(self) -> list[str]:
        return sorted(path for path in self.after if self.after[path] != self.before[path])

    @property
    def files(self) -> list[str]:
        """A moved file counts once, under its new name."""
        return sorted(set(self.changed).difference(old for old in self.origins.values() if not self.after[old]))

    @property
    def fingerprint(self) -> str:
        sides = [(path, digest(self.before[path]), digest(self.after[path])) for path in self.changed]
        return sha256(ascii(sides).encode()).hexdigest()

    def add(self, edit: Any, encoding: str) -> "Plan":
        by_file = [{"textDocument": {"uri": uri}, "edits": edits} for uri, edits in (edit.get("changes") or {}).items()]
        for change in edit.get("documentChanges") or by_file:
            options = change.get("options") or {}
            match change.get("kind"):
                case "create":
                    if self._is_free(path := self._path(change["uri"]), options):
                        self.after[path] = File(b"", (self._now(path) or File(b"", None)).mode)
                case "rename":
                    self.move(self._path(change["oldUri"]), self._path(change["newUri"]), options)
                case "delete":
                    for path in self._files_at(self._path(change["uri"]), folders=bool(options.get("recursive"))):
                        self.after[path] = None
                case _:
                    self._edit(self._path(change["textDocument"]["uri"]), change["edits"], encoding)
        return self

    def move(self, old: str, new: str, options: Any = None) -> None:
        if not (files := self._files_at(old, folders=True)):
            raise BadPath(old, "no such file")
        for path in files if old != new else ():
            if self._is_free(target := inside(self.root, new + path[len(old) :]), options or {}):
                self.after[target], self.after[path] = self._now(path), None
                if self.before[origin := self.origins.pop(path, path)]:
                    self.origins[target] = origin

    def diff(self) -> Iterator[str]:
        for path in self.files:
            origin = self.origins.get(path, path)
            old, new = self.before[origin], self.after[path]
            yield f"--- {f'a/{escaped(origin)}' if old else '/dev/null'}"
            yield f"+++ {f'b/{escaped(path)}' if new else '/dev/null'}"
            sides = (with_ends(file.content.decode("utf-8-sig", "replace")) if file else [] for file in (old, new))
            for line in list(difflib.unified_diff(next(sides), next(sides), n=1))[2:]:
                yield "\t".join(map(escaped, line.rstrip("\r\n").split("\t")))

    def _edit(self, path: str, edits: Any, encoding: str) -> None:
        if (file := self._now(path)) is None:
            raise BadPath(path, "the server would edit it, but there is no such file")
        try:
            self.after[path] = file._replace(content=apply_edits(file.content, edits, encoding))
        except BadEdit as error:
            raise BadPath(path, str(error)) from None

    def _path(self, uri: str) -> str:
        if (file := path_of(uri)) is None:
            raise BadPath(uri, OUTSIDE)
        return inside(self.root, file)

    def _now(self, path: str) -> File | None:
        if path not in self.after:
            parts = {part.lower() for part in path.split("/")}
            if parts & _UNTOUCHABLE or parts & _INSTALLED:
                raise BadPath(path, "it belongs to version control or to an installed package")
            if len(self.after) >= MAX_FILES:
                raise BadPath(path, f"one change may touch at most {MAX_FILES:,} files")
            self.before[path] = self.after[path] = read_file(self.root / path)
        return self.after[path]

    def _is_free(self, path: str, options: Any) -> bool:
        if self._now(path) is None or options.get("overwrite"):
            return True
        if options.get("ignoreIfExists"):
            return False
        raise BadPath(path, "it exists already")

    def _files_at(self, path: str, *, folders: bool) -> list[str]:
        found = [path]
        if folders and (self.root / path).is_dir():
            found = [planned for planned in self.after if planned.startswith(f"{path}/")]
            for folder, inner, names in os.walk(self.root / path):
                links = [name for name in inner if Path(folder, name).is_symlink()]  # refused when they are read
                found += [Path(folder, name).relative_to(self.root).as_posix() for name in (*names, *links)]
        return [file for file in dict.fromkeys(found) if self._now(file)]
