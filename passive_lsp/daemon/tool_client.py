"""The client through which the command line and the MCP server run a tool in the daemon."""

from pathlib import Path
from typing import Any

from passive_lsp.daemon.client import DaemonClient, NotRunning
from passive_lsp.tools.answer import Answer, ToolError

_SECONDS = 900


def call(root: Path, operation: str, **arguments: Any) -> Answer:
    request = {"op": "tool", "operation": operation, "arguments": arguments}
    try:
        with DaemonClient(str(root), _SECONDS) as client:
            if not arguments.get("apply"):
                return Answer(**client.ask(request))
            # `ask` normally retries if the daemon dies, which could apply a change twice. So start the daemon first,
            # and then send the request without retries.
            client.ask({"op": "greet"})
            return Answer(**client.ask(request, start=False))
    except NotRunning:
        raise ToolError("The daemon ended meanwhile. The next command finds all of the change made, or none.") from None
    except OSError as error:
        raise ToolError(str(error)) from error
