"""The daemon's environment variables, which are those of whoever started it, with three exceptions.

An editor's environment lacks what was activated in the agent's terminal, such as a virtual environment. Checks that
ran in it could find errors that the project does not have. So the first agent's environment replaces an editor's.

The variable that trusts folders belongs to a session, and the daemon outlives sessions. So it follows its clients.

A host that was started from the desktop has a short PATH. So the folders of later sessions are added at its end.
"""

import os
from typing import Any

from passive_lsp.daemon.protocol import TRUST_VARIABLE
from passive_lsp.log import log
from passive_lsp.system.paths import search_folders

QUESTION = {"wants_environment": True}


class Environment:
    """Owns the record of whose environment this process has."""

    def __init__(self) -> None:
        self._is_editors: bool | None = None

    def is_wanted_from(self, request: dict[str, Any]) -> bool:
        """The first request shows who started us."""
        if self._is_editors is None:
            self._is_editors = request["op"] == "editor"
        return self._is_editors and request["op"] != "editor"

    def adopt(self, answer: dict[str, Any] | None) -> bool:
        """Take all but the trust variable from a client. Return whether the environment has changed."""
        if not (self._is_editors and answer):
            return False
        self._is_editors, variables = False, answer["environment"]
        variables.pop(TRUST_VARIABLE, None)
        own = {name: value for name, value in os.environ.items() if name != TRUST_VARIABLE}
        if variables == own:
            return False
        for name in own.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        log().info("daemon.environment_adopted")
        return True


def follow_trust(request: dict[str, Any]) -> None:
    """A hook speaks for its session even if it lacks the variable. Any other client speaks only if it has it."""
    folders = request.get("trusted")
    if (folders is not None or request["op"] == "hook") and (folders or "") != os.environ.get(TRUST_VARIABLE, ""):
        os.environ[TRUST_VARIABLE] = folders or ""
        log().info("daemon.trusted_folders_changed", folders=folders)


def extend_search_path(request: dict[str, Any]) -> None:
    """A program that was missing may now be found, and one that was found stays the same."""
    if request["op"] != "hook" or not (offered := request.get("search_path")):
        return
    own = os.environ.get("PATH", os.defpath).split(os.pathsep)
    if added := list(filter(os.path.isdir, (folder for folder in search_folders(offered) if folder not in own))):
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*own, *added]))
        log().info("daemon.search_path_extended", folders=added)
