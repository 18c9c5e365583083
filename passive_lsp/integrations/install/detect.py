"""Finds the installed hosts and the state of our hooks. Invariant: it only reads, and bad files do not raise."""

from pathlib import Path

from passive_lsp.integrations.install import disk
from passive_lsp.integrations.install.formats import Unusable
from passive_lsp.integrations.install.table import HOSTS, TABLE, settings_file
from passive_lsp.system.paths import find_program


def detected() -> list[str]:
    return [host for host in HOSTS if find_program(host)]


def hook_files(host: str, root: Path) -> list[Path]:
    """The project's and the user's files that hold our hooks now."""
    files = dict.fromkeys(settings_file(host, root, user=user) for user in (False, True))
    return [file for file in files if _programs(host, file)]


def advice(host: str, root: Path) -> list[str]:
    """What the user must still do, or should know, for the hooks that are in place."""
    if not (files := hook_files(host, root)):
        return []
    entry = TABLE[host]
    lines = [
        f"The hooks in {file} run {program}, which is gone. "
        f"Run `passive-lsp install {host}{' --user' if file == entry.user_path() else ''}` again."
        for file in files
        for program in dict.fromkeys(_programs(host, file))
        if not find_program(program)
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


def _programs(host: str, file: Path) -> list[str]:
    try:
        return TABLE[host].form.programs((disk.read(file) or "").removeprefix(disk.BOM))
    except (Unusable, OSError, ValueError):
        return []
