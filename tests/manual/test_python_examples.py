"""The manual's Python runs, given what it takes for granted. Each test is marked with the words of its examples."""

import ast
import asyncio
import json
from contextlib import ExitStack
from inspect import iscoroutine

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from claude_agent_sdk import ClaudeAgentOptions
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from websockets.asyncio.client import connect

from passive_lsp import Workspace
from passive_lsp.integrations import openai_agents
from passive_lsp.integrations._conversations import ConversationCache
from passive_lsp.integrations.pydantic_ai import PassiveLsp
from tests.manual.examples import blocks, example
from tests.support.agent import PATIENCE
from tests.support.samples import PYTHON

TAKEN = set()


def taken(words):
    TAKEN.add(text := example("python", words))
    return compile(text, words, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


async def run(code, **names):
    if iscoroutine(started := eval(code, names)):
        await started
    return names


@pytest.fixture(autouse=True)
def closed_adapters(monkeypatch):
    """An example's adapter keeps its servers until the program ends, which would be long after the test."""
    with ExitStack() as adapters:
        begin = ConversationCache.__init__

        def begin_and_note(self, *arguments):
            begin(self, *arguments)
            adapters.callback(self.close)

        monkeypatch.setattr(ConversationCache, "__init__", begin_and_note)
        yield


@pytest.fixture
def widen(project, monkeypatch):
    """The agent's only tool, in a project that is the current folder."""
    agent = project({**PYTHON.files, "passive-lsp.toml": f"wait = {PATIENCE}\n"})
    monkeypatch.chdir(agent.root)
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")

    def widen() -> str:
        """Break a caller."""
        agent.replace(PYTHON.library, *PYTHON.widen)
        return "ok"

    return widen


@pytest.fixture
async def workspace(widen):
    async with Workspace(".") as opened:
        yield opened


LOOP, APPENDED, BY_OTHERS = map(taken, ("call_model_and_run_tools", "tool_results", 'changes_by="others"'))
OWN_CLIENT, PUSHED, SERVED = map(taken, ("from_lsp", "push_editor_state", "editor_handler"))
EDITS_OF, PYDANTIC, LANGCHAIN, CLAUDE = map(taken, ("def edits_of", "capabilities=", "middleware=", ".hooks()"))
OPENAI, OPENAI_STOP = map(taken, ("filter=PassiveLsp()", "session=session"))


def test_none_is_left_out():
    assert set(blocks("python")) == TAKEN


async def test_the_loop(widen):
    steps = iter([widen, bool, bool])

    async def call_model_and_run_tools(messages):
        return next(steps)()

    names = await run(LOOP, messages=[], call_model_and_run_tools=call_model_and_run_tools)
    assert [PYTHON.caller in message["content"] for message in names["messages"]] == [True, True]


async def test_a_report_in_a_tools_result(widen, workspace):
    chat = await workspace.conversation()
    names = await run(APPENDED, chat=chat, messages=[], tool_results=[{"content": widen()}])
    assert PYTHON.caller in names["messages"][0]["content"]


async def test_changes_by_others(widen, workspace):
    chat = await workspace.conversation()
    widen()
    assert (await run(BY_OTHERS, chat=chat))["attachment"] is None


async def test_a_client_of_ones_own(widen, workspace):
    names = await run(OWN_CLIENT, root=workspace.root)
    place = {"line": 0, "character": 0}
    found = [{"range": {"start": place, "end": place}, "message": "No."}]
    names["on_publish_diagnostics"]("ty", {"uri": (workspace.root / "keeper.py").as_uri(), "diagnostics": found})
    assert "keeper.py:1:1" in names["before_turn"]().text
    names["on_edit"]("ty", "keeper.py")
    assert names["before_turn"]() is None


async def test_an_editors_snapshot(workspace):
    chat = await workspace.conversation()
    (workspace.root / "a.py").touch()
    await run(PUSHED, workspace=workspace)
    assert "a.py" in (await chat.before_turn()).text


async def test_snapshots_over_a_websocket(workspace):
    replies = []

    async def run_agent():
        async with connect("ws://127.0.0.1:8765", proxy=None) as editor:
            await editor.send(example("json", "dirty"))
            replies.append(json.loads(await editor.recv()))

    await run(SERVED, workspace=workspace, run_agent=run_agent)
    assert replies == [{"ok": True}]


async def test_edits_of(widen):
    edits_of = (await run(EDITS_OF, PassiveLsp=PassiveLsp))["edits_of"]
    assert [edits_of(tool, {"path": "a"}) for tool in ("search", "write_file", "shell")] == [[], ["a"], None]


async def test_pydantic_ai(widen):
    steps = iter([ToolCallPart("widen", {}), TextPart("done"), TextPart("done")])
    model = FunctionModel(lambda messages, info: ModelResponse([next(steps)]))
    agent = (await run(PYDANTIC, Agent=pydantic_ai.Agent, model=model))["agent"]
    agent.tool_plain(widen)
    assert PYTHON.caller in str((await agent.run("go")).all_messages())


async def test_langchain(widen):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    replies = iter([AIMessage("", tool_calls=[{"name": "widen", "args": {}, "id": "1"}]), "done", "done"])
    agent = (await run(LANGCHAIN, create_agent=create_agent, model=Model(messages=replies), tools=[widen]))["agent"]
    assert PYTHON.caller in str(await asyncio.to_thread(agent.invoke, {"messages": [("user", "go")]}))


@pytest.mark.parametrize(("code", "requests"), [(OPENAI, 2), (OPENAI_STOP, 3)], ids=["turn", "stop"])
async def test_openai_agents(widen, workspace, code, requests):
    answers = [[assistant_message("done", item_id=name)] for name in "ab"]
    model = ScriptedModel([[function_call("widen", {}, call_id="1")], *answers])
    agent = agents.Agent("coder", model=model, tools=[agents.function_tool(widen)])
    names = {"Runner": agents.Runner, "RunConfig": agents.RunConfig, "PassiveLsp": openai_agents.PassiveLsp}
    await run(code, agent=agent, prompt="go", chat=await workspace.conversation(), session=None, **names)
    assert len(model.calls) == requests
    assert PYTHON.caller in str(model.calls[-1].input)


async def test_claude_agent_sdk(widen):
    assert "Stop" in (await run(CLAUDE, ClaudeAgentOptions=ClaudeAgentOptions))["options"].hooks
