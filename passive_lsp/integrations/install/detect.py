"""Finds the installed hosts and the state of our hooks. Invariant: it only reads, and bad files do not raise."""

from collections.abc import Callable
from pathlib import Path

from passive_lsp.integrations.install import disk
from passive_lsp.integrations.install.command import is_for_this_system
from passive_lsp.integrations.install.formats import SettingsFormat, Unusable
from passive_lsp.integrations.install.table import HOSTS, TABLE, settings_file
from passive_lsp.system.paths import find_program


def detected() -> list[str]:
    return [host for host in HOSTS if find_program(host)]


def hook_files(host: str, root: Path) -> list[Path]:
    """The project's and the user's files that hold our hooks now."""
    files = dict.fromkeys(settings_file(host, root, user=user) for user in (False, True))
    return [file for file in files if _read(file, TABLE[host].form.programs)]


def advice(host: str, root: Path) -> list[str]:
    """What the user must still do, or should know, for the hooks that are in place."""
    if not (files := hook_files(host, root)):
        return []
    entry = TABLE[host]
    lines = [
        f"The hooks in {file} {fault}. "
        f"Run `passive-lsp install {host}{' --user' if file == entry.user_path() else ''}` again."
        for file in files
        for fault in _faults(entry.form, file)
    ]
    lines += entry.steps
    if entry.user_path() not in files:
        lines += entry.project_steps
    if entry.own_diagnostics and (warning := entry.own_diagnostics(root, entry.user_path().parent)):
        lines.append(warning)
    other = entry.also_run_by
    if other and root / entry.project_file in files and find_program(other) and not hook_files(other, root):
        lines.append(
            f"{other} runs these hooks too, but only at prompts and stops. "
            f"Run `passive-lsp install {other}` to tell its model after each tool."
        )
    return lines


def _faults(form: SettingsFormat, file: Path) -> list[str]:
    if not all(map(is_for_this_system, _read(file, form.shell_lines))):
        return ["were written for another system's shell"]
    programs = dict.fromkeys(_read(file, form.programs))
    return [f"run {program}, which is gone" for program in programs if not find_program(program)]


def _read(file: Path, find: Callable[[str], list[str]]) -> list[str]:
    try:
        return find((disk.read(file) or "").removeprefix(disk.BOM))
    except (Unusable, OSError, ValueError):
        return []
