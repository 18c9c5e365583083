"""Plans an install or an uninstall. Invariant: nothing is written before `SettingsChange.apply`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import unified_diff
from pathlib import Path

from attrs import frozen

from passive_lsp.hosts.install import disk
from passive_lsp.hosts.install.command import hook_command
from passive_lsp.hosts.install.formats import Unusable
from passive_lsp.hosts.install.receipt import Receipt
from passive_lsp.hosts.install.table import TABLE


class Refused(Exception):
    """A settings file could not be changed, and was left as it was."""

    def __init__(self, file: Path, cause: object) -> None:
        super().__init__(f"Left {file} untouched: {cause}")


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


def plan_install(host: str, file: Path) -> SettingsChange:
    form = TABLE[host].form
    target = Path(os.path.realpath(file))
    with _refusing(file):
        before = disk.read(target)
        mark, text = _split_mark(before)
        after = mark + form.add(text, hook_command(host))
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
        rest = TABLE[host].form.remove(text, receipt.blanks)
    if rest == text:
        after = before
    elif rest or receipt.was_empty:
        after = mark + rest
    else:
        after = None
    return SettingsChange(target, before, after, receipt, installs=False)


def _split_mark(text: str | None) -> tuple[str, str]:
    text = text or ""
    return (disk.BOM, text[1:]) if text.startswith(disk.BOM) else ("", text)


@contextmanager
def _refusing(file: Path) -> Iterator[None]:
    try:
        yield
    except (Unusable, OSError) as error:
        raise Refused(file, error) from error
