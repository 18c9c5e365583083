import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from passive_lsp import Workspace
from passive_lsp.core.holds import MAX_HOLDS
from passive_lsp.integrations.langchain import PassiveLsp
from tests.integrations.frameworks.zoo import STORY, TOOLS, assert_story, edits_of, mentions
from tests.support.samples import PYTHON

GO = {"messages": [("user", "go")]}


def scripted(zoo, middleware, steps, *, return_direct=False, **options):
    requests = []

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, *arguments, **options):
            requests.append([message.text for message in messages])
            return super()._generate(messages, *arguments, **options)

    replies = (
        AIMessage("", tool_calls=[{"name": "act", "args": {"step": step}, "id": f"call{n}"}]) if step in TOOLS else step
        for n, step in enumerate(steps)
    )
    tool = StructuredTool.from_function(zoo.act, return_direct=return_direct)
    model = Model(messages=replies, disable_streaming=True)
    return create_agent(model, [tool], middleware=middleware, **options), requests


def thread(name):
    return {"configurable": {"thread_id": name}}


def invoke(agent):
    return agent.invoke(GO)


def ainvoke(agent):
    return asyncio.run(agent.ainvoke(GO))


def stream(agent):
    return list(agent.stream(GO, stream_mode="values"))[-1]


def astream(agent):
    async def consume():
        return [state async for state in agent.astream(GO, stream_mode="values")][-1]

    return asyncio.run(consume())


@pytest.mark.parametrize("start", [invoke, ainvoke, stream, astream])
def test_the_next_request_holds_the_broken_caller_and_keeps_it(zoo, adapt, start):
    agent, requests = scripted(zoo, [adapt(PassiveLsp)], STORY)
    assert start(agent)["messages"][-1].text == "done"
    assert_story(requests)


@pytest.mark.parametrize("start", [invoke, ainvoke])
def test_a_standing_error_holds_the_stop_once(zoo, adapt, start):
    agent, requests = scripted(zoo, [adapt(PassiveLsp)], ["widen", "done", "really"])
    assert start(agent)["messages"][-1].text == "really"
    assert mentions(requests) == [0, 1, 2]


def test_a_tool_that_ends_the_run_is_not_overruled(zoo, adapt):
    agent, _ = scripted(zoo, [adapt(PassiveLsp)], ["widen"], return_direct=True)
    assert invoke(agent)["messages"][-1].text == "ok"


def test_threads_are_kept_apart_across_runs_and_loops(zoo, adapt):
    steps = ["widen", "done", "hello", "mend", "done"]
    agent, requests = scripted(zoo, [adapt(PassiveLsp, hold_stop=False)], steps, checkpointer=InMemorySaver())
    asyncio.run(agent.ainvoke(GO, thread("one")))
    agent.invoke(GO, thread("two"))
    asyncio.run(agent.ainvoke(GO, thread("one")))
    assert mentions(requests) == [0, 1, 0, 1, 1]
    assert "Fixed 1" in str(requests[-1])


def test_messages_that_are_passed_back_continue_their_history(zoo, adapt):
    agent, requests = scripted(zoo, [adapt(PassiveLsp, hold_stop=False)], ["widen", "done", "mend", "done"])
    agent.invoke({"messages": [*invoke(agent)["messages"], ("user", "go on")]})
    assert_story(requests)


def test_what_stands_survives_summaries_and_the_run_still_ends(zoo, adapt):
    summarize = SummarizationMiddleware(
        FakeListChatModel(responses=["We worked."]), trigger=("messages", 3), keep=("messages", 1)
    )
    agent, requests = scripted(zoo, [summarize, adapt(PassiveLsp)], ["widen", "look", "look", "done", "really"])
    assert invoke(agent)["messages"][-1].text == "really"
    assert "We worked." in str(requests[2])
    assert mentions(requests)[:4] == [0, 1, 1, 1]


def test_a_run_that_resumes_at_its_tools_has_its_baseline_first(zoo, adapt):
    saver, ask = InMemorySaver(), HumanInTheLoopMiddleware({"act": True})
    agent, _ = scripted(zoo, [ask, adapt(PassiveLsp)], ["widen"], checkpointer=saver)
    agent.invoke(GO, thread("one"))
    agent, requests = scripted(zoo, [ask, adapt(PassiveLsp, hold_stop=False)], ["done"], checkpointer=saver)
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread("one"))
    assert mentions(requests) == [1]


async def test_an_async_workspace_serves_a_synchronous_run(zoo, adapt):
    async with Workspace(zoo.root) as workspace:
        agent, requests = scripted(zoo, [adapt(PassiveLsp, workspace)], STORY)
        invoke(agent)
    assert_story(requests)


def test_with_edits_of_a_persons_save_is_not_the_agents(zoo, adapt):
    agent, requests = scripted(zoo.with_a_person(), [adapt(PassiveLsp, edits_of=edits_of)], STORY)
    assert invoke(agent)["messages"][-1].text == "done"
    assert_story(requests)


@pytest.mark.parametrize("start", [invoke, ainvoke])
def test_with_edits_of_a_parent_hears_what_its_subagent_broke(zoo, adapt, start):
    adapter = adapt(
        PassiveLsp, edits_of=lambda tool, arguments: [PYTHON.library] * (arguments["step"] == "widen"), hold_stop=False
    )
    subagent, _ = scripted(zoo, [adapter], ["widen", "done"])
    zoo.meanwhile = lambda: invoke(subagent)
    agent, requests = scripted(zoo, [adapter], ["look", "done"])
    start(agent)
    assert mentions(requests) == [0, 1]


def test_bad_repairs_hold_the_stop_up_to_the_bound_and_then_the_person_hears(zoo, adapt, caplog):
    agent, _ = scripted(zoo, [adapt(PassiveLsp)], [*["botch", "done"] * MAX_HOLDS, "botch", "released"])
    assert invoke(agent)["messages"][-1].text == "released"
    [notice] = (record.message for record in caplog.records if record.name == "passive-lsp.notices")
    assert f"held {MAX_HOLDS} times" in notice and "botched_4.py:1" in notice
