"""Puts our hooks into agent hosts' settings, and takes them out again."""

from passive_lsp.hosts.install.changes import Refused, SettingsChange, plan_install, plan_uninstall
from passive_lsp.hosts.install.detect import (
    advice,
    detected,
    faults,
    hook_files,
    install_command,
    installed_hooks,
)
from passive_lsp.hosts.install.table import HOSTS, settings_file

__all__ = [
    "HOSTS",
    "Refused",
    "SettingsChange",
    "advice",
    "detected",
    "faults",
    "hook_files",
    "install_command",
    "installed_hooks",
    "plan_install",
    "plan_uninstall",
    "settings_file",
]
