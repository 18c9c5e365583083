"""Which folder a command means by "this project"."""

from pathlib import Path


def project_root(start: Path) -> Path:
    """The nearest repository or `passive-lsp.toml` at or above *start*; else *start* itself."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if folder == Path.home():  # dotfiles kept in git do not make the home folder a project
            break
        if (folder / ".git").exists() or (folder / "passive-lsp.toml").exists():
            return folder
    return start
