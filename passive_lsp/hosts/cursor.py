"""Cursor. This follows its documentation, and was never run against the program."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from passive_lsp.hosts.install.formats import SettingsFormat

_CLAUDES_EVENTS = {
    "SessionStart": "sessionStart",
    "UserPromptSubmit": "beforeSubmitPrompt",
    "PreToolUse": "preToolUse",
    "Stop": "stop",
}


class Cursor(Host):
    name = "cursor"
    events = {  # One name that Cursor does not know voids the whole file.
        "sessionStart": "launch",
        "beforeSubmitPrompt": "prompt",
        "postToolUse": "tools",
        "postToolUseFailure": "tools",
        "preCompact": "compaction",
        "stop": "stop",
    }
    # Some releases are reported to refuse a tool if this hook is silent, and `allow` could take the person's place.
    optional_events = {"preToolUse": "before_tool"}
    project_variable = "CURSOR_PROJECT_DIR"
    reports_every_tool = True
    prompts_itself = True
    may_begin_with_prompt = True

    shell_tools = ("Shell",)
    edit_tools = ("Write", "StrReplace", "Delete")
    file_readers = ("Read",)
    reading_tools = ("Grep", "Glob", "TodoWrite", "WebFetch", "WebSearch", "SwitchMode")
    unnamed_subagent_tools = ("Task",)

    drops_text_at_compaction = True
    drops_text_at_prompt = True
    notice_moments = ("tools",)

    project_file = ".cursor/hooks.json"
    home_default = "~/.cursor"
    user_file = "hooks.json"
    windows_shell = "pipeline"
    steps = ("With -p, Cursor's command line runs no hook at the stop, so no stop is held there.",)
    project_steps = ("Cursor runs a project's hooks only in a trusted workspace.",)

    def normalized(self, payload: "dict[str, Any]") -> "dict[str, Any]":
        """Only the events of tools name a folder, and the user's own hooks do not run in the project."""
        event = payload["hook_event_name"]
        return payload | {
            "hook_event_name": _CLAUDES_EVENTS.get(event, event),
            "session_id": payload.get("conversation_id") or payload["session_id"],
            "cwd": payload.get("cwd") or next(iter(payload.get("workspace_roots") or ()), ""),
            **({"status": "error"} if event == "postToolUseFailure" else {}),
        }

    def drops_text_after(self, payload: "dict[str, Any]") -> bool:
        """A run that the person broke off, or that failed, is not to be taken up again."""
        return payload["hook_event_name"] == "stop" and payload.get("status") in ("aborted", "error")

    def reply(self, event: str, text: str) -> "dict[str, Any]":
        return {"followup_message" if event == "stop" else "additional_context": text}

    def settings_format(self) -> "SettingsFormat":
        from passive_lsp.hosts.install.hook_settings import HookSettings

        layout: dict[str, Any] = {"has_groups": False, "required": {"version": 1}}
        return HookSettings(self.timeouts(), self.matchers(), windows_shell=self.windows_shell, **layout)


HOST = Cursor()
