"""Tells a Python environment or `node_modules` that was unpacked or copied from one that was installed where it is.

Here, both kinds of folder are called an installation. `docs/trust.md` says what can be told apart and what cannot.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from passive_lsp.catalog.markers import folders_above
from passive_lsp.catalog.python.environment import MARKERS
from passive_lsp.catalog.trust.unpacked_in_one_go import came_in_one_go
from passive_lsp.files.content import stamp_of, text_or_none
from passive_lsp.system.file_times import changed_at, times_of
from passive_lsp.system.paths import SCRIPTS, WINDOWS

_NODE_MODULES = "node_modules"
# These installers link or copy files from a cache, with the times that they have there. Each writes one of these.
_INSTALLERS_RECORDS = (".yarn-integrity", ".yarn-state.yml", ".modules.yaml", "../bun.lock", "../bun.lockb")
_NPM_RECORD = ".package-lock.json"


def unpacked_installation(workspace: Path, file: Path) -> Path | None:
    """The installation in the workspace that holds *file*, or a link to it, if that was not made there."""
    for name in dict.fromkeys([os.path.normpath(file), os.path.realpath(file)]):
        place, folders = _way_to(name, workspace)
        folder = next(filter(_is_installation, folders), None)
        if folder and _was_unpacked(workspace, folder, place, _stamps(folder, place)):
            return folder
    return None


@lru_cache(maxsize=256)
def _way_to(file: str, workspace: Path) -> tuple[Path, tuple[Path, ...]]:
    """The file, and the workspace's folders down to it. Making paths is slow, and this runs before every turn."""
    return Path(file), folders_above(Path(file).parent, workspace)[::-1]


def has_copied_time(path: Path) -> bool:
    try:
        return times_of(path).is_copied
    except OSError:
        return False


def _is_installation(folder: Path) -> bool:
    return folder.name == _NODE_MODULES or any(os.path.exists(f"{folder}/{name}") for name in MARKERS)  # noqa: PTH110


def _stamps(folder: Path, file: Path) -> tuple[object, ...]:
    """These change when the installation is made anew, which the interpreter behind a link does not."""
    records = ("pyvenv.cfg",) if folder.name != _NODE_MODULES else (*_INSTALLERS_RECORDS, _NPM_RECORD)
    links = [changed_at(path.lstat()) for path in (folder, file) if os.path.lexists(path)]
    return *links, stamp_of(file, follow_links=True), *(stamp_of(f"{folder}/{name}") for name in records)


@lru_cache(maxsize=256)
def _was_unpacked(workspace: Path, folder: Path, file: Path, stamps: tuple[object, ...]) -> bool:
    is_node = folder.name == _NODE_MODULES
    try:
        if any(_leads_outside(workspace, step) for step in (_steps(folder, file) if is_node else [folder])):
            return False
        if _is_part_of_image(folder, file) or _was_added_to_worktree(folder):
            return False
        if _has_copied_packages(folder, file) if is_node else _has_copied_environment(folder, file):
            return True
        return not (_is_linked_from_cache(file) or _records_its_place(folder)) and came_in_one_go(folder.resolve())
    except OSError:
        return True  # It is being changed, and will be judged again.


def _steps(folder: Path, file: Path) -> list[Path]:
    return [step for step in (file, *file.parents) if step.is_relative_to(folder)]


def _leads_outside(workspace: Path, path: Path) -> bool:
    """Whether it is a link to the user's own copy of the same thing. A relative one may lead to more of an archive."""
    if not path.is_symlink() or not (target := path.readlink()).is_absolute():
        return False
    is_same_thing = target.name == path.name or target.is_dir()
    return is_same_thing and target.exists() and not target.resolve().is_relative_to(workspace)


def _is_part_of_image(folder: Path, file: Path) -> bool:
    """A container's layers are unpacked too, but before its root folder is made."""
    top = Path(folder.anchor)
    if WINDOWS:  # There, an archive can set the birth time too.
        return False
    if (began := times_of(top).born) is None or folder.stat().st_dev != top.stat().st_dev:
        return False
    return times_of(file if os.path.lexists(file) else folder).arrived < began


def _was_added_to_worktree(folder: Path) -> bool:
    """People copy an installation into a new git worktree, to spare the time of making one."""
    link = next((above / ".git" for above in folder.parents if os.path.lexists(above / ".git")), None)
    if link is None or not link.is_file() or (times := times_of(link)).is_copied:
        return False
    git_folder = link.parent / (text_or_none(link) or "").removeprefix("gitdir:").strip()
    is_registered = (text_or_none(git_folder / "gitdir") or "").strip() == link.as_posix()
    beside = [path for path in folder.parent.iterdir() if path.is_file()]
    is_checked_out = bool(beside) and not any(map(has_copied_time, beside))
    return is_registered and is_checked_out and times.arrived <= times_of(folder).arrived


def _has_copied_environment(folder: Path, file: Path) -> bool:
    """Installers may copy a program's time, but they write the marker themselves, and before any program."""
    markers = [marker for name in MARKERS if os.path.lexists(marker := folder / name)]
    if any(marker.is_symlink() or any(map(has_copied_time, _all_in(marker))) for marker in markers):
        return True
    # `python -m venv` over an unpacked environment writes the marker again, and leaves the programs.
    if not (folder / "pyvenv.cfg").is_file() or not has_copied_time(file) or _is_linked_from_cache(file):
        return False
    return not file.is_symlink() and times_of(file).arrived < times_of(folder / "pyvenv.cfg").modified


def _all_in(path: Path) -> Iterator[Path]:
    yield path
    yield from path.rglob("*")


def _has_copied_packages(folder: Path, file: Path) -> bool:
    if not any(map(has_copied_time, [*_steps(folder, file), folder / _NPM_RECORD])):
        return False
    # npm copies no times, but without birth times its change of a program's mode looks as if it did.
    names = (*_INSTALLERS_RECORDS, *([_NPM_RECORD] if times_of(folder).born is None else []))
    return not any(stamp_of(folder / name) and not has_copied_time(folder / name) for name in names)


def _is_linked_from_cache(file: Path) -> bool:
    """uv, pnpm and bun make hard links. A link to the system's Python says nothing of the environment."""
    return file.is_file() and file.stat().st_nlink > 1 and not (file.is_symlink() and file.parent.name == SCRIPTS)


def _records_its_place(folder: Path) -> bool:
    """Whether a virtual environment says that it was made here. An archive's maker could guess that."""
    text = text_or_none(folder / SCRIPTS / "activate") or ""
    text = text.replace("'\"'\"'", "'")  # This is how the shell's quotes hold an apostrophe.
    return any(re.search(rf"""VIRTUAL_ENV=["']?{re.escape(str(at))}\b""", text) for at in {folder, folder.resolve()})
