"""Finds the root folder of a project. Every hook loads this module, so it avoids the slow `pathlib`."""

import os

from passive_lsp.system.spelling import real_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "ty.toml", "pyrightconfig.json", "mypy.ini", "requirements.txt"),
    *("package.json", "tsconfig.json", "deno.json", "Cargo.toml", "go.mod", "CMakeLists.txt", "compile_commands.json"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "composer.json", "Gemfile"),
)
_SHARED_FOLDERS = ("/tmp", "/var/tmp")


def project_root(start: str, fallback: str | None = None) -> str:
    """Return `marked_root`. If there is none, return *fallback* if it contains *start*, and otherwise *start*."""
    start = real_path(start)
    if root := marked_root(start):
        return root
    fallback = real_path(fallback or start)
    return fallback if contains(fallback, start) else start


def marked_root(start: str) -> str | None:
    """Return the nearest folder at or above the real path *start* that is a repository or holds `passive-lsp.toml`."""
    marked = (f for f in _upwards(start) if _is_repository(f) or os.path.exists(os.path.join(f, "passive-lsp.toml")))
    return next(marked, None)


def enclosing_project(start: str) -> str | None:
    """Return `marked_root`, or else the nearest folder with a manifest. A folder for scratch files is no project."""
    if root := marked_root(start):
        return root
    named = os.environ.get("TEMP" if os.name == "nt" else "TMPDIR") or "/"
    shared = {real_path(folder) for folder in (*_SHARED_FOLDERS, named)}
    folders = (folder for folder in _upwards(start) if folder not in shared)
    return next((f for f in folders if any(os.path.exists(os.path.join(f, name)) for name in _MANIFESTS)), None)


def folders_to_top(folder: str) -> list[str]:
    """Return the real path *folder* and those above it, up to its repository's top. The home folder is no top."""
    folders = []
    for above in _upwards(folder):
        folders.append(above)
        if _is_repository(above):
            break
    return folders or [folder]


def main_worktree(top: str) -> str:
    """Return the repository from which the worktree *top* was added, or else *top*.

    Any folder can claim to be a worktree, so the repository must name it in return.
    """
    link = os.path.join(top, ".git")
    try:
        entry = _named_in(link, prefix=b"gitdir:")
        worktrees = os.path.dirname(entry)
        if os.path.basename(worktrees) != "worktrees" or _named_in(os.path.join(entry, "gitdir")) != link:
            return top
    except (OSError, ValueError):
        return top
    common = os.path.dirname(worktrees)
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def _named_in(file: str, prefix: bytes = b"") -> str:
    with open(file, "rb") as stream:
        name = os.fsdecode(stream.read(4096).removeprefix(prefix).strip())
    return real_path(os.path.join(os.path.dirname(file), name))


def covers(root: str, path: str) -> bool:
    """Whether a scan of *root* can reach the real path *path*. It does not enter another repository."""
    if not contains(root, path):
        return False
    while path != root and not _is_repository(path):
        path = os.path.dirname(path)
    return path == root


def is_too_wide(root: str) -> bool:
    """A daemon refuses a home or top folder, unless that has settings of its own."""
    return not any(_upwards(root)) and not os.path.exists(os.path.join(root, "passive-lsp.toml"))


def native_path(path: str) -> str:
    """On Windows, read `/c/shop` and `/cygdrive/c/shop` as Git Bash and Cygwin mean them."""
    if os.name == "nt":
        top, _, rest = path.removeprefix("/cygdrive")[1:].partition("/")
        if path.startswith("/") and len(top) == 1 and top.isascii() and top.isalpha():
            return f"{top.upper()}:/{rest}"
    return path


def contains(folder: str, path: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def created_at(root: str) -> int:
    """Return when a repository was made, in nanoseconds, or 0 for another folder.

    A worktree's link is written once. In a clone, git touches `objects/info` again only for maintenance.
    """
    link = os.path.join(root, ".git")
    try:
        return os.stat(link if os.path.isfile(link) else os.path.join(link, "objects", "info")).st_mtime_ns
    except OSError:
        return 0


def _upwards(folder: str) -> "Iterator[str]":
    home = real_path(os.path.expanduser("~"))  # A dotfiles repository does not make the home a project.
    while folder not in (home, os.path.dirname(folder)):
        yield folder
        folder = os.path.dirname(folder)


def _is_repository(folder: str) -> bool:
    """A worktree is a project of its own; a submodule is part of the one above it."""
    try:
        with open(os.path.join(folder, ".git"), "rb") as link:
            target = link.read(4096)
    except OSError:
        return os.path.isdir(os.path.join(folder, ".git"))
    return b"/modules/" not in target.rpartition(b"/worktrees/")[2]
