"""Decides what stands in a copy for each of the project's files and folders, other than its sources."""

import os
import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

from passive_lsp.system.links import is_link

_ALWAYS_SHARED = frozenset({"site-packages", ".hg", ".jj", ".svn"})
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
_PACKAGE_STORES = frozenset({".pnpm", ".store", ".bun", ".deno"})
_PACKAGE_CACHES = frozenset({".cache", ".tmp", ".vite", ".vite-temp"})
# A cache can be made again. These name the real project by whole paths, and a build would follow them there.
_CACHE_MARKS = frozenset({"CACHEDIR.TAG", "CMakeCache.txt"})
_SECRET = re.compile(
    r"(\.(env|pem|key|p12|pfx|tfvars|tfstate|npmrc|netrc|pypirc)|(^|/)\.env\.[\w.]+"
    r"|(credentials|secrets?)[\w.-]*\.(json|ya?ml|toml|ini))$"
)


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


def entries_for(path: str, real: os.DirEntry[str], left_out: Collection[str], *, writable: bool) -> Iterator[Entry]:
    """List *path* and all below it, each folder before its content. If not *writable*, as much as can be is shared."""
    parent, name = ["", *path.split("/")][-2:]
    is_among_packages = parent == "node_modules"
    if path in left_out or name in ("__pycache__", "CMakeCache.txt"):
        return
    if name == ".git":  # Servers heed `.gitignore` only inside a repository.
        yield Entry(Kind.FOLDER, path)
    elif (name == "node_modules" and real.is_dir()) or (is_among_packages and name[0] == "@" and _is_folder(real)):
        yield from _folder(path, listing(real), left_out, writable)
    elif is_among_packages and name in _PACKAGE_CACHES:
        yield Entry(Kind.FOLDER, path)
    elif is_link(real):
        yield Entry(Kind.LINK, path)
    elif not writable or name in _ALWAYS_SHARED or (real.is_dir() and _is_package(path)):
        yield Entry(Kind.SHARED, path)
    elif real.is_file():
        yield Entry(Kind.COPY, path, _size(real))
    elif real.is_dir():
        content = listing(real)
        names = {inner.name for inner in content}
        if names & _ENVIRONMENT_MARKS:
            yield Entry(Kind.SHARED, path)
        else:
            yield from _folder(path, [] if names & _CACHE_MARKS else content, left_out, writable)


def sharing_secrets(entry: Entry) -> Entry:
    """No check writes a file of keys. Where the real one is read-only, its text need not be stored even briefly."""
    return Entry(Kind.SHARED, entry.path) if entry.kind is Kind.COPY and _SECRET.search(entry.path) else entry


def listing(folder: os.PathLike[str]) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


def _folder(path: str, content: list[os.DirEntry[str]], left_out: Collection[str], writable: bool) -> Iterator[Entry]:
    yield Entry(Kind.FOLDER, path)
    for inner in content:
        yield from entries_for(f"{path}/{inner.name}", inner, left_out, writable=writable)


def _is_folder(real: os.DirEntry[str]) -> bool:
    return real.is_dir() and not is_link(real)


def _is_package(path: str) -> bool:
    """Hidden folders in `node_modules` hold what tools generate, unless they are a package manager's store."""
    above, parent, name = ["", "", *path.split("/")][-3:]
    if parent == "node_modules":
        return not name.startswith(".") or name in _PACKAGE_STORES
    return above == "node_modules" and (parent.startswith("@") or parent in _PACKAGE_STORES)


def _size(real: os.DirEntry[str]) -> int:
    try:
        return real.stat().st_size
    except OSError:
        return 0
