"""Codex CLI."""

from passive_lsp.hosts.host import Host


class Codex(Host):
    name = "codex"
    events = {
        "SessionStart": "open",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolUse": "tools",
        "SubagentStart": "begin",
        "Stop": "stop",
    }

    shell_tools = ("Bash",)
    edit_tools = ("apply_patch",)
    reading_tools = (
        *("update_plan", "view_image", "tool_search", "request_user_input", "list_agents", "list_agent_models"),
        *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
    )

    stop_decision = "block"

    project_file = ".codex/hooks.json"
    home_variable = "CODEX_HOME"
    home_default = "~/.codex"
    user_file = "hooks.json"
    steps = ("Codex silently skips hooks that you have not approved. Approve them once, with /hooks in Codex.",)
    project_steps = ("Codex reads a project's hooks only if you trust the project when it asks.",)

    def matchers(self) -> dict[str, str]:
        """Codex's patterns cannot exclude a name. Never change this one, or Codex asks for approval again."""
        return {"PreToolUse": "^(Bash|mcp__.*)$"}


HOST = Codex()
