"""Translates a host's hook payload into a request for the daemon, and the daemon's text into the host's reply.

Every hook loads this module, so it keeps its imports to a minimum.
"""

from passive_lsp.integrations.hosts.tool_calls import activity, prompt_activity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHARED = {"SessionStart": "open", "UserPromptSubmit": "prompt", "SubagentStart": "open", "Stop": "stop"}
MOMENTS = {
    "claude": _SHARED | dict.fromkeys(("PostToolBatch", "PostToolUse", "PostToolUseFailure"), "tools"),
    "codex": _SHARED | {"PostToolUse": "tools"},
    "gemini": {"SessionStart": "open", "BeforeAgent": "prompt", "AfterTool": "tools", "AfterAgent": "stop"},
    "opencode": _SHARED | {"PostToolUse": "tools"},
}
# The decision that makes each host continue instead of stopping. The other hosts accept added context at a stop.
_STOP_DECISIONS = {"codex": "block", "gemini": "deny"}
# These hosts run a hook after every tool, even one that fails, so no command can come unannounced before a stop.
_REPORTS_EVERY_TOOL = {"claude"}


def translate(host: str, payload: "dict[str, Any]") -> "dict[str, Any] | None":
    """Return the fields of the daemon's `Hook`, or None for an event that we do not handle."""
    moment = MOMENTS[host].get(payload["hook_event_name"])
    if moment is None:
        return None
    session = f"{host}:{payload['session_id']}"
    hook: dict[str, Any] = {"host": host, "moment": moment, "conversation": session}
    if agent := payload.get("agent_id"):
        hook |= {"conversation": f"{session}/{agent}", "parent": session}
    if payload["hook_event_name"] == "SubagentStart" or (moment == "open" and payload.get("source") == "clear"):
        hook["moment"] = "begin"
    elif moment == "open" and payload.get("source") == "compact":
        hook |= {"moment": "tools", "forget": True, "ran_commands": host not in _REPORTS_EVERY_TOOL}
    elif moment == "prompt":
        hook |= prompt_activity(payload)
    elif moment == "tools":
        hook |= activity(payload) | {"may_overlap": payload["hook_event_name"] != "PostToolBatch"}
        if host == "gemini":
            hook |= _gemini_after_tool(payload)
    elif moment == "stop":
        hook |= {"ends_turn": True, "ran_commands": host not in _REPORTS_EVERY_TOOL}
        if payload.get("stop_hook_active"):
            hook["moment"] = "scan_only"
    return hook


def reply(host: str, event: str, text: str, notice: str = "") -> "dict[str, Any]":
    """*text* is for the model, and *notice* for the person. Either may be empty."""
    message: dict[str, Any] = {"systemMessage": notice} if notice else {}
    if text and MOMENTS[host][event] == "stop" and host in _STOP_DECISIONS:
        message |= {"decision": _STOP_DECISIONS[host], "reason": text}
    elif text:
        message["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": text}
    return message


def _gemini_after_tool(payload: "dict[str, Any]") -> "dict[str, Any]":
    response, tool = payload.get("tool_response"), payload.get("tool_name")
    # Gemini's payloads do not identify subagents, so whatever a subagent was told is repeated after it returns.
    changes: dict[str, Any] = {"forget": tool == "invoke_agent"}
    if tool == "complete_task" or (isinstance(response, dict) and response.get("error")):
        changes["moment"] = "scan_only"
    return changes
