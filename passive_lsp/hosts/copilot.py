"""Brings GitHub Copilot CLI's payloads into Claude Code's shape. Its hooks load this, so it imports almost nothing."""

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROJECT_FILE = ".github/hooks/passive-lsp.json"
USER_FILE = "hooks/passive-lsp.json"
HOME_VARIABLE = "COPILOT_HOME"
HOME_DEFAULT = "~/.copilot"


def normalized(payload: "dict[str, Any]") -> "dict[str, Any]":
    if "hook_event_name" not in payload and "agentName" in payload:
        # This event alone has no name. Copilot gives it the parent's session, and later events the subagent's.
        return payload | {"hook_event_name": "SubagentStart", "session_id": payload.get("agent_id")}
    if payload.get("tool_name") == "Edit" and isinstance(patch := payload.get("tool_input"), str):
        return payload | {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    return payload


def from_claude_hook(payload: "dict[str, Any]") -> "dict[str, Any]":
    """Claude Code's hooks stand in for Copilot's own, but none of them runs after a tool."""
    if _has_own_hooks():
        return payload | {"hook_event_name": ""}  # No host handles this event.
    return normalized(payload) | {"hides_tools": True}


def _has_own_hooks() -> bool:
    """Hooks that name another interpreter do not count, since it may be gone, or on another person's machine."""
    home = os.path.expanduser(os.environ.get(HOME_VARIABLE) or HOME_DEFAULT)
    for path in (os.path.join(os.environ["COPILOT_PROJECT_DIR"], PROJECT_FILE), os.path.join(home, USER_FILE)):
        try:
            with open(path, "rb") as file:
                handler = json.loads(file.read())["hooks"]["Stop"][0]
            if _runs_this_interpreter(handler):
                return True
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            continue
    return False


def _runs_this_interpreter(handler: "dict[str, str]") -> bool:
    from passive_lsp.hosts import quoting

    if os.name == "nt":
        return f"& {quoting.for_powershell(sys.executable)} ".lower() in handler["powershell"].lower()
    return handler["bash"].startswith((f"{sys.executable} ", f"{quoting.for_bash(sys.executable)} "))
