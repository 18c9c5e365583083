"""The plan of an install or an uninstall. Invariant: nothing is written before `SettingsChange.apply`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import unified_diff
from pathlib import Path

from attrs import field, frozen

from passive_lsp import hosts
from passive_lsp.hosts.install import disk
from passive_lsp.hosts.install.command import hook_command
from passive_lsp.hosts.install.formats import Blanks, Unusable
from passive_lsp.hosts.install.shared_line import shared_command
from passive_lsp.system.state_dir import state_folder, write_private

RECEIPT_VERSION = 1


class Refused(Exception):
    """A settings file could not be changed, and was left as it was."""

    def __init__(self, file: Path, cause: object) -> None:
        super().__init__(f"Left {file} untouched: {cause}")


@frozen(kw_only=True)
class Receipt:
    """The state of a settings file before the install, kept in the state folder so that uninstall can restore it.

    It holds no setting of the user's.
    """

    was_empty: bool = False
    """The file existed, and was empty."""
    folders_made: int = 0
    """How many parent folders the install created."""
    blanks: Blanks = field(factory=dict)

    @classmethod
    def load(cls, settings: Path) -> "Receipt":
        """Without a readable receipt, uninstall removes what it leaves empty, except folders."""
        try:
            record = json.loads(_receipt_file(settings).read_bytes())
            if record["version"] != RECEIPT_VERSION:
                return cls()
            stored = record["receipt"]
            return cls(was_empty=stored["was_empty"], folders_made=stored["folders_made"], blanks=stored["blanks"])
        except (OSError, ValueError, KeyError, TypeError):
            return cls()

    def save(self, settings: Path) -> None:
        stored = {"was_empty": self.was_empty, "folders_made": self.folders_made, "blanks": self.blanks}
        write_private(_receipt_file(settings), json.dumps({"version": RECEIPT_VERSION, "receipt": stored}).encode())

    @staticmethod
    def discard(settings: Path) -> None:
        _receipt_file(settings).unlink(missing_ok=True)


@frozen
class SettingsChange:
    """A planned change to one settings file: its text before and after (None for no file), and its receipt."""

    file: Path
    """The path with symlinks resolved, so that writing does not replace a link with a file."""
    before: str | None
    after: str | None
    receipt: Receipt
    installs: bool

    @property
    def is_needed(self) -> bool:
        return self.before != self.after

    @property
    def has_other_settings(self) -> bool:
        """For an uninstall: whether it would leave more than an empty object."""
        return bool((self.after or "").strip(f"{{}} \t\r\n{disk.BOM}"))

    def diff(self) -> str:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        # The diff has no context lines, because the lines around ours may hold API keys.
        return "\n".join(unified_diff(before, after, str(self.file), str(self.file), n=0, lineterm=""))

    def apply(self) -> None:
        with _refusing(self.file):
            if self.installs:
                self.receipt.save(self.file)
            if self.after is None:
                disk.remove(self.file, folders=self.receipt.folders_made)
            else:
                disk.write(self.file, self.after)
        if not self.installs:
            Receipt.discard(self.file)


def plan_install(host: str, file: Path, *, shared: bool = False) -> SettingsChange:
    form = hosts.load(host).settings_format()
    target = Path(os.path.realpath(file))
    with _refusing(file):
        before = disk.read(target)
        mark, text = _split_mark(before)
        after = mark + form.add(text, shared_command(host) if shared else hook_command(host))
        if form.programs(text):
            receipt = Receipt.load(target)
        else:
            missing = sum(not folder.exists() for folder in target.parents)
            receipt = Receipt(was_empty=before is not None and not text, folders_made=missing, blanks=form.blanks(text))
    return SettingsChange(target, before, after, receipt, installs=True)


def plan_uninstall(host: str, file: Path) -> SettingsChange:
    target = Path(os.path.realpath(file))
    receipt = Receipt.load(target)
    with _refusing(file):
        before = disk.read(target)
        mark, text = _split_mark(before)
        rest = hosts.load(host).settings_format().remove(text, receipt.blanks)
    if rest == text:
        after = before
    elif rest or receipt.was_empty:
        after = mark + rest
    else:
        after = None
    return SettingsChange(target, before, after, receipt, installs=False)


def _receipt_file(settings: Path) -> Path:
    return state_folder(settings) / "install.json"


def _split_mark(text: str | None) -> tuple[str, str]:
    text = text or ""
    return (disk.BOM, text[1:]) if text.startswith(disk.BOM) else ("", text)


@contextmanager
def _refusing(file: Path) -> Iterator[None]:
    try:
        yield
    except (Unusable, OSError) as error:
        raise Refused(file, error) from error
