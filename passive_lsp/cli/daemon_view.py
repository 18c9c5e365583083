"""Lets `doctor` look at the project with the daemon's environment, which may not be that of its own terminal."""

import asyncio
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from attrs import frozen

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.daemon.environment import is_shell_wanted
from passive_lsp.daemon.protocol import TRUST_VARIABLE
from passive_lsp.daemon.shell import ShellEnvironment, ask_shell


@frozen
class DaemonView:
    """The variables of the running daemon, or else of one that this terminal would start."""

    variables: Mapping[str, str]
    shell: str
    is_running: bool
    terminal_path: str

    @classmethod
    def of(cls, catalog: Catalog, status: Mapping[str, Any]) -> "DaemonView":
        terminal_path = os.environ.get("PATH", os.defpath)
        if "environment" in status:
            trusted = {TRUST_VARIABLE: os.environ[TRUST_VARIABLE]} if TRUST_VARIABLE in os.environ else {}
            return cls(status["environment"] | trusted, status["shell"], True, terminal_path)
        shell = asyncio.run(ask_shell(catalog.root, os.environ)) if is_shell_wanted(catalog) else ShellEnvironment()
        return cls(shell.over(os.environ), shell.outcome, False, terminal_path)

    @contextmanager
    def in_force(self) -> Iterator[None]:
        own = dict(os.environ)
        try:
            os.environ.clear()
            os.environ.update(self.variables)
            yield
        finally:
            os.environ.clear()
            os.environ.update(own)

    def describe(self) -> dict[str, Any]:
        whose = "the running daemon" if self.is_running else "this terminal"
        return {"of": whose, "shell": self.shell, "search_path": self._path.split(os.pathsep)}

    def only_in_terminal(self, entries: Iterable[ServerConfig]) -> list[str]:
        """The problem, if the daemon lacks programs of these entries that this terminal has."""
        names = dict.fromkeys(entry.command[0] for entry in entries)
        lacking = [
            n for n in names if shutil.which(n, path=self.terminal_path) and not shutil.which(n, path=self._path)
        ]
        advice = "Run `passive-lsp stop`, and start the agent from this terminal."
        return [f"This terminal finds {', '.join(lacking)}, but the daemon does not. {advice}"] if lacking else []

    @property
    def _path(self) -> str:
        return self.variables.get("PATH", os.defpath)
