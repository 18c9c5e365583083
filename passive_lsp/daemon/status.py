"""What a daemon says of itself."""

import os
from typing import Any

import psutil

from passive_lsp.daemon.conversations import Conversations
from passive_lsp.engine.checking.checker import Checker
from passive_lsp.system.processes import server_pid, usage


def status(conversations: Conversations) -> dict[str, Any]:
    hub = conversations.hub
    return {
        "running": True,
        "root": str(hub.catalog.root),
        "pid": os.getpid(),
        "memory_mb": round(psutil.Process().memory_info().rss / 2**20),
        "inotify": hub.site.tree.stats.is_watching,
        "servers": [_server(checker) for checker in hub.checkers.values()],
        "conversations": [
            {
                "name": name,
                "edited_files": len(live.history.memory.edits.changes),
                "standing": len(live.history.memory.builder.standing()),
                "last_used": live.last_used,
            }
            for name, live in conversations.live.items()
        ],
        "stored_conversations": conversations.archive.count(),
    }


def _server(checker: Checker) -> dict[str, Any]:
    supervisor, client = checker.supervisor, checker.supervisor.client
    reaper = client.session.connection.pid if client else None
    if supervisor.failure:
        state = "failed"
    elif supervisor.is_ready:
        state = "ready" if checker.is_idle else "checking"
    else:
        state = "stopped" if checker.is_idle else "starting"
    return {
        "name": checker.resolved.server.name,
        "root": str(checker.resolved.root),
        "state": state,
        "failure": supervisor.failure or None,
        "version": client.session.version if client else None,
        "pid": reaper and server_pid(reaper),
        "memory_mb": reaper and round(usage(reaper).memory_mb),
    }
