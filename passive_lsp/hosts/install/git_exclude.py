"""Has git ignore a personal hook file, by a line in the clone's own `info/exclude`."""

import os
import re
from contextlib import suppress
from pathlib import Path

from passive_lsp.files.git.command import GitError, run
from passive_lsp.hosts.install import disk
from passive_lsp.hosts.install.formats import Unusable

_COMMENT = "# These hooks of passive-lsp name a path on this machine.\n"


def is_tracked(file: Path) -> bool:
    return bool(_ask(file.parent, "ls-files", "--", file.name))


def is_ignored(file: Path) -> bool:
    return bool(_ask(file.parent, "check-ignore", "--", file.name))


def hide(file: Path) -> None:
    if (place := _place(file)) and not is_ignored(file):
        exclude, entry = place
        with suppress(OSError, Unusable):  # The caller sees that the file is not ignored.
            text = disk.read(exclude) or ""
            if entry not in text:
                disk.write(exclude, text + "\n" * (text[-1:] not in "\n") + entry)


def reveal(file: Path) -> None:
    """Undo `hide`. The file's folder must still be there."""
    if place := _place(file):
        exclude, entry = place
        with suppress(OSError, Unusable):
            if entry in (text := disk.read(exclude) or ""):
                disk.write(exclude, text.replace(entry, ""))


def _place(file: Path) -> tuple[Path, str] | None:
    """The file of patterns, and our entry for *file*. There is none outside a repository."""
    if not (lines := _ask(file.parent, "rev-parse", "--git-path", "info/exclude", "--show-prefix").splitlines()):
        return None
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", "".join([*lines[1:], file.name]))
    return file.parent / lines[0], f"{_COMMENT}/{pattern}\n"


def _ask(folder: Path, *arguments: str) -> str:
    try:
        return os.fsdecode(run(folder, *arguments, none_is_an_answer=True))
    except GitError:
        return ""
