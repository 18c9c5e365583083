"""The notice that a hook cannot work: at every stop, and otherwise once in a session for each cause.

Invariant: it shares no code with the work that may have failed. It reads the payload and writes the reply itself, and
needs only the standard library and the host's own file.
"""

import json
import os
import re
import sys
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from passive_lsp import hosts

_MAX_CHARS = 600
_KEPT_SECONDS = 7 * 86400
_VARYING = re.compile(r"\d+|/\.\w+")  # Pids and the names of temporary files differ each time that one fault shows.


def tell_of_failure(name: str, data: bytes, root: str | None, error: Exception) -> None:
    is_explained = isinstance(error, OSError) and str(error)
    cause = str(error) if is_explained else f"The hook failed with {error!r}. Run `passive-lsp doctor`."
    tell(name, data, root, f"Edits are not being checked. {cause}")


def tell(name: str, data: bytes, root: str | None, text: str) -> None:
    """*data* is the payload as the host sent it."""
    payload, host = json.loads(data), hosts.load(name)
    with suppress(Exception):  # This may be what has failed.
        payload = host.normalized(payload)
    event = payload["hook_event_name"]
    moment, marker = host.moment_of(event), None
    # A reply before a tool could be taken for a decision on it, and a subagent's reply may not be shown.
    if moment not in host.notice_moments or payload.get("agent_id"):
        return
    if moment != "stop":
        identity = [name, payload.get("session_id"), root, os.environ.get("XDG_STATE_HOME"), _VARYING.sub("", text)]
        try:
            marker = _claim(sha256(ascii(identity).encode()).hexdigest()[:24])
        except FileExistsError:
            return
        if marker is None and moment != "open":  # Nothing can be remembered, and this event comes only once.
            return
    notice = "passive-lsp: " + "".join(character if character.isprintable() else " " for character in text[:_MAX_CHARS])
    messages = host.with_notice({}, notice)
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
    except OSError:
        if marker:
            marker.unlink()


def _claim(name: str) -> Path | None:
    """Create the marker of a notice, or raise FileExistsError if another hook has. Return None if there is no place.

    It tries two folders, since either, or the code that finds it, may be the reason why the hook failed.
    """
    for place in (_runtime_folder, _state_folder):
        try:
            folder = Path(place(), "told")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except Exception:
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


def _runtime_folder() -> str:
    from passive_lsp.system.transport import runtime_folder

    return runtime_folder()


def _state_folder() -> str:
    from passive_lsp.system.state_dir import make_private, user_state_folder

    make_private(user_state_folder())
    return os.fspath(user_state_folder())


def _remove_old_markers(folder: Path) -> None:
    with suppress(OSError):
        for marker in folder.iterdir():
            if marker.stat().st_mtime < time.time() - _KEPT_SECONDS:
                marker.unlink()
