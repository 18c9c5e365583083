"""The daemon's environment variables, which its checkers inherit.

They are those of the session that started it. An editor's lack what was activated in the agent's terminal, such as a
virtual environment, so the first agent's replace them. The folders of later sessions are added at the end of PATH. In a
trusted folder, the person's own shell has its say too.

The variable that trusts folders belongs to a session, and the daemon outlives sessions. So it follows its clients.
"""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.daemon.protocol import TRUST_VARIABLE
from passive_lsp.daemon.shell import ShellEnvironment, ask_shell, pins_in
from passive_lsp.log import log
from passive_lsp.system.paths import search_folders

QUESTION = {"wants_environment": True}


class Environment:
    """Owns this process's variables, and the parts that they are made of."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._is_editors: bool | None = None
        self._session = _without_trust(os.environ)
        self._later_folders: list[str] = []
        self.shell = ShellEnvironment()
        self._asking: asyncio.Task[ShellEnvironment] | None = None
        self._asked_under: object = None
        self._is_outdated = False

    def is_wanted_from(self, request: dict[str, Any]) -> bool:
        """The first request shows who started us."""
        if self._is_editors is None:
            self._is_editors = request["op"] == "editor"
        return self._is_editors and request["op"] != "editor"

    def adopt(self, answer: dict[str, Any] | None) -> None:
        """Take all but the trust variable from a client."""
        if self._is_editors and answer:
            self._is_editors, self._session, self._asked_under = False, _without_trust(answer["environment"]), None
            self._is_outdated = True

    def follow(self, request: dict[str, Any]) -> None:
        """A hook speaks for its session even without the trust variable. Any other client must have it."""
        folders, is_hook = request.get("trusted"), request["op"] == "hook"
        if (folders is not None or is_hook) and (folders or "") != os.environ.get(TRUST_VARIABLE, ""):
            os.environ[TRUST_VARIABLE] = folders or ""
            log().info("daemon.trusted_folders_changed", folders=folders)
        known = os.environ.get("PATH", os.defpath).split(os.pathsep)
        offered = search_folders(request.get("search_path") or "") if is_hook else ()
        if added := list(filter(os.path.isdir, (folder for folder in offered if folder not in known))):
            self._later_folders += added
            self._is_outdated = True

    def ask_shell_if_due(self, catalog: Catalog) -> None:
        """The answer comes in the background."""
        state = is_shell_wanted(catalog) and pins_in(self._root)
        if state != self._asked_under:
            self.close()
            self._asked_under = state
            self._asking = asyncio.create_task(ask_shell(self._root, self._session)) if state else None
            if not state:
                self.shell, self._is_outdated = ShellEnvironment(), True

    async def wait_for_shell(self, seconds: float) -> None:
        if self._asking:
            await asyncio.wait([self._asking], timeout=seconds)

    def apply(self) -> bool:
        """Returns whether a checker that is running may have been started with the wrong programs or variables."""
        if self._asking and self._asking.done():
            self.shell, self._asking, self._is_outdated = self._asking.result(), None, True
            log().info("daemon.shell_asked", outcome=self.shell.outcome)
        if not self._is_outdated:
            return False
        self._is_outdated, earlier, variables = False, _without_trust(os.environ), self.shell.over(self._session)
        folders = [*variables.get("PATH", os.defpath).split(os.pathsep), *self._later_folders]
        if self._later_folders:
            variables["PATH"] = os.pathsep.join(dict.fromkeys(folders))
        for name in earlier.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        # More folders at the end of PATH only bring programs that were missing, and each scan looks for those.
        known = list(dict.fromkeys(earlier.get("PATH", os.defpath).split(os.pathsep)))
        is_extended = list(dict.fromkeys(folders))[: len(known)] == known
        return not (is_extended and earlier | {"PATH": ""} == variables | {"PATH": ""})

    def close(self) -> None:
        if self._asking:
            self._asking.cancel()


def is_shell_wanted(catalog: Catalog) -> bool:
    return catalog.settings.shell_environment and catalog.trust.is_trusted


def _without_trust(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name != TRUST_VARIABLE}
