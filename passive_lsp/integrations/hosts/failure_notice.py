"""Tells the person that a hook cannot work, once in a session for each cause.

The failure may be a missing dependency, so this module loads with the standard library alone.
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

_MAX_CHARS = 600
_KEPT_SECONDS = 7 * 86400
_VARYING = re.compile(r"\d+|/\.\w+")  # Pids and the names of temporary files differ each time that one fault shows.


def tell_person(host: str, payload: dict[str, Any], root: str | None, error: Exception) -> None:
    # A host takes one reply, and it has had that if only the confirmation failed.
    if not isinstance(error, NotConfirmed):
        _tell_once(host, payload, root, f"Edits are not being checked. {_cause(error)}")


def tell_if_nothing_is_stored(host: str, payload: dict[str, Any], root: str) -> None:
    """The daemon then works from memory, so no request fails."""
    from passive_lsp.system.state_dir import storage_fault

    if fault := storage_fault():
        _tell_once(host, payload, root, fault)


def _tell_once(host: str, payload: dict[str, Any], root: str | None, text: str) -> None:
    event = payload["hook_event_name"]
    if not shows_notice(host, event) or payload.get("agent_id"):  # A subagent's reply may not be shown.
        return
    identity = [host, payload.get("session_id"), root, os.environ.get("XDG_STATE_HOME"), _VARYING.sub("", text)]
    try:
        marker = _claim(sha256(ascii(identity).encode()).hexdigest()[:24])
    except FileExistsError:
        return
    if marker is None and event != "SessionStart":  # Nothing can be remembered, so only this event keeps it to once.
        return
    notice = "passive-lsp: " + "".join(character if character.isprintable() else " " for character in text[:_MAX_CHARS])
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(encode_reply(host, event, "", notice))
    except OSError:
        if marker:
            marker.unlink()


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, OSError) and str(error) else f"The hook failed with {error!r}."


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
