"""What a running hook reads from a host's settings, such as its timeout. Its command line is fixed, and omits that."""

import json
import os
import sys

from passive_lsp.hosts import quoting

SHARED = "--shared"
"""The last argument of a committed hook."""
TOLD_SESSIONS = "passive-lsp-told"
"""The file in which a committed hook lists the sessions that lacked the program."""


def timeouts_in(file: str, event: str) -> list[float]:
    """They are in the host's unit. There are none if the file cannot be read."""
    try:
        if not file.endswith(".json"):
            return [float(json.loads(_text(file).partition("\nconst TIMEOUTS = ")[2].partition("\n")[0])[event])]
        ours = _our_handlers(file, event)
        return [float(handler[key]) for handler in ours for key in ("timeout", "timeoutSec") if key in handler]
    except (ValueError, TypeError, LookupError):
        return []


def has_shared_hooks(file: str, host: str) -> bool:
    return any(call in _text(file) for call in (f" hook {host} {SHARED} ", f'"hook", "{host}", "{SHARED}"'))


def runs_this_interpreter(file: str, event: str) -> bool:
    """Hooks that name another do not count, since it may be gone, or on another person's machine."""
    lines = [str(value) for handler in _our_handlers(file, event) for value in handler.values()]
    if os.name == "nt":
        return any(f"& {quoting.for_powershell(sys.executable)} ".lower() in line.lower() for line in lines)
    return any(line.startswith((f"{sys.executable} ", f"{quoting.for_bash(sys.executable)} ")) for line in lines)


def _our_handlers(file: str, event: str) -> list[dict[str, str]]:
    try:
        settings = json.loads(_text(file))
        handlers = [one for group in settings.get("hooks", settings)[event] for one in group.get("hooks", [group])]
    except (ValueError, TypeError, LookupError, AttributeError):
        return []
    return [
        one for one in handlers if isinstance(one, dict) and ("passive_lsp" in str(one) or f" {SHARED} " in str(one))
    ]


def _text(file: str) -> str:
    try:
        with open(file, encoding="utf-8-sig") as stream:
            return stream.read()
    except (OSError, ValueError):
        return ""
