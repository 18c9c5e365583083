"""Our own files: the ones shipped with the package, and the private ones in the user's state folder."""

import os
import tempfile
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path

_PACKAGE = Path(__file__).parents[1]


def shipped(name: str) -> Path:
    """`config/` and the demo live beside the package in a checkout, and inside it in a wheel."""
    installed = _PACKAGE / "_data" / name
    return installed if installed.exists() else _PACKAGE.parent / name


def state_folder(root: Path) -> Path:
    return user_state_path("passive-lsp") / sha256(os.fsencode(root)).hexdigest()[:16]


def write_private(path: Path, data: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
