"""Gemini CLI."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Gemini(Host):
    name = "gemini"
    events = {
        "SessionStart": "open",
        "BeforeAgent": "prompt",
        "BeforeTool": "before_tool",
        "AfterTool": "tools",
        "AfterAgent": "stop",
    }
    prompts_itself = True

    shell_tools = ("run_shell_command",)
    edit_tools = ("replace", "write_file")
    file_readers = ("read_file",)
    reading_tools = (
        *("read_many_files", "list_directory", "glob", "grep_search", "web_fetch", "google_web_search", "ask_user"),
        *("write_todos", "update_topic", "enter_plan_mode", "exit_plan_mode", "activate_skill", "get_internal_docs"),
        *("list_mcp_resources", "read_mcp_resource", "tracker_create_task", "tracker_update_task", "tracker_get_task"),
        *("tracker_list_tasks", "tracker_add_dependency", "tracker_visualize"),
    )
    unnamed_subagent_tools = ("invoke_agent",)

    stop_decision = "deny"

    project_file = ".gemini/settings.json"
    home_variable = "GEMINI_CLI_HOME"
    home_default = "~"
    timeout_units = 1000
    user_file = ".gemini/settings.json"
    project_steps = ("Gemini CLI runs a project's hooks only if you trust the folder, and not with --skip-trust.",)

    def drops_text_after(self, payload: "dict[str, Any]") -> bool:
        """It throws away the context of a tool that failed, and no request follows `complete_task`."""
        response = payload.get("tool_response")
        return payload.get("tool_name") == "complete_task" or bool(isinstance(response, dict) and response.get("error"))


HOST = Gemini()
