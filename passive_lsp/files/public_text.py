"""Tells whether a value also stands where anybody may read it: in the project's own files, or in installed packages."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from passive_lsp.files.content import SIZE, stamp_of
from passive_lsp.files.packages import PackageFolder
from passive_lsp.files.places import Places

_PROJECT_BYTES, _PACKAGE_BYTES, _FILE_BYTES = 64 * 2**20, 16 * 2**20, 2**20
_LONG = 8  # A shorter value counts only as a whole word.
_NAME = re.compile(r"[A-Za-z][A-Za-z_-]{,18}\d?")


class PublicText:
    """Owns the texts that it has read so far. It reads only as far as it must, so a common name costs little."""

    def __init__(
        self,
        root: Path,
        places: Places,
        own: Callable[[], Iterable[str]],
        inputs: Collection[str],
        packages: Iterable[PackageFolder],
    ) -> None:
        """*own* gives the files that are not ignored."""
        self._root, self._places, self._own, self._inputs, self._package_folders = root, places, own, inputs, packages

    def holds(self, value: str) -> bool:
        if any(stands_in(text, value) for text in self._project):
            return True
        # A package can only lend a name, such as that of an option.
        spellings = [f"{quote}{value}{quote}".encode() for quote in "\"'"] if _NAME.fullmatch(value) else []
        return any(spelling in text for spelling in spellings for text in self._packages)

    @cached_property
    def _project(self) -> "_Texts":
        own = list(self._own())
        names = "\n".join([self._root.as_posix(), *own, *self._inputs]).encode(errors="replace")
        return _Texts((f"{self._root}/{path}" for path in own), _PROJECT_BYTES, names)

    @cached_property
    def _packages(self) -> "_Texts":
        return _Texts(self._package_files(), _PACKAGE_BYTES)

    def _package_files(self) -> Iterator[str | Path]:
        yield from (f"{self._root}/{path}" for path in self._inputs if self._places.is_installed(path))
        for folder in self._package_folders:
            yield from folder.layout.imported_files(folder.path, self._project)


def stands_in(text: bytes, value: str) -> bool:
    wanted = value.encode(errors="replace")
    if wanted not in text:
        return False
    return len(value) >= _LONG or re.search(rb"%s(?<!\w%s)(?!\w)" % ((re.escape(wanted),) * 2), text) is not None


class _Texts:
    """The contents of some files, up to a number of bytes. Each is read when it is first reached."""

    def __init__(self, files: Iterator[str | Path], room: int, first: bytes = b"") -> None:
        self._files, self._room, self._read = files, room, [first]

    def __iter__(self) -> Iterator[bytes]:
        yield from self._read
        while self._room > 0 and (file := next(self._files, None)):
            if (stamp := stamp_of(file)) and stamp[SIZE] <= _FILE_BYTES:
                text = b""
                with suppress(OSError), open(file, "rb") as opened:  # noqa: PTH123 - a Path for each file is slow
                    text = opened.read(_FILE_BYTES)
                self._room -= len(text)
                self._read.append(text)
                yield text
