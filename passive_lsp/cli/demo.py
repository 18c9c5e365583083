"""`passive-lsp demo`: a scripted agent, a real server, and the exact text that a model would get."""

import argparse
import difflib
import shutil
import tempfile
import textwrap
from pathlib import Path

from passive_lsp.blocking import Workspace
from passive_lsp.system.state_dir import shipped

_WAIT_SECONDS = 60  # A turn ends as soon as the server has answered. This limit only allows for a slow machine.
_SCRIPT: list[tuple[str, tuple[str, str, str] | None]] = [
    ("adds a parameter to a function", ("shop/prices.py", "net: int", "net: int, tax: int")),
    ("reads some files, and edits nothing", None),
    ("mends the caller", ("shop/cart.py", "total(sum(items))", "total(sum(items), tax=0)")),
    ("makes an edit that breaks nothing", ("shop/prices.py", "return net", "return net + tax")),
]


def run(options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(shipped("fixtures/demo"), Path(folder, "shop"))
        with Workspace(root, config={"use": ["ty"]}) as workspace:
            chat = workspace.conversation()
            for number, (action, edit) in enumerate(_SCRIPT, 1):
                print(f"Turn {number}: the agent {action}.")
                if edit:
                    _edit(root, *edit)
                attachment = chat.before_turn(wait=_WAIT_SECONDS)
                print("The model is told:" if attachment else "The model is told nothing.")
                print(textwrap.indent(attachment.text, "    ") + "\n" if attachment else "")
                if attachment and attachment.unchecked:
                    return 1
    return 0


def _edit(root: Path, path: str, old: str, new: str) -> None:
    before = (root / path).read_text()
    after = before.replace(old, new)
    (root / path).write_text(after)
    print(f"    {path}")
    for line in difflib.ndiff(before.splitlines(), after.splitlines()):
        if line[0] in "+-":
            print(f"    {line}")
