"""The client that hands an editor's snapshots to the daemon.

Invariant: only a new snapshot starts a daemon, so an editor that is left open keeps none alive.
"""

import os
from contextlib import suppress

from attrs import evolve

from passive_lsp.core.editor.state import EditorState, to_json
from passive_lsp.daemon.client import DaemonClient
from passive_lsp.system.transport import Transport

_SECONDS = 120  # A new daemon first reads the whole project.
_SECONDS_TO_LEAVE = 5


class EditorClient:
    """Owns one editor's last snapshot, and the record of which daemon has had it."""

    def __init__(self, root: str, name: str) -> None:
        self._root, self._name = root, name
        self._transport = Transport(root)
        self._last: EditorState | None = None
        self._told_daemon: int | None = None

    def push(self, state: EditorState) -> None:
        """Raises `OSError`."""
        # A save is an event, which another daemon must not take for a new one.
        self._last = evolve(state, files=[evolve(file, saved=False) for file in state.files])
        self._send(state, _SECONDS, start=True)

    def follow_daemon(self) -> None:
        """Repeat the last snapshot to a daemon that has been started since."""
        with suppress(OSError):
            if self._last and self._transport.recorded_pid() not in (None, self._told_daemon):
                self._send(self._last, _SECONDS, start=False)

    def leave(self) -> None:
        """If this fails, the daemon will notice that our process has ended."""
        with suppress(OSError):
            if self._last:
                self._send(None, _SECONDS_TO_LEAVE, start=False)

    def _send(self, state: EditorState | None, seconds: float, *, start: bool) -> None:
        request = {"op": "editor", "pid": os.getpid(), "name": self._name, "snapshot": state and to_json(state)}
        self._told_daemon = self._transport.recorded_pid()
        with DaemonClient(self._root, seconds) as client:
            self._told_daemon = client.ask(request, start=start)["pid"]
