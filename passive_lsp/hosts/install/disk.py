"""The hosts' settings files on disk. Invariant: writes are atomic, so a host never sees a partial file.

The exception is a file that a program keeps open on Windows, which can only be written in place.
"""

import os
import secrets
import stat
import sys
from contextlib import suppress
from pathlib import Path

from passive_lsp.hosts.install.formats import Unusable
from passive_lsp.system.renames import replace_file
from passive_lsp.system.sharing import when_free

BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


def read(file: Path) -> str | None:
    """The text with its line ends and byte order mark, or None if there is no such file."""
    try:
        if not stat.S_ISREG(file.stat().st_mode):
            raise Unusable("it is not a regular file. Move it away, and try again.")
        return file.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        raise Unusable(f"byte {error.start} is not UTF-8. Save it as UTF-8, and try again.") from error


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    old = file.stat() if file.exists() else None
    temporary = file.with_name(f".{file.name}.{secrets.token_hex(4)}")
    # Settings can hold API keys, so the copy is private until it has the original's owner and permissions.
    mode = 0o600 if old else 0o777 if text.startswith("#!") else 0o666
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            if old and sys.platform != "win32":
                with suppress(PermissionError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            stream.write(text.encode())
            stream.flush()
            os.fsync(descriptor)
        replace_file(temporary, file)
    finally:
        temporary.unlink(missing_ok=True)


def remove(file: Path, *, folders: int) -> None:
    """Remove *file*, and then up to *folders* parent folders, as long as they are empty."""
    when_free(file.unlink)
    with suppress(OSError):
        for folder in file.parents[:folders]:
            folder.rmdir()
