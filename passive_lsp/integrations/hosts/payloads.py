"""Translates a host's hook payload into a request for the daemon, and the daemon's text into the host's reply.

Every hook loads this module, so it keeps its imports to a minimum.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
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
_EDIT_TOOLS = {"Edit", "MultiEdit", "NotebookEdit", "Write", "replace", "write_file", "edit", "write"}
_READ_TOOLS = {"Read", "Glob", "Grep", "read_file", "read_many_files", "list_directory", "glob", "grep", "read"}
_FILE_TOOLS = {*_EDIT_TOOLS, *_READ_TOOLS, "apply_patch"}
# These hosts run a hook after every tool, even one that fails, so no command can come unannounced before a stop.
_REPORTS_EVERY_TOOL = {"claude"}
_PATCH_HEADERS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")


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
        hook |= {"moment": "tools", "forget": True}
    elif moment == "stop" and payload.get("stop_hook_active"):
        hook["moment"] = "scan_only"
    elif moment == "tools":
        hook["edited"] = [os.path.join(payload["cwd"], path) for path in _edited_paths(payload) if path.isprintable()]
        hook["ran_commands"] = not all(str(call.get("tool_name")) in _FILE_TOOLS for call in _tool_calls(payload))
        if host == "gemini":
            hook |= _gemini_after_tool(payload)
    elif moment == "stop":
        hook["ran_commands"] = host not in _REPORTS_EVERY_TOOL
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


def _tool_calls(payload: "dict[str, Any]") -> "list[dict[str, Any]]":
    calls = payload.get("tool_calls")
    return (
        [call if isinstance(call, dict) else {} for call in calls] if calls and isinstance(calls, list) else [payload]
    )


def _edited_paths(payload: "dict[str, Any]") -> "Iterator[str]":
    """Yield the paths that the tool calls name. They are only hints, since the scan finds edits from any source."""
    for call in _tool_calls(payload):
        arguments = call.get("tool_input")
        if not isinstance(arguments, dict):
            continue
        if call.get("tool_name") == "apply_patch":
            lines = str(arguments.get("command") or arguments.get("patchText")).splitlines()
            yield from (line.partition(": ")[2] for line in lines if line.startswith(_PATCH_HEADERS))
        elif str(call.get("tool_name")) in _EDIT_TOOLS:
            path = arguments.get("file_path") or arguments.get("filePath") or arguments.get("notebook_path")
            if isinstance(path, str):
                yield path
