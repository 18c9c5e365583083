"""Changes one file, or takes the change back, without overwriting what anyone else has written.

A look at a file before it is replaced would leave time for an edit to slip in. So the new file and the old one trade
names, and the old one is examined afterwards, under a name that nobody else writes to.
"""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path

from passive_lsp.system.attributes import copy_attributes
from passive_lsp.system.renames import exchange, rename_to_free_name
from passive_lsp.system.sharing import when_free
from passive_lsp.system.spelling import has_other_spelling
from passive_lsp.tools.plan import File, digest


class FileSwap:
    """One file and its hidden spare, which holds the new text before the swap and the displaced file after it.

    *new* is the digest of the new text. On either side, None means no file.
    """

    def __init__(self, file: Path, old: File | None, new: str | None) -> None:
        self.file = file
        self._old, self._old_digest, self._new_digest = old, digest(old), new
        name = sha256(os.fsencode(file.name)).hexdigest()[:16]
        # The scratch file may be half written, and can always be deleted. The spare is always whole.
        self._scratch = file.with_name(f".{name}.passive-lsp")
        self._spare = file.with_name(f".{name}.spare.passive-lsp")

    def stage(self, text: File, adopt: Callable[[Path], None]) -> None:
        """Write the spare. *adopt* gives it the attributes of the file that it stands for, if there is one."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self._scratch.unlink(missing_ok=True)
        mode = 0o600 if text.mode else 0o666
        with open(self._scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(text.content)
            stream.flush()
            os.fsync(stream.fileno())
        if text.mode is not None:
            adopt(self._scratch)
            self._scratch.chmod(text.mode)
        when_free(self._scratch.replace, self._spare)

    def apply(self) -> bool:
        """Put the staged text in place. Return False, with the file as it was, if it no longer has the old text."""
        return self._swap(self._old_digest, self._new_digest)

    def finish(self) -> bool:
        """Delete the displaced file. Return False instead if a program that had it open has written to it.

        The same goes if it has just been given another name, which would keep the old text.
        """
        if _digest_of(self._spare) != self._old_digest:
            return False
        if self._old and self._new_digest and self._spare.stat().st_nlink > 1:
            return False
        _remove(self._spare)
        return True

    def prepare_undo(self, successor: Path) -> None:
        """Stage the old text if the old file is gone. *successor* is the file that was given its attributes."""

        def adopt(scratch: Path) -> None:
            with suppress(OSError):  # The text must come back in any case.
                copy_attributes(successor, scratch)

        self._scratch.unlink(missing_ok=True)
        if (
            self._old
            and _digest_of(self.file) == self._new_digest
            and _digest_of(self._spare) in (None, self._new_digest)
        ):
            self.stage(self._old, adopt)

    def undo(self) -> bool:
        """Put the old file back, wherever the change stopped. Return False if the file has been edited since."""
        if (found := _digest_of(self.file)) != self._new_digest:
            return found == self._old_digest
        return self._swap(self._new_digest, self._old_digest)

    def clean_up(self) -> Path | None:
        """Delete the spare. If it holds someone's edit, give it a visible name instead, and return that."""
        found = _digest_of(self._spare)
        if found is None or found in (self._old_digest, self._new_digest):
            _remove(self._spare)
            return None
        return self._spare.replace(self.file.with_name(f"{self.file.name[:50]}.conflict-{found[:8]}"))

    def _swap(self, outgoing: str | None, incoming: str | None) -> bool:
        if _digest_of(self.file) != outgoing or not self._trade(bool(outgoing), bool(incoming)):
            return False
        if _digest_of(self._spare) == outgoing:
            return True
        self._trade(bool(incoming), bool(outgoing))
        return False

    def _trade(self, has_file: bool, has_spare: bool) -> bool:
        """Return False if someone has just created or deleted the file."""
        try:
            if has_file and has_spare:
                exchange(self._spare, self.file, self._scratch)
            elif has_file:
                when_free(self.file.replace, self._spare)
            else:
                rename_to_free_name(self._spare, self.file)
        except (FileExistsError, FileNotFoundError):
            return False
        return True


def _remove(file: Path) -> None:
    with suppress(FileNotFoundError):
        when_free(file.unlink)


def _digest_of(file: Path) -> str | None:
    if has_other_spelling(file):
        return None
    try:
        if not stat.S_ISREG(file.lstat().st_mode):
            return "special"
        with file.open("rb") as stream:
            return file_digest(stream, "sha256").hexdigest()
    except FileNotFoundError:
        return None
