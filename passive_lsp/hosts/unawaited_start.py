"""The opening of a conversation, under a host that does not wait for the hook at its start.

Invariant: an edit that overtakes that hook never joins the baseline.
"""

import os
import time
from pathlib import Path

from passive_lsp.daemon.client import DaemonClient
from passive_lsp.files.git.command import GitError, run_without_filters
from passive_lsp.files.root import folders_to_top
from passive_lsp.system.file_times import SECOND, changed_at

_RECENT_SECONDS = 60
# In a submodule, git would run the programs that its own settings name.
_OPTIONS = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")


def launch(root: str, own_files: list[str], seconds: float) -> bool:
    """Start the daemon. Returns whether the baseline may be taken now. If not, the first awaited hook sees to it."""
    with DaemonClient(root, seconds) as client:
        client.ask({"op": "greet"})
    top = Path(folders_to_top(root)[-1])
    try:
        listing = run_without_filters(top, "status", *_OPTIONS)
        changed = (top / os.fsdecode(entry[3:]) for entry in listing.split(b"\0") if entry)
        times = (changed_at(file.lstat()) for file in changed if file not in map(Path, own_files))
        return max(times, default=0) < time.time_ns() - _RECENT_SECONDS * SECOND
    except (GitError, OSError):  # That includes a deleted file, which has no time.
        return False
