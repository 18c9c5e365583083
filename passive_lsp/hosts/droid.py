"""Factory's Droid."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

    from passive_lsp.hosts.install.formats import SettingsFormat


class Droid(Host):
    name = "droid"
    events = {  # No hook follows a tool that has failed.
        "SessionStart": "open",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolUse": "tools",
        "Stop": "stop",
    }
    project_variable = "FACTORY_PROJECT_DIR"

    shell_tools = ("Execute",)
    edit_tools = ("Edit", "Create", "ApplyPatch")
    file_readers = ("Read",)
    reading_tools = ("LS", "Grep", "Glob", "TodoWrite", "WebSearch", "FetchUrl", "ToolSearch", "TaskOutput", "TaskStop")

    stop_decision = "block"

    project_file = ".factory/hooks.json"
    home_default = "~/.factory"
    user_file = "hooks.json"
    windows_shell = "cmd"

    def background_id(self, call: "dict[str, Any]") -> str | None:
        return "" if call["tool_input"].get("fireAndForget") else None

    def settings_format(self) -> "SettingsFormat":
        from passive_lsp.hosts.install.hook_settings import HookSettings

        return HookSettings(self.timeouts(), self.matchers(), top=(), windows_shell=self.windows_shell)

    def conflict(self, root: "Path") -> str | None:
        from pathlib import Path

        from passive_lsp.catalog.markers import read_marker

        for file in filter(Path.exists, map(Path, self.hook_paths(str(root)))):
            hooks = read_marker(file.parent, "settings.json#hooks")
            if isinstance(hooks, dict) and (hidden := [event for event in self.events if hooks.get(event)]):
                return (
                    f"Droid no longer runs the hooks for {', '.join(hidden)} in {file.with_name('settings.json')}, "
                    f"since {file.name} has those events too. Move them there."
                )
        return None


HOST = Droid()
