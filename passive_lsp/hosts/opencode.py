"""opencode. It has no hooks, so `install` writes the plugin in `opencode.js`, which sends these events."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from passive_lsp.hosts.install.formats import SettingsFormat


class Opencode(Host):
    name = "opencode"
    events = {
        "SessionStart": "open",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolUse": "tools",
        "SubagentStart": "begin",
        "Stop": "stop",
    }
    may_begin_with_prompt = True
    subagents_are_sessions = True

    shell_tools = ("bash",)
    edit_tools = ("edit", "write", "apply_patch")
    file_readers = ("read",)
    reading_tools = ("grep", "glob", "list", "lsp", "webfetch", "websearch", "todowrite", "question", "skill")

    project_file = ".opencode/plugins/passive-lsp.js"
    home_variable = "XDG_CONFIG_HOME"
    home_default = "~/.config"
    timeout_units = 1000
    user_file = "opencode/plugins/passive-lsp.js"

    def settings_format(self) -> "SettingsFormat":
        from passive_lsp.hosts.install.plugin_file import PluginFile

        return PluginFile("opencode.js", self.timeouts(), self.matchers())

    def conflict(self, root: "Path") -> str | None:
        from pathlib import Path

        from passive_lsp.core import jsonc

        for folder in (root / ".opencode", root, Path(self.user_path()).parent.parent):
            for file in (folder / "opencode.jsonc", folder / "opencode.json"):
                try:
                    setting = jsonc.loads(file.read_text(encoding="utf-8-sig"))["lsp"]
                except (OSError, ValueError, KeyError, TypeError, RecursionError):
                    continue
                # The first file that has the setting decides.
                warning = "opencode runs language servers too, so the model may be told twice."
                return None if setting is False else f'{warning} Set "lsp": false in {file}.'
        return None


HOST = Opencode()
