"""The editors that send the daemon snapshots. One is forgotten when its process has ended."""

from contextlib import suppress
from typing import Any

import psutil

from passive_lsp.core.editor.state import read_snapshot
from passive_lsp.daemon.conversations import Conversations
from passive_lsp.engine import Engine
from passive_lsp.system.daemon_process import is_alive


class EditorProcesses:
    """Owns the list of the `passive-lsp editor` processes that have pushed a snapshot."""

    def __init__(self) -> None:
        self._processes: dict[str, psutil.Process] = {}

    async def answer(self, request: dict[str, Any], conversations: Conversations) -> None:
        """A request without a snapshot says that the editor has gone."""
        key = str(request["pid"])
        if request["snapshot"] is None:
            self._forget(key, conversations.engine)
            return
        state = read_snapshot(request["snapshot"])
        with suppress(psutil.Error):  # It may be in a container, where its pid means nothing to us.
            self._processes[key] = psutil.Process(int(key))
        await conversations.push_editor_state(key, str(request["name"]), state)

    def forget_ended(self, engine: Engine) -> None:
        for key in [key for key, process in self._processes.items() if not is_alive(process)]:
            self._forget(key, engine)

    def _forget(self, key: str, engine: Engine) -> None:
        self._processes.pop(key, None)
        engine.editors.leave(key)
