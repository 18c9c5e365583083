"""The translation of a host's payload into a request for the daemon, and of the daemon's text into the host's reply.

Every hook loads this module, so it keeps its imports to a minimum.
"""

import os

from passive_lsp import hosts
from passive_lsp.hosts.host import Host
from passive_lsp.hosts.tool_calls import activity, call_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def identify(host: Host, payload: "dict[str, Any]") -> "tuple[Host, dict[str, Any] | None]":
    """Return the host that really runs the hook, and its payload in Claude Code's shape, unless it is to be ignored."""
    for other, sign in host.borrowers.items():
        if sign in os.environ or sign in payload:
            borrower = hosts.load(other)
            return borrower, borrower.borrowed(payload)
    return host, host.normalized(payload)


def translate(host: Host, payload: "dict[str, Any]") -> "dict[str, Any] | None":
    """Return the fields of the daemon's `Hook`, or None for an event that means nothing to us."""
    event = payload["hook_event_name"]
    if (moment := host.moment_of(event)) is None:
        return None
    hook: dict[str, Any] = {"host": host.name, "moment": moment, **_conversation(host, payload)}
    may_have_run_tools = not host.reports_every_tool or bool(payload.get("hides_tools"))
    if payload.get("hides_tools"):  # No hook follows any tool, so this one answers for them all.
        hook["may_write"] = True
    if moment == "open" and payload.get("source") == "clear":
        hook["moment"] = "begin"
    elif moment == "compaction" or (moment == "open" and payload.get("source") == "compact"):
        after = "scan_only" if host.drops_text_at_compaction else "tools"
        hook |= {"moment": after, "forget": True, "has_tool_calls": False, "ran_commands": may_have_run_tools}
    elif moment == "prompt":
        if host.prompts_itself and (payload.get("prompt") == "" or payload.get("agent_id")):
            return None  # It follows tool results, or is the task of a subagent.
        is_report, ended = host.background_report(str(payload.get("prompt") or ""))
        hook |= {"is_background_report": is_report, "background_ended": ended}
        hook["drops_text"] = host.drops_text_at_prompt
    elif moment == "before_tool":
        is_announced = host.is_shell_or_unknown(tool := str(payload.get("tool_name")))
        if not (is_announced or (tool in host.edit_tools and not host.awaits_start)):
            return None
        hook |= {"calls": [call_id(payload)] * is_announced, "has_tool_calls": False, "ran_commands": False}
    elif moment == "tools":
        hook |= activity(host, payload) | {"may_overlap": event != host.batch_event}
        if payload.get("tool_name") in host.unnamed_subagent_tools:
            hook["forget"] = True
        if host.drops_text_after(payload):
            hook["moment"] = "scan_only"
    elif moment == "stop":
        hook |= {"ends_turn": True, "ran_commands": may_have_run_tools}
        hook["is_background_over"] = host.lists_background_at_stop and payload.get("background_tasks") == []
        # A subagent's stop is not held. Its parent is told what it broke.
        if "parent" in hook or host.drops_text_after(payload):
            hook["moment"] = "scan_only"
    return hook


def replies(host: Host, event: str, text: str, notice: str = "") -> "list[dict[str, Any]]":
    """The lines that a hook prints. *text* is for the model, and *notice* for the person. Either may be empty."""
    reply = host.reply(event, text) if text else {}
    return host.with_notice(reply, notice) if notice and host.moment_of(event) in host.notice_moments else [reply]


def _conversation(host: Host, payload: "dict[str, Any]") -> dict[str, str]:
    session = f"{host.name}:{payload['session_id']}"
    if parent := host.subagents_are_sessions and payload.get("parent_agent_id"):
        return {"conversation": session, "parent": f"{host.name}:{parent}"}
    if agent := payload.get("agent_id"):
        return {"conversation": f"{session}/{agent}", "parent": session}
    return {"conversation": session}
