"""The operations through the daemon: from the command line, and over MCP."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support.platforms import HAS_GIT
from tests.support.samples import PLAIN_EXPORT, PYTHON

USE, HOME = "keeper.py:3:ration", "zoo/feed.py:1:5"


def export_plainly(host):
    host.agent.write(*next(iter(PLAIN_EXPORT.items())))
    if HAS_GIT:
        host.agent.sh("git commit -qam plain")


def sources(host):
    return {file: file.read_bytes() for file in host.agent.root.rglob("*.py")}


def test_each_command(host):
    def said(*arguments, status=0):
        done = host.run(*arguments)
        assert done.returncode == status, done.stderr
        return done.stdout

    export_plainly(host)
    host.start().break_the_caller()
    assert PYTHON.caller in said("check", "keeper.py", status=1)
    if HAS_GIT:
        assert PYTHON.caller in said("check", "--since", "HEAD", status=1)
        assert json.loads(said("check", "--json"))["checked"] == [PYTHON.library]
    assert PYTHON.caller in host.after_tool()
    assert "  told:" in said("log", PYTHON.caller)
    assert json.loads(said("log", "--export"))["sha256"]
    assert HOME in said("definition", USE)
    assert "keeper.py:3:9" in said("references", HOME)
    assert "age: int" in said("hover", USE)
    assert f"{HOME} function ration" in said("symbols", PYTHON.library)
    assert f"{HOME} function ration" in said("symbols", "rati")
    assert "+def portion" in said("rename", HOME, "portion")
    assert "fixed nothing, and broke nothing" in said("rename", HOME, "portion", "--apply")
    assert "Applied" in said("rename-file", "attic.py", "loft.py", "--apply")
    host.agent.write("new.py", "portion(1, 2)\n")
    assert "It fixed 1 error" in said("actions", "new.py:1", "--pick", "1", "--apply")
    assert "outside the root" in json.loads(said("hover", "../x.py:1:1", "--json", status=2))["error"]


def test_paths_count_from_the_current_folder(host):
    command = [sys.executable, "-m", "passive_lsp", "references", "feed.py:1:ration"]
    assert "keeper.py:3:9" in subprocess.check_output(command, cwd=host.agent.root / "zoo", text=True)


@asynccontextmanager
async def mcp_session(host, *options):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "passive_lsp", "mcp", *options], cwd=host.agent.root, env=dict(os.environ)
    )
    async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield session


async def test_each_tool_over_mcp(host):
    export_plainly(host)
    before = sources(host)
    async with mcp_session(host) as session:

        async def said(tool, *, is_error=False, **arguments):
            result = await session.call_tool(tool, arguments)
            assert result.is_error == is_error, result
            return result.content[0].text

        tools = (await session.list_tools()).tools
        assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["apply"]
        assert "attic.py:2" in await said("check", paths="attic.py")
        assert HOME in await said("navigate", operation="definition", target=USE)
        assert "keeper.py:3:9" in await said("navigate", operation="references", target=HOME)
        assert "weight: int" in await said("navigate", operation="hover", target=USE)
        assert HOME in await said("navigate", operation="symbols", query="ration")
        assert "has no line 9" in await said("navigate", operation="hover", target="keeper.py:9:1", is_error=True)
        assert "+def portion" in await said("preview", operation="rename", target=HOME, to="portion")
        assert sources(host) == before
        assert "Applied" in await said("apply", operation="rename", target=HOME, to="portion")
        assert "Applied" in await said("apply", operation="rename_file", target="attic.py", to="loft.py")
        host.agent.write("new.py", "portion(1)\n")
        assert "1. import" in await said("preview", operation="actions", target="new.py:1")
        assert "It fixed 1 error" in await said("apply", operation="actions", target="new.py:1", to="1")
        assert "journal is empty" in await said("log")


async def test_a_read_only_server_has_no_way_to_write(host):
    before = sources(host)
    async with mcp_session(host, "--read-only") as session:
        assert all(tool.annotations.read_only_hint for tool in (await session.list_tools()).tools)
        assert (await session.call_tool("apply", {"operation": "rename", "target": HOME, "to": "x"})).is_error
    assert sources(host) == before
