"""Qwen Code."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from passive_lsp.hosts.install.formats import SettingsFormat


class Qwen(Host):
    name = "qwen"
    events = {
        "SessionStart": "open",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolBatch": "tools",
        "SubagentStart": "begin",
        "Stop": "stop",
    }
    batch_event = "PostToolBatch"
    seconds_allowed = {"PostToolBatch": 12}  # Qwen Code goes on after 15 seconds.
    reports_every_tool = True
    prompts_itself = True

    shell_tools = ("run_shell_command", "monitor")
    background_tools = ("monitor",)
    edit_tools = ("edit", "write_file", "notebook_edit")
    file_readers = ("read_file",)
    reading_tools = (
        *("read_many_files", "list_directory", "glob", "grep_search", "lsp", "web_fetch", "web_search", "tool_search"),
        *("ask_user_question", "enter_plan_mode", "exit_plan_mode", "skill", "todo_write", "list_agents"),
        *("task_create", "task_get", "task_list", "task_update", "task_stop"),
        *("cron_create", "cron_delete", "cron_list", "get_goal", "update_goal"),
    )

    stop_decision = "block"
    drops_text_at_compaction = True  # It would come a request late, and stay in the system prompt.
    notice_moments = ("stop",)

    project_file = ".qwen/settings.json"
    home_variable = "QWEN_HOME"
    home_default = "~/.qwen"
    user_file = "settings.json"
    windows_shell = "cmd"
    project_steps = ("If folder trust is turned on, Qwen Code runs a project's hooks only in a trusted folder.",)

    def normalized(self, payload: "dict[str, Any]") -> "dict[str, Any]":
        """Before a tool, `tool_use_id` is an internal id. The batch names the call by its `tool_call_id`."""
        return payload | {"tool_use_id": payload["tool_call_id"]} if "tool_call_id" in payload else payload

    def settings_format(self) -> "SettingsFormat":
        from passive_lsp.hosts.install.hook_settings import HookSettings

        return HookSettings(self.timeouts(), self.matchers(), names_shell=True)


HOST = Qwen()
