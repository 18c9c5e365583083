"""The tools as an MCP server. It asks the workspace's daemon, so it shares the hooks' warm servers."""

import asyncio
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError as Refusal
from mcp.types import ToolAnnotations

from passive_lsp.daemon.tool_client import call
from passive_lsp.tools.answer import DEFAULT_LIMIT, ToolError

Refactoring = Literal["rename", "rename_file", "actions"]

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=False, open_world_hint=False)
_PARAMETERS = {"rename": ("position", "name"), "rename_file": ("old", "new"), "actions": ("position", "pick")}


def server_for(root: Path, *, read_only: bool) -> MCPServer:
    async def ask(operation: str, **arguments: Any) -> str:
        try:
            return (await asyncio.to_thread(call, root, operation, **arguments)).text
        except ToolError as error:
            raise Refusal(str(error)) from error

    async def check(paths: list[str] | str = "", since: str = "", limit: int = DEFAULT_LIMIT) -> str:
        """List errors and warnings in files or folders (default: edited files). since: only those new since a ref."""
        return await ask("check", paths=paths or [], since=since or None, limit=limit)

    async def navigate(
        operation: Literal["definition", "references", "hover", "symbols"],
        target: str = ".",
        query: str = "",
        limit: int = DEFAULT_LIMIT,
    ) -> str:
        """target is path:line:name or path:line:column. For symbols: a file to outline, or a query to search for."""
        if operation == "symbols":
            return await ask(operation, path=target, query=query, limit=limit)
        return await ask(operation, position=target, **({} if operation == "hover" else {"limit": limit}))

    async def preview(operation: Refactoring, target: str, to: str = "") -> str:
        """Show a diff. rename: path:line:name to a name. rename_file: path to a path. actions: fixes at path:line."""
        return await ask(operation, **dict(zip(_PARAMETERS[operation], (target, to), strict=True)))

    async def apply(operation: Refactoring, target: str, to: str = "") -> str:
        """Make the change that preview shows, and report what it fixed and broke. For actions, to is its number."""
        return await ask(operation, **dict(zip(_PARAMETERS[operation], (target, to), strict=True)), apply=True)

    async def log(about: str = "", last: int = 3) -> str:
        """Explain why a diagnostic was reported or not in recent turns. about is a path or path:line."""
        return await ask("log", about=about, last=last)

    server = MCPServer("passive-lsp", version=version("passive-lsp"), log_level="WARNING")
    for tool in (check, navigate, preview, log):
        server.add_tool(tool, annotations=_READS, structured_output=False)
    if not read_only:
        server.add_tool(apply, annotations=_WRITES, structured_output=False)
    return server
