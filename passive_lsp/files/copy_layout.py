"""Decides what stands in a copy for each of the project's files and folders, other than its sources."""

import os
import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

from passive_lsp.files.places import VERSION_CONTROL, Placement, Places
from passive_lsp.files.walker import entries_in
from passive_lsp.system.links import is_link

_SECRET = re.compile(r"((^|/)\.env\.[\w.]+|(credentials|secrets?)[\w.-]*\.(json|ya?ml|toml|ini))$")


class Kind(Enum):
    """What an entry becomes."""

    FOLDER = auto()
    COPY = auto()
    SHARED = auto()
    """A link to the real thing."""
    LINK = auto()
    """One of the project's own links, made again."""


class Entry(NamedTuple):
    """One thing to make in the copy. Its path counts from the project's root."""

    kind: Kind
    path: str
    size: int = 0


def entries_for(
    path: str, real: os.DirEntry[str], places: Places, left_out: Collection[str], *, writable: bool
) -> Iterator[Entry]:
    """List *path* and all below it, each folder before its content. If not *writable*, as much as can be is shared."""
    if path in left_out or real.name in places.never_copied:
        return
    homes = (places.package_folders[name]() for name in path.split("/")[-3:] if name in places.package_folders)
    placement = next(filter(None, (layout.in_copy(path, real) for layout in homes)), None)
    content = {}
    if real.name == ".git" or placement is Placement.EMPTY:  # Servers heed `.gitignore` only inside a repository.
        yield Entry(Kind.FOLDER, path)
    elif placement is Placement.MIRRORED:
        yield Entry(Kind.FOLDER, path)
        content = entries_in(real)
    elif is_link(real):
        yield Entry(Kind.LINK, path)
    elif not writable or placement is Placement.SHARED or real.name in VERSION_CONTROL:
        yield Entry(Kind.SHARED, path)
    elif real.is_file():
        yield Entry(Kind.COPY, path, _size(real))
    elif real.is_dir():
        names = (found := entries_in(real)).keys()
        is_environment = not names.isdisjoint(places.environment_marks)
        yield Entry(Kind.SHARED if is_environment else Kind.FOLDER, path)
        content = found if names.isdisjoint(places.cache_marks) and not is_environment else {}
    for name, inner in content.items():
        yield from entries_for(f"{path}/{name}", inner, places, left_out, writable=writable)


def sharing_secrets(entry: Entry, places: Places) -> Entry:
    """No check writes a file of keys. Where the real one is read-only, its text need not be stored even briefly."""
    is_secret = entry.kind is Kind.COPY and (entry.path.endswith(places.key_files) or _SECRET.search(entry.path))
    return Entry(Kind.SHARED, entry.path) if is_secret else entry


def _size(real: os.DirEntry[str]) -> int:
    try:
        return real.stat().st_size
    except OSError:
        return 0
