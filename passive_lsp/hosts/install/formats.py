"""The interface to a host's settings format. Invariant: a `SettingsFormat` maps text to text and touches no file."""

from typing import Protocol

Blanks = dict[str, str]
"""The original source text of each part of a file that was empty before we added hooks to it."""


class Unusable(Exception):
    """The text cannot be changed safely. The message gives the cause and the fix."""


class SettingsFormat(Protocol):
    """Adds our hooks to the text of one kind of settings file, and finds and removes them."""

    def add(self, text: str, command: list[str]) -> str:
        """*text* with hooks that run *command*, in place of any that we added before."""

    def remove(self, text: str, blanks: Blanks) -> str:
        """*text* without our hooks. Empty if there was nothing else."""

    def blanks(self, text: str) -> Blanks:
        """Return the parts that are empty before `add`. Without them, `remove` would delete those as our own."""

    def events(self, text: str) -> list[str]:
        """The events that our hooks are registered for."""

    def programs(self, text: str) -> list[str]:
        """The program that each of our hooks runs: an interpreter, or `passive-lsp` for a committed hook."""

    def shell_lines(self, text: str) -> list[str]:
        """The line that each of our hooks gives to a shell, if it uses one."""
