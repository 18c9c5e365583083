"""Our hooks in the agent hosts' settings: putting them in, finding them, and taking them out."""

from passive_lsp.hosts.install.changes import Refused, SettingsChange, plan_install, plan_uninstall
from passive_lsp.hosts.install.detect import (
    advice,
    detected,
    faults,
    hook_files,
    install_command,
    installed_hooks,
    is_shared,
    settings_file,
    with_siblings,
)

__all__ = [
    "Refused",
    "SettingsChange",
    "advice",
    "detected",
    "faults",
    "hook_files",
    "install_command",
    "installed_hooks",
    "is_shared",
    "plan_install",
    "plan_uninstall",
    "settings_file",
    "with_siblings",
]
