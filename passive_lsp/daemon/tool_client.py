"""The client through which the command line and the MCP server run a tool in the daemon."""

from pathlib import Path
from typing import Any

from passive_lsp.daemon.client import DaemonClient, NotRunning, Unreachable
from passive_lsp.tools.answer import Answer, ToolError

_SECONDS = 900
_TICK = 0.01  # seconds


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
    except Unreachable:
        return _call_here(root, operation, arguments)
    except NotRunning:
        raise ToolError("The daemon ended meanwhile. The next command finds all of the change made, or none.") from None
    except OSError as error:
        raise ToolError(str(error)) from error


def _call_here(root: Path, operation: str, arguments: dict[str, Any]) -> Answer:
    """A host's sandbox may forbid the daemon's socket. The servers are then started for this call alone."""
    import asyncio

    from passive_lsp.api.opening import open_engine
    from passive_lsp.catalog.catalog import Catalog
    from passive_lsp.languages import LANGUAGES
    from passive_lsp.tools.toolbox import Tools

    def keep_turning() -> None:
        """A thread wakes the loop through a socket, on which a sandbox may forbid sending too."""
        asyncio.get_running_loop().call_later(_TICK, keep_turning)

    async def run() -> Answer:
        keep_turning()
        engine = await open_engine(Catalog(root, LANGUAGES))
        try:
            answer: Answer = await getattr(Tools(engine), operation)(**arguments)
            return answer
        finally:
            await engine.close()

    return asyncio.run(run())
