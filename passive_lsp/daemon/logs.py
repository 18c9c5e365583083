"""What the daemon and the hooks leave in the state folder for `doctor` to read."""

import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from passive_lsp.system.state_dir import state_folder, write_private

_LOG_BYTES = 1024 * 1024


def log_file(root: Path) -> Path:
    return state_folder(root) / "daemon.log"


def log_to_file(root: Path) -> None:
    with suppress(OSError):
        if not log_file(root).exists():
            write_private(log_file(root), b"")
        handler = RotatingFileHandler(
            log_file(root), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )
        handler.rotator = _rotate
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logging.raiseExceptions = False  # a full disk must not stop the work
        logging.getLogger().addHandler(handler)
        logging.getLogger("passive_lsp").setLevel(logging.INFO)


def redact(root: Path, redacted: Callable[[str], str]) -> None:
    """Rewrite the logs in place, since this process has one of them open."""
    for file in state_folder(root).glob(f"{log_file(root).name}*"):
        lines = file.read_text("utf-8", "replace").splitlines()
        if (shown := list(map(redacted, lines))) != lines:
            file.write_text("".join(f"{line}\n" for line in shown), "utf-8")


def _rotate(full: str, older: str) -> None:
    with suppress(OSError):  # Windows renames no file that another process has open. The log then grows meanwhile.
        Path(full).replace(older)


def record(root: Path, name: str, **facts: object) -> None:
    """Record the latest event of one kind, such as a host's hook or a failure."""
    with suppress(OSError):
        write_private(state_folder(root) / f"last-{name}.json", json.dumps({"time": time.time(), **facts}).encode())


def last(root: Path, name: str) -> dict[str, Any] | None:
    try:
        event = json.loads((state_folder(root) / f"last-{name}.json").read_bytes())
    except (OSError, ValueError):
        return None
    return event if isinstance(event, dict) and "time" in event else None
