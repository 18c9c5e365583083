"""Files that another process has open. Windows refuses to replace or remove such a file, and Unix does not care."""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")
_PATIENCE = 2.0 if sys.platform == "win32" else 0.0  # seconds; a reader or a virus scanner soon lets go
_PAUSE = 0.02


def when_free(call: Callable[..., _T], *arguments: object) -> _T:
    """Repeat *call* while Windows refuses it. Raises PermissionError if the file stays in use."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return call(*arguments)
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(_PAUSE)
