"""Watchers narrow a scan's search. One for another system is a new file here, and an entry in `_LIVE`."""

from collections.abc import Callable
from pathlib import Path

from passive_lsp.files.watchers.base import Watcher
from passive_lsp.files.watchers.inotify import Inotify

_LIVE: tuple[Callable[[Path], Watcher], ...] = (Inotify,)


def live_watcher(root: Path) -> Watcher:
    """The first watcher that the system tells of writes below *root*. Without one, this raises OSError."""
    causes = []
    for make in _LIVE:
        try:
            return make(root)
        except OSError as error:
            causes.append(str(error))
    raise OSError("; ".join(causes))
