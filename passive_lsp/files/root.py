"""Which folder a command means by "this project". A hook loads this, so it does without `pathlib`."""

import os


def project_root(start: str, fallback: str | None = None) -> str:
    """The nearest repository or `passive-lsp.toml` at or above *start*; else *fallback* if that is above it."""
    folder = start = os.path.realpath(start)
    home = os.path.realpath(os.path.expanduser("~"))  # dotfiles kept in git do not make it a project
    while folder not in (home, os.path.dirname(folder)):
        if _is_repository(folder) or os.path.exists(os.path.join(folder, "passive-lsp.toml")):
            return folder
        folder = os.path.dirname(folder)
    fallback = os.path.realpath(fallback or start)
    return fallback if (start + os.sep).startswith(fallback + os.sep) else start


def _is_repository(folder: str) -> bool:
    """A worktree is a project of its own; a submodule is part of the one above it."""
    try:
        with open(os.path.join(folder, ".git"), "rb") as link:
            target = link.read(4096)
    except OSError:
        return os.path.isdir(os.path.join(folder, ".git"))
    return b"/modules/" not in target.rpartition(b"/worktrees/")[2]
