"""Tells the person that a hook cannot work, once in a session for each cause.

It is loaded only after a failure, which may be a missing dependency, so it needs only the standard library.
"""

import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from passive_lsp.daemon.client import NotConfirmed
from passive_lsp.integrations.hosts.payloads import encode_reply, shows_notice
from passive_lsp.system.transport import runtime_folder

_MAX_CAUSE_CHARS = 500
_KEPT_SECONDS = 7 * 86400
_VARYING = re.compile(r"\d+|/\.\w+")  # Pids and the names of temporary files differ each time that one fault shows.


def tell_person(host: str, payload: dict[str, Any], root: str | None, error: Exception) -> None:
    event = payload["hook_event_name"]
    # A host takes one reply, and it has had that if only the confirmation failed. A subagent's may not be shown.
    if isinstance(error, NotConfirmed) or not shows_notice(host, event) or payload.get("agent_id"):
        return
    cause = _one_line(error)
    identity = [host, payload.get("session_id"), root, os.environ.get("XDG_STATE_HOME"), _VARYING.sub("", cause)]
    try:
        marker = _claim(sha256(ascii(identity).encode()).hexdigest()[:24])
    except FileExistsError:
        return
    if marker is None and event != "SessionStart":  # Nothing can be remembered, so only this event keeps it to once.
        return
    notice = f"passive-lsp: Edits are not being checked. {cause}"
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(encode_reply(host, event, "", notice))
    except OSError:
        if marker:
            marker.unlink()


def _one_line(error: Exception) -> str:
    cause = str(error) if isinstance(error, OSError) and str(error) else f"The hook failed with {error!r}."
    return "".join(character if character.isprintable() else " " for character in cause[:_MAX_CAUSE_CHARS])


def _claim(name: str) -> Path | None:
    """Create the marker of a notice, or raise FileExistsError if another hook has. Return None if there is no place.

    It tries two folders, since either may be the reason why the hook failed.
    """
    places: list[Callable[[], str]] = [runtime_folder, _state_folder]
    for place in places:
        try:
            folder = Path(place(), "told")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except (OSError, ImportError):
            continue
        _remove_old_markers(folder)
        try:
            (folder / name).touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            raise
        except OSError:
            continue
        return folder / name
    return None


def _state_folder() -> str:
    from passive_lsp.system.state_dir import make_private, user_state_folder

    make_private(user_state_folder())
    return os.fspath(user_state_folder())


def _remove_old_markers(folder: Path) -> None:
    with suppress(OSError):
        for marker in folder.iterdir():
            if marker.stat().st_mtime < time.time() - _KEPT_SECONDS:
                marker.unlink()
