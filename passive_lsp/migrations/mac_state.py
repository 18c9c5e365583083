"""Up to 0.2.0, a Mac's state lay beside the user's settings, in `~/Library/Application Support`."""

import re
from contextlib import suppress
from pathlib import Path

_STATE = re.compile(r"[0-9a-f]{16}|servers|daemons|told")


def move_state(earlier: Path, present: Path) -> None:
    """Each entry moves whole, so several processes may do this at once. The settings stay where they are."""
    with suppress(OSError):
        for entry in [entry for entry in earlier.iterdir() if _STATE.fullmatch(entry.name)]:
            with suppress(OSError):
                present.mkdir(mode=0o700, parents=True, exist_ok=True)
                entry.rename(present / entry.name)
