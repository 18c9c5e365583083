"""The steps that a feature is scripted in: an agent's three tools."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from textwrap import dedent

from attrs import frozen


@frozen
class Edit:
    intent: str
    path: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"edit {self.path}: {self.intent}"

    def apply(self, root: Path) -> None:
        text = (root / self.path).read_text(encoding="utf-8")
        if (found := text.count(self.old)) != 1:
            raise ValueError(f"{self.path} holds {self.old!r} {found} times, not once")
        (root / self.path).write_text(text.replace(self.old, self.new), encoding="utf-8")


@frozen
class Write:
    intent: str
    path: str
    text: str

    def __str__(self) -> str:
        return f"write {self.path}: {self.intent}"

    def apply(self, root: Path) -> None:
        (root / self.path).parent.mkdir(parents=True, exist_ok=True)
        (root / self.path).write_text(dedent(self.text).lstrip("\n"), encoding="utf-8")


@frozen
class Shell:
    intent: str
    command: str

    def __str__(self) -> str:
        return f"shell: {self.intent}"

    def apply(self, root: Path) -> None:
        if (done := self.run(root)).returncode:
            raise RuntimeError(f"{self.command} failed:\n{done.stdout}")

    def run(self, root: Path) -> subprocess.CompletedProcess[str]:
        path = f"{root / '.venv/bin'}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(
            ["sh", "-ec", self.command],
            cwd=root,
            env=os.environ | {"PATH": path, "PYTHONPATH": str(root)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


Step = Edit | Write | Shell


@frozen(kw_only=True)
class Feature:
    task: str
    package: str
    version: str
    requirements: Sequence[str]
    steps: Sequence[Step]
    tests: Shell
