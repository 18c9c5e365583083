"""Finds the root folder of the current project. Every hook loads this module, so it avoids the slow `pathlib`."""

import os


def project_root(start: str, fallback: str | None = None) -> str:
    """Return the nearest folder at or above *start* that is a repository or holds `passive-lsp.toml`.

    If there is none, return *fallback* if it contains *start*, and otherwise *start*.
    """
    folder = start = os.path.realpath(start)
    home = os.path.realpath(os.path.expanduser("~"))  # A dotfiles repository does not make the home a project.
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
