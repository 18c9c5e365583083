"""The command that a hook runs. Invariant: it is the same in every release, as Codex approves its exact text."""

import re
import shlex

from passive_lsp.hosts.install import shared_line
from passive_lsp.hosts.install.shared_line import PROGRAM
from passive_lsp.hosts.quoting import POWERSHELL_QUOTES, for_powershell
from passive_lsp.system.own_command import PYTHON_ARGUMENTS, own_command
from passive_lsp.system.paths import WINDOWS

BASH, POWERSHELL = "bash", "powershell"
SHELL = POWERSHELL if WINDOWS else BASH
"""On Windows nearly every host runs hooks in PowerShell, or can be told to."""

_ARGUMENTS = [*PYTHON_ARGUMENTS, "hook"]
_QUOTE = f"[{POWERSHELL_QUOTES}]"
_POWERSHELL_START = re.compile(
    rf"(?:& {{ )?try {{ (?:\$input \| )?& '((?:(?!{_QUOTE}).|{_QUOTE}{{2}})*)' {' '.join(_ARGUMENTS)} "
)
_CMD_START = re.compile(rf'call "([^"]*)" {" ".join(_ARGUMENTS)} ')


def hook_command(host: str) -> list[str]:
    return own_command("hook", host)


def shell_line(command: list[str]) -> str:
    """The line exits with 0, and prints no errors.

    A failing hook can end the turn or replace the tool's result, and Gemini CLI takes stderr for an answer.
    """
    if SHELL == BASH:
        return f"{shlex.join(command)} 2>/dev/null || true"
    # Windows PowerShell 5.1 lacks `||`. There are no double quotes, which hosts escape in different ways.
    return f"try {{ & {for_powershell(command[0])} {' '.join(command[1:])} 2>$null }} catch {{}}; exit 0"


def line_at(event: str, command: list[str], windows_shell: str) -> str:
    """The line of a personal hook for this system's shell, or of a committed hook for every shell."""
    if command[0] == PROGRAM:
        return shared_line.for_every_shell(command[2], event)
    if SHELL == POWERSHELL and windows_shell == "pipeline":
        return f"& {{ {shell_line(command).replace('& ', '$input | & ', 1)} }}"
    if SHELL == POWERSHELL and windows_shell == "cmd":  # It would strip the quotes of a line that starts with one.
        return f'call "{command[0]}" {" ".join(command[1:])} 2>nul & exit 0'
    return shell_line(command)


def lines_by_shell(event: str, command: list[str]) -> dict[str, str]:
    """The same for a host that takes a line for each shell."""
    if command[0] != PROGRAM:
        return {SHELL: shell_line(command)}
    return {BASH: shared_line.for_sh(command[2], event), POWERSHELL: shared_line.for_windows(command[2], event)}


def in_shell(line: str) -> list[str]:
    """The command that runs *line* as a host would. A list cannot hold the quotes of a line for cmd.exe."""
    if "$input |" in line and SHELL == POWERSHELL:
        line = f"[Console]::In.ReadToEnd() | & {{ $input | {line} }}"
    if found := _CMD_START.match(line):
        return [found[1], *line[found.end(1) + 1 :].partition(" 2>nul")[0].split()]
    return (
        ["/bin/sh", "-c", line] if SHELL == BASH else ["powershell", "-NoProfile", "-NonInteractive", "-Command", line]
    )


def program_of(line: str) -> str | None:
    """The program, if we wrote *line* on any system. Windows and WSL may share a project."""
    if shared_line.is_shared(line):
        return PROGRAM
    if found := _POWERSHELL_START.match(line):
        return re.sub(f"{_QUOTE}({_QUOTE})", r"\1", found[1])
    if found := _CMD_START.match(line):
        return found[1]
    try:
        words = shlex.split(line)
    except ValueError:
        return None
    return words[0] if words[1 : len(_ARGUMENTS) + 1] == _ARGUMENTS else None


def is_for_this_system(line: str) -> bool:
    is_for_both = line.startswith("echo ") and shared_line.is_shared(line)
    return is_for_both or (POWERSHELL if line.startswith(("try { ", "& { ", "call ")) else BASH) == SHELL
