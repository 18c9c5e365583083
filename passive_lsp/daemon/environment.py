"""Gives a daemon that an editor has started the environment of the first agent that uses it.

An editor's environment lacks what was activated in the agent's terminal, such as a virtual environment. Checks that
ran in it could find errors that the project does not have.
"""

import os
from typing import Any

from passive_lsp.log import log

QUESTION = {"wants_environment": True}


class Environment:
    """Owns the record of whose environment this process has."""

    def __init__(self) -> None:
        self._is_editors: bool | None = None

    def is_wanted_from(self, request: dict[str, Any]) -> bool:
        """The first request shows who started us. A client that states no version cannot answer."""
        if request["op"] == "status":
            return False
        if self._is_editors is None:
            self._is_editors = request["op"] == "editor"
        return self._is_editors and request["op"] != "editor" and "version" in request

    def adopt(self, answer: dict[str, Any] | None) -> bool:
        """Returns whether the environment has changed."""
        if not (self._is_editors and answer):
            return False
        self._is_editors, variables = False, answer["environment"]
        if variables == dict(os.environ):
            return False
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        log().info("daemon.environment_adopted")
        return True
