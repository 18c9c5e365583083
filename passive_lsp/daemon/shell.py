"""Asks the person's own shell for its environment in a folder, where a version manager may have pinned the tools."""

import asyncio
import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from attrs import field, frozen

from passive_lsp.command.process import CommandRunner
from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.source import NoAnswer

SECONDS = 10
_PINS = (".envrc", ".tool-versions", ".nvmrc", ".node-version", "mise.toml", ".mise.toml", "flake.nix", "shell.nix")
# The shell starts as it would in a new terminal, so that what it adds can be told from what the session has activated.
# mise trusts a folder's pins only by a record of its own, by its variables, or where `CI` is set.
_INHERITED = re.compile(r"HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|TMPDIR|ZDOTDIR|XDG_.*|CI|MISE_(?!SHELL).*")
# These say where our own files are, what is trusted, or only what the shell is doing.
_NEVER_TAKEN = ("PASSIVE_LSP_", "XDG_", "GIT_", "PWD", "OLDPWD", "SHLVL", "PS1", "TERM", "_", "DIRENV_")
_MARK = "passive-lsp environment "
_DUMP = '"$PASSIVE_LSP_PYTHON" -I -S -c "$PASSIVE_LSP_DUMP"'
# direnv and mise act just before a prompt, and a shell that is given a command shows none.
_BEFORE_PROMPT = {
    "bash": 'for hook in "${PROMPT_COMMAND[@]}"; do eval "$hook"; done',
    "zsh": 'for hook in $precmd_functions; do "$hook"; done',
    "fish": "emit fish_prompt",
    **dict.fromkeys(("sh", "dash", "ksh"), "true"),
}


@frozen
class ShellEnvironment:
    """What the shell has outside any project, and what it has in the folder. Both are empty if it gave no answer."""

    outside: Mapping[str, str] = field(factory=dict)
    inside: Mapping[str, str] = field(factory=dict)
    outcome: str = "it was not asked"

    def over(self, session: Mapping[str, str]) -> dict[str, str]:
        """What the folder sets comes first, then what the session has activated, and then the rest of the shell's.

        A session that began in a terminal has had the shell's variables, so what it lacks was taken away on purpose.
        """
        if not self.inside:
            return dict(session)
        taken = {
            name: value for name, value in self.inside.items() if not name.startswith(_NEVER_TAKEN) and name != "HOME"
        }
        pinned = {name: value for name, value in taken.items() if self.outside.get(name) != value}
        own, outside, inside = (
            one.get("PATH", os.defpath).split(os.pathsep) for one in (session, self.outside, self.inside)
        )
        is_from_terminal = "TERM" in session
        first = [folder for folder in inside if folder not in outside and folder not in own]
        first += [folder for folder in own if is_from_terminal or folder not in outside]
        search_path = os.pathsep.join(dict.fromkeys([*first, *inside]))
        return {**({} if is_from_terminal else taken), **session, **pinned, "PATH": search_path}


def pins_in(root: Path) -> list[Stamp | None]:
    """When one of these changes, the shell must be asked again."""
    return [stamp_of(f"{root}/{name}", follow_links=True) for name in _PINS]


async def ask_shell(root: Path, session: Mapping[str, str]) -> ShellEnvironment:
    """Entering a folder can run its code, so call this only for a trusted one."""
    shell = session.get("SHELL", "")
    if (hooks := _BEFORE_PROMPT.get(Path(shell).name)) is None or not Path(shell).is_absolute():
        return ShellEnvironment(outcome=f"SHELL is not one of {', '.join(_BEFORE_PROMPT)}")
    variables = {name: value for name, value in session.items() if _INHERITED.fullmatch(name)} | {
        "PATH": os.pathsep.join(["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"]),
        "PASSIVE_LSP_FOLDER": str(root),
        "PASSIVE_LSP_PYTHON": sys.executable,
        "PASSIVE_LSP_DUMP": f"import json, os; print(); print({_MARK!r} + json.dumps(dict(os.environ)))",
    }
    script = "; ".join([hooks, _DUMP, 'cd "$PASSIVE_LSP_FOLDER"', hooks, _DUMP])
    runner = CommandRunner(Path(root.anchor), variables)
    try:
        async with asyncio.timeout(SECONDS):
            output = await runner.run([shell, "-l", "-i", "-c", script])
        dumps = (line.removeprefix(_MARK) for line in output.stdout.splitlines() if line.startswith(_MARK))
        outside, inside = map(json.loads, dumps)
    except TimeoutError:
        return ShellEnvironment(outcome=f"{shell} did not answer within {SECONDS} s")
    except (NoAnswer, ValueError):
        return ShellEnvironment(outcome=f"{shell} ended without an answer")
    for answer in (outside, inside):
        answer.pop("NO_COLOR", None)
    return ShellEnvironment(outside, inside, f"{shell} has answered")
