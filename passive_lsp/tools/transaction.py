"""Writes either all the files of a plan or none of them.

Invariant: from before the first write until after the last, a record in the state folder says how to undo the plan.
If a process finds such a record when it opens the workspace, it undoes the plan.
"""

import json
import os
from base64 import b64decode, b64encode
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock

from passive_lsp.core.render import escaped
from passive_lsp.log import log
from passive_lsp.system.state_dir import make_private, undo_record, write_private
from passive_lsp.tools.answer import ToolError
from passive_lsp.tools.arguments import BadPath, path_in_root
from passive_lsp.tools.plan import File, Plan, digest, read_file

FORMAT_VERSION = 1


def apply(plan: Plan) -> None:
    root, record = plan.root, undo_record(plan.root)
    try:
        with _lock(root):
            _undo(root)
            _refuse_if_changed(plan)
            write_private(record, json.dumps(_undo_data(plan)).encode(), durable=True)
            try:
                _write(plan)
            except BaseException:
                _undo(root)
                raise
            record.unlink()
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
    for path in plan.changed:
        if path_in_root(plan.root, path) != path or read_file(plan.root / path) != plan.before[path]:
            raise BadPath(path, "it changed while the change was being worked out. Nothing was applied")


def _undo_data(plan: Plan) -> dict[str, Any]:
    files = {}
    for path in plan.changed:
        old = plan.before[path]
        files[path] = {"old": old and [b64encode(old.content).decode(), old.mode], "new": digest(plan.after[path])}
    folders = {f.as_posix() for path in files for f in Path(path).parents if not (plan.root / f).exists()}
    return {"version": FORMAT_VERSION, "files": files, "new_folders": sorted(folders, reverse=True)}


def _write(plan: Plan) -> None:
    """Write every new text to a temporary file first, so that a full disk fails before any file is replaced."""
    written = {path: file for path in plan.changed if (file := plan.after[path])}
    for path, file in written.items():
        _stage(plan.root / path, file, owner_from=plan.root / plan.origins.get(path, path))
    _refuse_if_changed(plan)
    for path in written:
        _staged(plan.root / path).replace(plan.root / path)
    for path in plan.changed:
        if path not in written:
            (plan.root / path).unlink()


def _undo(root: Path) -> None:
    record = undo_record(root)
    try:
        undo = json.loads(record.read_bytes())
    except FileNotFoundError:
        return
    except ValueError:
        undo = None
    if not isinstance(undo, dict) or undo.get("version") != FORMAT_VERSION:
        raise ToolError(
            f"{record} tells of a change that was cut off, but cannot be read. Check the files, and remove it."
        )
    for path, sides in undo["files"].items():
        with suppress(BadPath, NotADirectoryError):
            if path_in_root(root, path) == path:
                _restore(root / path, sides["old"] and File(b64decode(sides["old"][0]), sides["old"][1]), sides["new"])
    for folder in undo["new_folders"]:
        _remove_empty([root / folder])
    record.unlink()
    log().warning("apply.undone", files=len(undo["files"]))


def _restore(file: Path, old: File | None, written: str | None) -> None:
    _staged(file).unlink(missing_ok=True)
    if digest(read_file(file)) != written:  # The plan never wrote this file, or someone has edited it since.
        return
    if old:
        _stage(file, old, owner_from=file)
        _staged(file).replace(file)
    else:
        file.unlink()


def _stage(target: Path, file: File, owner_from: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = _staged(target)
    staged.unlink(missing_ok=True)
    with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if file.mode else 0o666)) as stream:
        stream.write(file.content)
        stream.flush()
        os.fsync(stream.fileno())
    if file.mode is not None:
        # Only root may change a file's owner, and Windows has no `os.chown`.
        with suppress(OSError, AttributeError):
            os.chown(staged, owner_from.stat().st_uid, owner_from.stat().st_gid)
        staged.chmod(file.mode)


def _staged(target: Path) -> Path:
    return target.with_name(f".{sha256(os.fsencode(target.name)).hexdigest()[:16]}.passive-lsp")


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
