"""How the hosts differ. Invariant: the rest of this package does not branch on a host's name."""

import os
from collections.abc import Callable
from pathlib import Path

from attrs import frozen

from passive_lsp.hosts import copilot
from passive_lsp.hosts.install import duplicate_check
from passive_lsp.hosts.install.formats import SettingsFormat
from passive_lsp.hosts.install.hook_settings import HookSettings
from passive_lsp.hosts.install.hooks_file import HooksFile
from passive_lsp.hosts.install.plugin_file import PluginFile

# The hook times out five seconds before these, so the host never kills it after it has consumed diagnostics.
_TURN_SECONDS = 30
_STOP_SECONDS = 60
_STARTS = ("SessionStart", "UserPromptSubmit")


@frozen(kw_only=True)
class Host:
    """One agent host: the format and location of its settings, and the manual steps that follow an install."""

    form: SettingsFormat
    project_file: str
    home_variable: str
    home_default: str
    """What *home_variable* stands for when it is not set."""
    user_file: str
    steps: tuple[str, ...] = ()
    project_steps: tuple[str, ...] = ()
    own_diagnostics: Callable[[Path, Path], str | None] | None = None
    """Given the project and the user's settings folder, warns if the host reports diagnostics itself."""
    also_run_by: str | None = None
    """Another host that runs the hooks in *project_file*, except those after tools."""

    def user_path(self) -> Path:
        home = os.environ.get(self.home_variable) or self.home_default
        return Path(home).expanduser().absolute() / self.user_file


def _timeouts(*events: str, stop: str, per_second: int = 1) -> dict[str, int]:
    return dict.fromkeys(events, _TURN_SECONDS * per_second) | {stop: _STOP_SECONDS * per_second}


TABLE = {
    "claude": Host(
        form=HookSettings(_timeouts(*_STARTS, "PostToolBatch", "SubagentStart", stop="Stop"), names_shell=True),
        project_file=".claude/settings.local.json",
        home_variable="CLAUDE_CONFIG_DIR",
        home_default="~/.claude",
        user_file="settings.json",
        own_diagnostics=duplicate_check.claude_plugins,
        also_run_by="copilot",
    ),
    "codex": Host(
        form=HookSettings(_timeouts(*_STARTS, "PostToolUse", "SubagentStart", stop="Stop")),
        project_file=".codex/hooks.json",
        home_variable="CODEX_HOME",
        home_default="~/.codex",
        user_file="hooks.json",
        steps=("Codex silently skips hooks that you have not approved. Approve them once, with /hooks in Codex.",),
        project_steps=("Codex reads a project's hooks only if you trust the project when it asks.",),
    ),
    "gemini": Host(
        form=HookSettings(_timeouts("SessionStart", "BeforeAgent", "AfterTool", stop="AfterAgent", per_second=1000)),
        project_file=".gemini/settings.json",
        home_variable="GEMINI_CLI_HOME",
        home_default="~",
        user_file=".gemini/settings.json",
        project_steps=("Gemini CLI runs a project's hooks only if you trust the folder, and not with --skip-trust.",),
    ),
    "opencode": Host(
        form=PluginFile("opencode.js", _timeouts(*_STARTS, "PostToolUse", stop="Stop", per_second=1000)),
        project_file=".opencode/plugins/passive-lsp.js",
        home_variable="XDG_CONFIG_HOME",
        home_default="~/.config",
        user_file="opencode/plugins/passive-lsp.js",
        own_diagnostics=duplicate_check.opencode_servers,
    ),
    "copilot": Host(
        form=HooksFile(
            _timeouts(*_STARTS, "PostToolUse", "PostToolUseFailure", "SubagentStart", "PreCompact", stop="Stop")
        ),
        project_file=copilot.PROJECT_FILE,
        home_variable=copilot.HOME_VARIABLE,
        home_default=copilot.HOME_DEFAULT,
        user_file=copilot.USER_FILE,
        project_steps=("Copilot CLI runs a project's hooks only if you trust the folder.",),
    ),
    "qwen": Host(
        form=HookSettings(_timeouts(*_STARTS, "PostToolBatch", "SubagentStart", stop="Stop"), names_shell=True),
        project_file=".qwen/settings.json",
        home_variable="QWEN_HOME",
        home_default="~/.qwen",
        user_file="settings.json",
        project_steps=("If folder trust is turned on, Qwen Code runs a project's hooks only in a trusted folder.",),
    ),
    "pi": Host(
        form=PluginFile("pi.js", _timeouts(*_STARTS, "PostToolBatch", stop="Stop", per_second=1000)),
        project_file=".pi/extensions/passive-lsp.js",
        home_variable="PI_CODING_AGENT_DIR",
        home_default="~/.pi/agent",
        user_file="extensions/passive-lsp.js",
        project_steps=("pi loads a project's extensions only if you trust the project, or pass --approve.",),
    ),
}
HOSTS = tuple(TABLE)


def settings_file(host: str, root: Path, *, user: bool) -> Path:
    return TABLE[host].user_path() if user else root / TABLE[host].project_file
