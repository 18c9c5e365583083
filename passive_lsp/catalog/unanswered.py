"""A record, in the state folder, of the servers that have failed without ever answering. `doctor` reads it."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.system.state_dir import state_folder, write_private


def record(resolved: ResolvedServer, remark: str) -> None:
    with suppress(OSError):
        write_private(_file(resolved), remark.encode(errors="replace"))


def clear(resolved: ResolvedServer) -> None:
    with suppress(OSError):
        _file(resolved).unlink()


def recorded(resolved: ResolvedServer) -> str:
    try:
        return _file(resolved).read_text("utf-8", errors="replace")
    except OSError:
        return ""


def _file(resolved: ResolvedServer) -> Path:
    name = sha256(os.fsencode("\0".join([resolved.key, *resolved.server.command]))).hexdigest()[:16]
    return state_folder(resolved.workspace) / "unanswered" / name
