"""pi. It has no hooks, so `install` writes the extension in `pi.js`, which sends these events."""

from passive_lsp.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passive_lsp.hosts.install.formats import SettingsFormat


class Pi(Host):
    name = "pi"
    events = {
        "SessionStart": "open",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolBatch": "tools",
        "Stop": "stop",
    }
    batch_event = "PostToolBatch"
    reports_every_tool = True

    shell_tools = ("bash", "powershell")
    edit_tools = ("edit", "write")
    file_readers = ("read",)
    reading_tools = ("grep", "find", "ls", "tool_search")

    drops_text_at_compaction = True

    project_file = ".pi/extensions/passive-lsp.js"
    home_variable = "PI_CODING_AGENT_DIR"
    home_default = "~/.pi/agent"
    timeout_units = 1000
    user_file = "extensions/passive-lsp.js"
    project_steps = ("pi loads a project's extensions only if you trust the project, or pass --approve.",)

    def settings_format(self) -> "SettingsFormat":
        from passive_lsp.hosts.install.plugin_file import PluginFile

        return PluginFile("pi.js", self.timeouts(), self.matchers())


HOST = Pi()
