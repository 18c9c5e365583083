"""GitHub Copilot CLI. With its events named in PascalCase, its payloads have nearly Claude Code's shape."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from passive_lsp.hosts.install.formats import SettingsFormat

_SHELL_ID = "shellId: "


class Copilot(Host):
    name = "copilot"
    events = {
        "SessionStart": "open",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolUse": "tools",
        "PostToolUseFailure": "tools",
        "SubagentStart": "begin",
        "PreCompact": "compaction",
        "Stop": "stop",
    }
    project_variable = "COPILOT_PROJECT_DIR"
    reports_every_tool = True
    prompts_itself = True
    may_begin_with_prompt = True
    subagents_are_sessions = True

    shell_tools = ("Bash",)
    edit_tools = ("Edit", "Write", "apply_patch")
    file_readers = ("Read",)
    reading_tools = (
        *("Glob", "Grep", "WebFetch", "WebSearch", "AskUserQuestion", "TodoWrite"),
        *("skill", "list_agents", "list_bash", "fetch_copilot_cli_documentation"),
    )

    stop_decision = "block"
    drops_text_at_compaction = True

    project_file = ".github/hooks/passive-lsp.json"
    home_variable = "COPILOT_HOME"
    home_default = "~/.copilot"
    user_file = "hooks/passive-lsp.json"
    project_steps = ("Copilot CLI runs a project's hooks only if you trust the folder.",)

    def normalized(self, payload: "dict[str, Any]") -> "dict[str, Any]":
        if "hook_event_name" not in payload and "agentName" in payload:
            # This event alone has no name. Copilot gives it the parent's session, and later events the subagent's.
            return payload | {"hook_event_name": "SubagentStart", "session_id": payload.get("agent_id")}
        if payload.get("tool_name") == "Edit" and isinstance(patch := payload.get("tool_input"), str):
            return payload | {"tool_name": "apply_patch", "tool_input": {"command": patch}}
        return payload

    def background_id(self, call: "dict[str, Any]") -> str | None:
        """A result ends with the id of a command that was sent to the background, or outlasted its wait."""
        result = call.get("tool_result")
        text = str(result.get("text_result_for_llm")) if isinstance(result, dict) else ""
        last_line = text.rstrip().rpartition("\n")[2]
        return _shell_id(last_line) if last_line.startswith("<command ") and _SHELL_ID in last_line else None

    def background_report(self, prompt: str) -> tuple[bool, list[str]]:
        text = prompt.strip()
        if not (text.startswith("<system_notification>") and text.endswith("</system_notification>")):
            return False, []
        return True, [_shell_id(line) for line in text.splitlines() if _SHELL_ID in line and " has " in line]

    def reply(self, event: str, text: str) -> "dict[str, Any]":
        return super().reply(event, text) if self.moment_of(event) == "stop" else {"additionalContext": text}

    def with_notice(self, reply: "dict[str, Any]", notice: str) -> "list[dict[str, Any]]":
        """The person sees a progress line that precedes the reply, and no `systemMessage`."""
        return [{"type": "progress", "message": notice}, reply]

    def settings_format(self) -> "SettingsFormat":
        from passive_lsp.hosts.install.hooks_file import HooksFile

        return HooksFile(self.timeouts(), self.matchers())


def _shell_id(line: str) -> str:
    return line.rpartition(_SHELL_ID)[2].partition(" ")[0].rstrip(")>")


HOST = Copilot()
