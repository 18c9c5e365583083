import asyncio
import gc
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from passive_lsp import Workspace, blocking
from passive_lsp.integrations import _conversations
from passive_lsp.integrations._conversations import ConversationCache
from tests.integrations.frameworks.zoo import BROKEN
from tests.support.agent import PATIENCE, Scripted, eventually


@pytest.fixture
def served(project, tmp_path):
    """A folder whose server, named in the user's settings, tells its process ids."""
    server = Scripted(tmp_path / "server")
    settings = Path(os.environ["XDG_CONFIG_HOME"], "passive-lsp/config.toml")
    settings.parent.mkdir(parents=True)
    command = json.dumps(server.entry["command"])
    settings.write_text(f'[servers.scripted]\ncommand = {command}\nlanguages = {{".x" = "x"}}\n')
    agent = project({"a.x": "fine\n"})
    agent.server = server
    return agent


def have_ended(pids):
    assert pids
    try:
        os.kill(pids[0], 0)
    except ProcessLookupError:
        return True
    return False


@pytest.mark.parametrize("is_async", [True, False])
@pytest.mark.parametrize("is_conversation", [True, False])
async def test_what_the_user_opened_is_used_and_left_open(zoo, is_async, is_conversation):
    async def check(opened):
        for step, expected in (("widen", BROKEN), ("mend", "Fixed 1")):
            conversations = ConversationCache(opened, PATIENCE)
            await conversations.begin("key")
            zoo.act(step)
            if step == "widen" or is_conversation:
                assert expected in await conversations.before_turn("key")
            conversations.close()
            assert await conversations.before_turn("key") is None

    if is_async:
        async with Workspace(zoo.root) as workspace:
            await check(await workspace.conversation() if is_conversation else workspace)
    else:
        with blocking.Workspace(zoo.root) as workspace:
            await check(workspace.conversation() if is_conversation else workspace)


async def test_the_least_recently_used_history_makes_room(zoo, adapt, monkeypatch):
    monkeypatch.setattr(_conversations, "MAX_CONVERSATIONS", 2)
    conversations = adapt(ConversationCache)
    for key in ("kept", "dropped", "kept", "third"):
        await conversations.before_turn(key)
    zoo.act("widen")
    assert BROKEN in await conversations.before_turn("kept")
    assert await conversations.before_turn("dropped") is None


async def test_a_cancelled_turn_loses_nothing(zoo, adapt):
    conversations = adapt(ConversationCache)
    await conversations.before_turn("key")
    zoo.act("widen")
    turn = asyncio.create_task(conversations.before_turn("key"))
    asyncio.get_running_loop().call_soon(turn.cancel)
    with pytest.raises(asyncio.CancelledError):
        await turn
    async with asyncio.timeout(PATIENCE):
        while not (text := await conversations.before_turn("key")):
            pass
    assert BROKEN in text


@pytest.mark.parametrize("is_closed", [True, False], ids=["closed", "dropped"])
def test_its_own_servers_end_with_the_adapter(served, is_closed):
    conversations = ConversationCache(served.root, PATIENCE)
    asyncio.run(conversations.begin("key"))
    served.append("a.x", "more\n")
    asyncio.run(conversations.before_turn("key"))
    assert not have_ended(served.server.pids())
    if is_closed:
        conversations.close()
    else:
        del conversations
        gc.collect()
    eventually(lambda: have_ended(served.server.pids()))


def test_its_own_servers_are_shut_down_at_exit(served):
    program = f"""if True:
        import asyncio, pathlib
        from passive_lsp.integrations._conversations import ConversationCache
        histories = ConversationCache(".", {PATIENCE})
        asyncio.run(histories.begin("key"))
        pathlib.Path("a.x").write_text("more")
        asyncio.run(histories.before_turn("key"))
    """
    done = subprocess.run([sys.executable, "-c", program], cwd=served.root, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"")
    assert served.server.received("shutdown")
    assert have_ended(served.server.pids())


@pytest.mark.parametrize(
    ("adapter", "missing"),
    [
        ("pydantic_ai", "pydantic_ai"),
        ("openai_agents", "agents"),
        ("langchain", "langchain.agents.middleware"),
        ("claude_agent_sdk", "claude_agent_sdk"),
    ],
)
def test_a_missing_framework_names_its_extra(monkeypatch, adapter, missing):
    name = f"passive_lsp.integrations.{adapter}"
    monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(ImportError, match=rf"passive-lsp\[{adapter.replace('_', '-')}\]"):
        importlib.import_module(name)
