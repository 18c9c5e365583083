"""The command that a hook runs. Invariant: it is the same in every release, as Codex approves its exact text."""

import shlex
import sys

# -P and -E keep the working folder and PYTHONPATH out of sys.path: a project must not supply our modules.
# -I would do that too, but also hides a `pip install --user`.
_ARGUMENTS = ["-E", "-P", "-m", "passive_lsp", "hook"]
# A failing hook can end the turn or replace the tool's result, and Gemini CLI takes stderr for an answer.
_NEVER_FAILS = "2>/dev/null || true"


def hook_command(host: str) -> list[str]:
    # The path is not resolved, because a virtual environment's interpreter is a link whose target lacks our package.
    return [sys.executable, *_ARGUMENTS, host]


def shell_line(command: list[str]) -> str:
    return f"{shlex.join(command)} {_NEVER_FAILS}"


def program_of(line: str) -> str | None:
    """The interpreter, if `shell_line` wrote *line*."""
    try:
        words = shlex.split(line)
    except ValueError:
        return None
    return words[0] if words[1 : len(_ARGUMENTS) + 1] == _ARGUMENTS else None
