"""Recognizes an archive that was unpacked without its times, by the pace at which its files came.

An unpacker goes straight from one file to the next, while an installer takes time to start.
"""

import os
import re
from pathlib import Path

from passive_lsp.files.git.command import GitError, run
from passive_lsp.system.file_times import SECOND, times_of

LONGEST_PAUSE = SECOND // 10
_LONGEST_UNPACKING = 600 * SECOND
_WRITTEN_BY_INSTALLERS = re.compile(r"node_modules|package\.json|\.(yarn|pnpm|npm).*|.*[.-]lock(b|\.json|\.yaml)?")
_INDEX_ENTRY = re.compile(r"([^\0\n]+)\0\s*ctime: (\d+):(\d+)")


def came_in_one_go(folder: Path) -> bool:
    """Whether *folder* was made just after the files beside it, and no checkout by git explains those."""
    if (born := times_of(folder).born) is None:
        return False
    older = _older_in(folder.parent, born, but=folder)
    if older and born - min(older.values()) > _LONGEST_UNPACKING:
        return False
    pause = born - _last_write(folder.parent, born, but=folder)
    return pause < LONGEST_PAUSE and not _was_checked_out(folder.parent, born)


def _older_in(folder: Path, moment: int, but: Path) -> dict[Path, int]:
    entries = (path for path in folder.iterdir() if path != but and not _WRITTEN_BY_INSTALLERS.fullmatch(path.name))
    return {path: born for path in entries if (born := times_of(path).arrived) <= moment}


def _last_write(path: Path, moment: int, but: Path) -> int:
    """The last sign of work in *path* before *moment*. Archives are in depth-first order, so one branch is enough."""
    times = times_of(path)
    if path.is_symlink() or not path.is_dir() or not os.access(path, os.R_OK | os.X_OK):
        return times.modified if times.arrived <= times.modified <= moment else times.arrived
    older = _older_in(path, moment, but)
    newest = max(older.values(), default=None)
    return max([times.arrived, *(_last_write(entry, moment, but) for entry, born in older.items() if born == newest)])


def _was_checked_out(folder: Path, moment: int) -> bool:
    """Whether the repository was made on this disk before *moment*, and its index describes the files as they are."""
    git = next((above / ".git" for above in (folder, *folder.parents) if (above / ".git").is_dir()), None)
    if git is None or (made := times_of(git).arrived) > moment or _first_logged(git) < made - 2 * SECOND:
        return False
    try:
        listing = os.fsdecode(run(folder, "ls-files", "--debug", "-z", "--", ":(glob)*"))
    except GitError:
        return False
    recorded = {folder / name: int(whole) * SECOND + int(part) for name, whole, part in _INDEX_ENTRY.findall(listing)}
    # An index from an archive has the times of the files that were packed.
    return any(os.path.lexists(file) and times_of(file).arrived <= time for file, time in recorded.items())


def _first_logged(git: Path) -> int:
    """The time of the clone or the first commit. Unlike the index, `git status` does not renew it."""
    log = git / "logs/HEAD"
    if not log.is_file():
        return 0
    with log.open("rb") as stream:
        found = re.search(rb"> (\d+) [+-]\d{4}", stream.readline(4096))
    return int(found[1]) * SECOND if found else 0
