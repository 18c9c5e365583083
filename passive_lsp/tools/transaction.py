"""Writes either all the files of a plan or none of them.

Invariant: from before the first write until after the last, a record in the state folder says how to undo the plan.
If a process finds such a record when it opens the workspace, it undoes the plan. Neither writing nor undoing
overwrites an edit that someone makes meanwhile.
"""

import json
import stat
from base64 import b64decode, b64encode
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from passive_lsp.core.render import escaped, some
from passive_lsp.log import log
from passive_lsp.system.attributes import copy_attributes
from passive_lsp.system.paths import WINDOWS
from passive_lsp.system.sharing import when_free
from passive_lsp.system.spelling import as_on_disk, folded
from passive_lsp.system.state_dir import make_private, undo_record, write_private
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.arguments import BadPath, path_in_root
from passive_lsp.tools.file_swap import FileSwap
from passive_lsp.tools.plan import File, Plan, digest, read_file

FORMAT_VERSION = 1
_CHANGED = "it changed while the change was being worked out. Nothing was applied"


class _Remains(NamedTuple):
    """What an undo left, because others had written to the files."""

    edited: list[str]
    conflict_copies: list[str]


def apply(plan: Plan) -> None:
    root, record = plan.root, undo_record(plan.root)
    try:
        with _lock(root):
            _undo(root)
            _refuse_if_changed(plan)
            write_private(record, json.dumps(_undo_data(plan)).encode(), durable=True)
            written: list[str] = []
            try:
                contested = _write(plan, written)
            except BaseException:
                _undo(root)
                raise
            if contested:
                raise BadPath(contested, _refusal(_undo(root), written))
            when_free(record.unlink)
    except OSError as error:
        state = "It is undone when the workspace is next opened." if record.exists() else "Nothing was changed."
        raise ToolError(f"The change could not be written: {escaped(str(error))}. {state}") from error
    for path in plan.changed:
        if plan.after[path] is None:
            _remove_empty([root / folder for folder in Path(path).parents[:-1]])


def recover(root: Path) -> None:
    """Undo a change that a crash interrupted, if there is one."""
    try:
        with _lock(root):
            _undo(root)
    except (OSError, ToolError) as error:
        log().error("apply.not_undone", cause=str(error))


def _lock(root: Path) -> FileLock:
    make_private(undo_record(root).parent)
    return FileLock(undo_record(root).with_suffix(".lock"))


def _refuse_if_changed(plan: Plan) -> None:
    plan.refuse_hard_links()
    for path in plan.changed:
        old = plan.before[path]
        if not _is_in_place(plan.root, path) or read_file(plan.root / path) != old:
            raise BadPath(path, _CHANGED)
        if WINDOWS and old and old.mode is not None and not old.mode & stat.S_IWRITE:
            raise BadPath(path, "it is read-only, so Windows lets nothing replace it. Nothing was applied")


def _is_in_place(root: Path, path: str) -> bool:
    """Whether no link has come to lie on the way."""
    return path_in_root(root, path) == as_on_disk(root, path)


def _undo_data(plan: Plan) -> dict[str, Any]:
    files = {}
    for path in plan.changed:
        old = plan.before[path]
        files[path] = {"old": old and [b64encode(old.content).decode(), old.mode], "new": digest(plan.after[path])}
    folders = {f.as_posix() for path in files for f in Path(path).parents if not (plan.root / f).exists()}
    moves = {old: new for new, old in plan.origins.items()}
    return {"version": FORMAT_VERSION, "files": files, "new_folders": sorted(folders, reverse=True), "moves": moves}


def _write(plan: Plan, written: list[str]) -> str | None:
    """Stop at the first file that someone else has changed, and return its path. *written* gets those that were done.

    Every new text is staged first, so that a full disk fails before any file is replaced.
    """
    swaps = {path: FileSwap(plan.root / path, plan.before[path], digest(plan.after[path])) for path in plan.changed}
    for new, old in sorted(plan.folder_origins.items()):
        if not (folder := plan.root / new).exists():
            folder.mkdir(parents=True)
            _keep_attributes(plan.root, old, folder)
            folder.chmod(stat.S_IMODE((plan.root / old).stat().st_mode))
    for path, swap in swaps.items():
        if text := plan.after[path]:
            swap.stage(text, partial(_keep_attributes, plan.root, plan.origins.get(path, path)))
    _refuse_if_changed(plan)
    # Deletions come last, except that a name must go before another that the disk may take for the same.
    kept = {folded(path) for path in swaps if plan.after[path]}
    for path in sorted(swaps, key=lambda path: 0 if plan.after[path] else -1 if folded(path) in kept else 1):
        if not swaps[path].apply():
            return path
        written.append(path)
    return next((path for path, swap in swaps.items() if not swap.finish()), None)


def _keep_attributes(root: Path, old: str, new: Path) -> None:
    try:
        copy_attributes(root / old, new)
    except FileNotFoundError:
        raise BadPath(old, _CHANGED) from None
    except OSError as error:
        cause = f"its owner, access list or extended attributes cannot be kept ({error.strerror})"
        raise BadPath(old, f"{cause}. Nothing was applied. Make the change by hand, or as the file's owner") from error


def _refusal(remains: _Remains, written: list[str]) -> str:
    reason = "it changed while the change was being written. "
    if edited := [path for path in remains.edited if path in written]:
        reason += f"The change was undone, except in files that were edited after it: {escaped(some(edited))}"
    else:
        reason += "Nothing was applied"
    if remains.conflict_copies:
        reason += f". Where two edits met, the other one is in {escaped(some(remains.conflict_copies))}"
    return reason


def _undo(root: Path) -> _Remains:
    remains = _Remains([], [])
    record = undo_record(root)
    try:
        undo = json.loads(record.read_bytes())
    except FileNotFoundError:
        return remains
    except ValueError:
        undo = None
    if not isinstance(undo, dict) or undo.get("version") != FORMAT_VERSION:
        raise ToolError(
            f"{record} tells of a change that was cut off, but cannot be read. Check the files, and remove it."
        )
    swaps = {}
    # New files go first, for the same reason as in `_write`. So each old file takes its attributes back before that.
    for path, sides in sorted(undo["files"].items(), key=lambda item: bool(item[1]["old"])):
        with suppress(BadPath, NotADirectoryError):
            if _is_in_place(root, path):
                old = sides["old"] and File(b64decode(sides["old"][0]), sides["old"][1])
                swap = FileSwap(root / path, old, sides["new"])
                swap.prepare_undo(root / undo.get("moves", {}).get(path, path))
                swaps[path] = swap
    for path, swap in swaps.items():
        with suppress(NotADirectoryError):
            if not swap.undo():
                remains.edited.append(path)
            if copy := swap.clean_up():
                remains.conflict_copies.append(copy.relative_to(root).as_posix())
    for folder in undo["new_folders"]:
        _remove_empty([root / folder])
    when_free(record.unlink)
    log().warning("apply.undone", files=len(undo["files"]), conflict_copies=remains.conflict_copies)
    return remains


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
