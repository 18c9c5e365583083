"""Cline. A hook is a script that is named after its event, so `install` writes `cline.js` under three names."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from passive_lsp.hosts.install.formats import SettingsFormat

_SCRIPTS_EVENTS = {"TaskStart": "agent_start", "PreToolUse": "tool_call", "PostToolUse": "tool_result"}
"""The editor extension names an event as its script is named."""


class Cline(Host):
    name = "cline"
    events = {"agent_start": "launch", "tool_call": "before_tool", "tool_result": "tools"}
    reports_every_tool = True

    shell_tools = ("run_commands",)
    edit_tools = ("editor", "apply_patch")
    file_readers = ("read_files",)
    reading_tools = ("search_codebase", "fetch_web_content", "ask_question")

    notice_moments = ("tools",)

    project_file = ".cline/hooks/PostToolUse"
    sibling_files = ("TaskStart", "PreToolUse")
    home_default = "~/.cline"
    user_file = "hooks/PostToolUse"
    timeout_units = 1000
    steps = ("Cline lets no hook hold its stop, so the checks that run only at the stop are not run.",)

    def normalized(self, payload: "dict[str, Any]") -> "dict[str, Any]":
        if "hookName" not in payload:
            return payload
        call = payload.get("tool_call") or payload.get("tool_result") or {}
        output, parent = call.get("output"), payload.get("parent_agent_id")
        return {
            "hook_event_name": _SCRIPTS_EVENTS.get(payload["hookName"], payload["hookName"]),
            "session_id": payload["taskId"],
            "agent_id": parent and payload.get("agent_id"),
            "cwd": next(iter(payload.get("workspaceRoots") or ()), ""),
            "tool_name": call.get("name"),
            "tool_use_id": call.get("id"),
            "tool_input": _arguments(call.get("input")),
            "status": "error" if isinstance(output, dict) and output.get("success") is False else "",
        }

    def reply(self, event: str, text: str) -> "dict[str, Any]":
        return {"contextModification": text}

    def settings_format(self) -> "SettingsFormat":
        from passive_lsp.hosts.install.plugin_file import PluginFile

        return PluginFile("cline.js", self.timeouts(), self.matchers(), is_executable=True)


def _arguments(given: object) -> "dict[str, Any]":
    """Each of a call's commands has a shell of its own. Of the files that it reads, the first is prepared for."""
    arguments = given if isinstance(given, dict) else {"input": given}
    commands, files = arguments.get("commands"), arguments.get("files")
    if isinstance(commands, list) and all(isinstance(command, str) for command in commands):
        return {"command": commands[0] if len(commands) == 1 else "\n".join(f"({one}\n)" for one in commands)}
    return files[0] if files and isinstance(files, list) and isinstance(files[0], dict) else arguments


HOST = Cline()
