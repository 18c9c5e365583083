"""How a host or an editor runs this install of passive-lsp."""

import sys

# -P and -E keep the working folder and PYTHONPATH out of sys.path: a project must not supply our modules.
# -I would do that too, but also hides a `pip install --user`.
# Codex approves a hook's exact text, so never change these.
PYTHON_ARGUMENTS = ("-E", "-P", "-m", "passive_lsp")


def own_command(*arguments: str) -> list[str]:
    # The path is not resolved, because a virtual environment's interpreter is a link whose target lacks our package.
    return [sys.executable, *PYTHON_ARGUMENTS, *arguments]
