"""How the hosts differ. Invariant: the rest of this package does not branch on a host's name."""

import os
from collections.abc import Callable
from pathlib import Path

from attrs import frozen

from passive_lsp.integrations.install import duplicate_check
from passive_lsp.integrations.install.formats import Form
from passive_lsp.integrations.install.hook_settings import HookSettings
from passive_lsp.integrations.install.plugin_file import PluginFile

# The hook times out five seconds before these, so the host never kills it after it has consumed diagnostics.
_TURN_SECONDS = 30
_STOP_SECONDS = 60


@frozen(kw_only=True)
class Host:
    """One agent host: the format and location of its settings, and the manual steps that follow an install."""

    form: Form
    project_file: str
    home_variable: str
    home_default: str
    """What *home_variable* stands for when it is not set."""
    user_file: str
    steps: tuple[str, ...] = ()
    project_steps: tuple[str, ...] = ()
    own_diagnostics: Callable[[Path, Path], str | None] | None = None
    """Given the project and the user's settings folder, warns if the host reports diagnostics itself."""

    def user_path(self) -> Path:
        home = os.environ.get(self.home_variable) or self.home_default
        return Path(home).expanduser().absolute() / self.user_file


def _timeouts(*events: str, stop: str, per_second: int = 1) -> dict[str, int]:
    return dict.fromkeys(events, _TURN_SECONDS * per_second) | {stop: _STOP_SECONDS * per_second}


TABLE = {
    "claude": Host(
        form=HookSettings(_timeouts("SessionStart", "UserPromptSubmit", "PostToolBatch", "SubagentStart", stop="Stop")),
        project_file=".claude/settings.local.json",
        home_variable="CLAUDE_CONFIG_DIR",
        home_default="~/.claude",
        user_file="settings.json",
        own_diagnostics=duplicate_check.claude_plugins,
    ),
    "codex": Host(
        form=HookSettings(_timeouts("SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart", stop="Stop")),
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
        form=PluginFile(_timeouts("SessionStart", "UserPromptSubmit", "PostToolUse", stop="Stop", per_second=1000)),
        project_file=".opencode/plugins/passive-lsp.js",
        home_variable="XDG_CONFIG_HOME",
        home_default="~/.config",
        user_file="opencode/plugins/passive-lsp.js",
        own_diagnostics=duplicate_check.opencode_servers,
    ),
}
HOSTS = tuple(TABLE)


def settings_file(host: str, root: Path, *, user: bool) -> Path:
    return TABLE[host].user_path() if user else root / TABLE[host].project_file
