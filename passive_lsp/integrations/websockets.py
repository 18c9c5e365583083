"""Takes editors' snapshots over an application's own WebSocket server."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from passive_lsp.api.workspace import BaseWorkspace
from passive_lsp.core.editor.state import decode_snapshot
from passive_lsp.integrations._extras import needs_extra

with needs_extra("websockets"):
    from websockets.asyncio.server import ServerConnection
    from websockets.exceptions import ConnectionClosed

__all__ = ["editor_handler"]

_NAME = "WebSocket client"


def editor_handler(workspace: BaseWorkspace) -> Callable[[ServerConnection], Awaitable[None]]:
    """Return a handler for `websockets.serve`. Each connection is one editor, and each message one snapshot.

    A message is answered once it has been taken in: with `{"ok": true}`, or with `{"error": "..."}`.
    """

    async def handle(connection: ServerConnection) -> None:
        key = str(connection.id)
        try:
            with suppress(ConnectionClosed):
                async for message in connection:
                    await connection.send(json.dumps(await _take(workspace, key, message)))
        finally:
            workspace._forget_editor(key)

    return handle


async def _take(workspace: BaseWorkspace, key: str, message: str | bytes) -> dict[str, object]:
    try:
        await asyncio.wrap_future(workspace._push_editor_state(key, _NAME, decode_snapshot(message)))
    except ValueError as error:
        return {"error": str(error)}
    return {"ok": True}
