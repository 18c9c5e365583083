"""What a host's file must let us do. Invariant: a form maps text to text and touches no file."""

from typing import Protocol

Blanks = dict[str, str]
"""The parts of a file that were empty before we filled them, as they were written."""


class Unusable(Exception):
    """The text cannot be changed safely. The message gives the cause and the fix."""


class Form(Protocol):
    def add(self, text: str, command: list[str]) -> str:
        """*text* with hooks that run *command*, in place of any that we added before."""

    def remove(self, text: str, blanks: Blanks) -> str:
        """*text* without our hooks. Empty if there was nothing else."""

    def blanks(self, text: str) -> Blanks:
        """What `remove` could not tell from parts that `add` made."""

    def programs(self, text: str) -> list[str]:
        """The interpreter that each of our hooks runs."""
