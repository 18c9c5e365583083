"""What a daemon says of itself."""

import os
from typing import Any

import psutil

from passive_lsp import __version__
from passive_lsp.daemon.conversations import Conversations
from passive_lsp.engine import ServerStatus
from passive_lsp.system.processes import server_pid, usage


def status(conversations: Conversations, install: str) -> dict[str, Any]:
    engine = conversations.engine
    return {
        "running": True,
        "root": str(engine.catalog.root),
        "version": __version__,
        "install": install,
        "pid": os.getpid(),
        "memory_mb": round(psutil.Process().memory_info().rss / 2**20),
        "inotify": engine.is_watching,
        "servers": list(map(_server, engine.server_statuses())),
        "conversations": [
            {
                "name": name,
                "edited_files": len(loaded.conversation.edited_paths),
                "standing": len(loaded.conversation.standing()),
                "last_used": loaded.last_used,
            }
            for name, loaded in conversations.loaded.items()
        ],
        "editors": [
            {"name": editor.name, "open_files": len(editor.state.files), "last_push": editor.pushed_at}
            for editor in engine.editors.connected.values()
        ],
        "stored_conversations": conversations.store.count(),
    }


def _server(server: ServerStatus) -> dict[str, Any]:
    reaper = server.source.pid if server.source else None
    return {
        "name": server.resolved.server.name,
        "root": str(server.resolved.root),
        "state": server.activity,
        "failure": server.failure,
        "version": server.source.version if server.source else None,
        "pid": reaper and server_pid(reaper),
        "memory_mb": reaper and round(usage(reaper).memory_mb),
    }
