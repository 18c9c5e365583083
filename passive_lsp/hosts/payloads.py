"""Translates a host's hook payload into a request for the daemon, and the daemon's text into the host's reply.

Every hook loads this module, so it keeps its imports to a minimum.
"""

import json
import os

from passive_lsp.hosts.tool_calls import activity, prompt_activity
from passive_lsp.hosts.traits import TRAITS, Traits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOMENTS = {host: traits.moments for host, traits in TRAITS.items()}
_SECONDS = 25  # `install` sets the hosts' own timeouts five seconds higher than these.
_STOP_SECONDS = 55


def identify(named_host: str, payload: "dict[str, Any]") -> "tuple[str, dict[str, Any]]":
    """Return the host that really runs the hook, and its payload in the shape that `translate` reads."""
    # Copilot CLI runs Claude Code's hooks too. It sets this variable for hooks, and not for the agent's commands.
    is_borrowed = named_host == "claude" and "COPILOT_PROJECT_DIR" in os.environ
    if named_host == "copilot" or is_borrowed:
        from passive_lsp.hosts import copilot

        return "copilot", copilot.from_claude_hook(payload) if is_borrowed else copilot.normalized(payload)
    return named_host, payload


def translate(host: str, payload: "dict[str, Any]") -> "dict[str, Any] | None":
    """Return the fields of the daemon's `Hook`, or None for an event that we do not handle."""
    traits, event = TRAITS[host], payload["hook_event_name"]
    moment = traits.moments.get(event)
    if moment is None or (moment == "prompt" and traits.prompts_itself and not _is_new_prompt(payload)):
        return None
    hook: dict[str, Any] = {"host": host, "moment": moment, **_conversation(host, payload)}
    may_have_run_tools = not traits.reports_every_tool or bool(payload.get("hides_tools"))
    if event == "SubagentStart" or (moment == "open" and payload.get("source") == "clear"):
        hook["moment"] = "begin"
    elif event == "PreCompact" or (moment == "open" and payload.get("source") == "compact"):
        after = "scan_only" if traits.drops_text_at_compaction else "tools"
        hook |= {"moment": after, "forget": True, "has_tool_calls": False, "ran_commands": may_have_run_tools}
    elif moment == "prompt":
        hook |= prompt_activity(payload)
    elif moment == "tools":
        hook |= activity(payload) | {"may_overlap": event != "PostToolBatch"} | _after_tool(traits, payload)
    elif moment == "stop":
        hook |= {"ends_turn": True, "ran_commands": may_have_run_tools}
        hook["is_background_over"] = traits.lists_background_at_stop and payload.get("background_tasks") == []
        if "parent" in hook:  # A subagent's stop is not held. Its parent is told what it broke.
            hook["moment"] = "scan_only"
    return hook


def seconds_to_answer(host: str, event: str) -> float:
    """After this long the hook gives up, since the host would soon drop its text."""
    traits = TRAITS[host]
    return traits.seconds.get(event, _STOP_SECONDS if traits.moments[event] == "stop" else _SECONDS)


def reply(host: str, event: str, text: str, notice: str = "") -> "dict[str, Any]":
    """*text* is for the model, and *notice* for the person. Either may be empty."""
    traits = TRAITS[host]
    message: dict[str, Any] = {"systemMessage": notice} if notice else {}
    if text and traits.moments[event] == "stop" and traits.stop_decision:
        message |= {"decision": traits.stop_decision, "reason": text}
    elif text and traits.takes_bare_context:
        message["additionalContext"] = text
    elif text:
        message["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": text}
    return message


def encode_reply(host: str, event: str, text: str, notice: str = "") -> bytes:
    """All that the hook prints."""
    if notice and TRAITS[host].shows_progress_lines:
        messages = [{"type": "progress", "message": notice}, reply(host, event, text)]
    else:
        messages = [reply(host, event, text, notice)]
    return "".join(f"{json.dumps(message)}\n" for message in messages).encode()


def _conversation(host: str, payload: "dict[str, Any]") -> dict[str, str]:
    session = f"{host}:{payload['session_id']}"
    if parent := TRAITS[host].subagents_are_sessions and payload.get("parent_agent_id"):
        return {"conversation": session, "parent": f"{host}:{parent}"}
    if agent := payload.get("agent_id"):
        return {"conversation": f"{session}/{agent}", "parent": session}
    return {"conversation": session}


def _is_new_prompt(payload: "dict[str, Any]") -> bool:
    """False for the empty prompt after tool results, our own text at a held stop, and the task of a subagent."""
    prompt = payload.get("prompt")
    headline = str(prompt).partition("\n")[0]
    is_held_stop = headline.startswith("Diagnostics: ") and " still standing" in headline
    return not (prompt == "" or is_held_stop or payload.get("agent_id"))


def _after_tool(traits: Traits, payload: "dict[str, Any]") -> "dict[str, Any]":
    response, tool = payload.get("tool_response"), str(payload.get("tool_name"))
    changes: dict[str, Any] = {"forget": True} if tool in traits.unnamed_subagent_tools else {}
    has_failed = isinstance(response, dict) and response.get("error")
    if tool in traits.final_tools or (has_failed and traits.drops_text_of_failed_tools):
        changes["moment"] = "scan_only"
    return changes
