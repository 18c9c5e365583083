"""Stores what uninstall needs and cannot read from a settings file. Invariant: no user setting is stored."""

import json
from pathlib import Path

from attrs import field, frozen

from passive_lsp.hosts.install.formats import Blanks
from passive_lsp.system.state_dir import state_folder, write_private

FORMAT_VERSION = 1


@frozen(kw_only=True)
class Receipt:
    """The state of a settings file before the install, kept in the state folder so that uninstall can restore it."""

    was_empty: bool = False
    """The file existed, and was empty."""
    folders_made: int = 0
    """How many parent folders the install created."""
    blanks: Blanks = field(factory=dict)

    @classmethod
    def load(cls, settings: Path) -> "Receipt":
        """Without a readable receipt, uninstall removes what it leaves empty, except folders."""
        try:
            record = json.loads(_file(settings).read_bytes())
            if record["version"] != FORMAT_VERSION:
                return cls()
            stored = record["receipt"]
            return cls(was_empty=stored["was_empty"], folders_made=stored["folders_made"], blanks=stored["blanks"])
        except (OSError, ValueError, KeyError, TypeError):
            return cls()

    def save(self, settings: Path) -> None:
        stored = {"was_empty": self.was_empty, "folders_made": self.folders_made, "blanks": self.blanks}
        write_private(_file(settings), json.dumps({"version": FORMAT_VERSION, "receipt": stored}).encode())

    @staticmethod
    def discard(settings: Path) -> None:
        _file(settings).unlink(missing_ok=True)


def _file(settings: Path) -> Path:
    return state_folder(settings) / "install.json"
