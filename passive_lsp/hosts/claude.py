"""Claude Code."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from passive_lsp.hosts.install.formats import SettingsFormat


class Claude(Host):
    name = "claude"
    events = {
        "SessionStart": "open",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolBatch": "tools",
        "SubagentStart": "begin",
        "Stop": "stop",
    }
    optional_events = {"PostToolUse": "tools", "PostToolUseFailure": "tools"}
    batch_event = "PostToolBatch"
    reports_every_tool = True
    lists_background_at_stop = True

    shell_tools = ("Bash", "PowerShell", "Monitor")
    background_tools = ("Monitor",)
    edit_tools = ("Edit", "MultiEdit", "NotebookEdit", "Write")
    file_readers = ("Read",)
    reading_tools = (  # `Skill` is not among them, since a skill may run commands as it loads.
        *("Glob", "Grep", "LSP", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion", "TodoWrite"),
        *("TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop", "EnterPlanMode", "ExitPlanMode"),
        *("ListMcpResourcesTool", "ReadMcpResourceTool", "CronCreate", "CronDelete", "CronList"),
        *("ScheduleWakeup", "PushNotification", "ListAgents"),
    )

    project_file = ".claude/settings.local.json"
    shared_file = ".claude/settings.json"
    home_variable = "CLAUDE_CONFIG_DIR"
    home_default = "~/.claude"
    user_file = "settings.json"
    borrowers = {"copilot": "COPILOT_PROJECT_DIR", "cursor": "cursor_version"}

    def background_id(self, call: "dict[str, Any]") -> str | None:
        """A command also moves to the background when it times out, or the person asks."""
        response = call.get("tool_response")
        first_line = response[:200].partition("\n")[0] if isinstance(response, str) else ""
        if first_line.startswith("Command ") and "background" in first_line:
            return str(call.get("tool_use_id") or "")
        return super().background_id(call)

    def settings_format(self) -> "SettingsFormat":
        from passive_lsp.hosts.install.hook_settings import HookSettings

        return HookSettings(self.timeouts(), self.matchers(), names_shell=True)

    def conflict(self, root: "Path") -> str | None:
        from passive_lsp.catalog.plugins import load_claude_plugins

        names = [server.name for server in load_claude_plugins(root).servers if server.diagnostics]
        if not names:
            return None
        return (
            f"Claude Code's plugins run language servers too ({', '.join(names)}), so the model may be told twice. "
            'Disable those plugins with /plugin, or set "diagnostics": false in their server entries.'
        )


HOST = Claude()
