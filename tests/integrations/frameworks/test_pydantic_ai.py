import asyncio
import json
from contextlib import closing

import pytest
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    post_compaction_window,
)
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from passive_lsp import Workspace
from passive_lsp.core.holds import MAX_HOLDS
from passive_lsp.integrations.pydantic_ai import DiagnosticsPart, PassiveLsp
from tests.integrations.frameworks.zoo import STORY, TOOLS, assert_story, edits_of, mentions


def scripted(zoo, adapter, steps, *, approval=False):
    steps, requests = iter(steps), []

    def next_step(messages):
        window = post_compaction_window(messages)  # this model is also handed what a summary has replaced
        requests.append([str(getattr(part, "content", "")) for message in window for part in message.parts])
        return next(steps)

    def reply(messages, info):
        step = next_step(messages)
        return ModelResponse([ToolCallPart("act", {"step": step}) if step in TOOLS else TextPart(step)])

    async def stream(messages, info):
        step = next_step(messages)
        yield {0: DeltaToolCall("act", json.dumps({"step": step}))} if step in TOOLS else step

    agent = Agent(
        FunctionModel(reply, stream_function=stream),
        tools=[Tool(zoo.act, requires_approval=approval)],
        output_type=[str, DeferredToolRequests] if approval else str,
        capabilities=[adapter],
    )
    return agent, requests


def run_sync(agent):
    with closing(asyncio.new_event_loop()) as loop:  # it would make one, and leave it open
        asyncio.set_event_loop(loop)
        try:
            return agent.run_sync("go").output
        finally:
            asyncio.set_event_loop(None)


def run(agent):
    return asyncio.run(agent.run("go")).output


def run_stream(agent):
    async def consume():
        async with agent.run_stream("go") as stream:
            return await stream.get_output()

    return asyncio.run(consume())


def run_stream_events(agent):
    async def consume():
        async with agent.run_stream_events("go") as events:
            return [event async for event in events][-1].result.output

    return asyncio.run(consume())


@pytest.mark.parametrize("start", [run_sync, run, run_stream, run_stream_events])
def test_the_next_request_holds_the_broken_caller_and_keeps_it(zoo, adapt, start):
    agent, requests = scripted(zoo, adapt(PassiveLsp), STORY)
    assert start(agent) == "done"
    assert_story(requests)


@pytest.mark.parametrize("start", [run, run_stream_events])
def test_a_standing_error_holds_the_stop_once(zoo, adapt, start):
    agent, requests = scripted(zoo, adapt(PassiveLsp), ["widen", "done", "really"])
    assert start(agent) == "really"
    assert mentions(requests) == [0, 1, 2]


def test_an_answer_that_was_streamed_is_final(zoo, adapt):
    agent, requests = scripted(zoo, adapt(PassiveLsp), ["widen", "done"])
    assert run_stream(agent) == "done"
    assert mentions(requests) == [0, 1]


def test_a_history_outlives_its_run_and_loop_and_is_kept_apart(zoo, adapt):
    agent, requests = scripted(zoo, adapt(PassiveLsp, hold_stop=False), ["widen", "done", "hello", "mend", "done"])
    history = ModelMessagesTypeAdapter.validate_json(asyncio.run(agent.run("go")).all_messages_json())
    assert sum(isinstance(part, DiagnosticsPart) for message in history for part in message.parts) == 1
    asyncio.run(agent.run("someone else"))
    asyncio.run(agent.run("go on", message_history=history))
    assert mentions(requests) == [0, 1, 0, 1, 1]
    assert "Fixed 1" in str(requests[-1])


async def test_what_stands_is_told_again_after_a_compaction(zoo, adapt):
    async with Workspace(zoo.root) as workspace:
        agent, requests = scripted(zoo, adapt(PassiveLsp, workspace, hold_stop=False), ["widen", "done", "look", "ok"])
        history = (await agent.run("go")).all_messages()
        await agent.run("go on", message_history=[*history, ModelRequest([CompactionPart("We widened it.")])])
    assert mentions(requests) == [0, 1, 1, 1]


async def test_a_run_that_begins_with_an_approved_edit_has_its_baseline_first(zoo, adapt):
    agent, _ = scripted(zoo, adapt(PassiveLsp), ["widen"], approval=True)
    paused = await agent.run("go")
    approved = DeferredToolResults(approvals={call.tool_call_id: True for call in paused.output.approvals})
    agent, requests = scripted(zoo, adapt(PassiveLsp, hold_stop=False), ["done"], approval=True)
    await agent.run(message_history=paused.all_messages(), deferred_tool_results=approved)
    assert mentions(requests) == [1]


def test_with_edits_of_a_persons_save_is_not_the_agents(zoo, adapt):
    agent, requests = scripted(zoo.with_a_person(), adapt(PassiveLsp, edits_of=edits_of), STORY)
    assert run(agent) == "done"
    assert_story(requests)


def test_with_edits_of_a_parent_hears_what_its_subagent_broke(zoo, adapt):
    adapter = adapt(PassiveLsp, edits_of=edits_of, hold_stop=False)
    subagent, _ = scripted(zoo, adapter, ["widen", "done"])
    requests = []

    async def delegate() -> str:
        return (await subagent.run("go")).output

    def reply(messages, info):
        requests.append(str(messages))
        return ModelResponse([TextPart("done") if len(requests) > 1 else ToolCallPart("delegate")])

    run(Agent(FunctionModel(reply), tools=[delegate], capabilities=[adapter]))
    assert mentions(requests) == [0, 1]


def test_a_tool_call_that_edits_of_cannot_read_counts_as_a_command(zoo, adapt):
    agent, requests = scripted(zoo, adapt(PassiveLsp, edits_of=lambda tool, arguments: [arguments["path"]]), STORY)
    assert run(agent) == "done"
    assert_story(requests)


def test_bad_repairs_hold_the_stop_up_to_the_bound_and_then_the_person_hears(zoo, adapt, caplog):
    agent, _ = scripted(zoo, adapt(PassiveLsp), [*["botch", "done"] * MAX_HOLDS, "botch", "released"])
    assert run(agent) == "released"
    [notice] = (record.message for record in caplog.records if record.name == "passive-lsp.notices")
    assert f"held {MAX_HOLDS} times" in notice and "botched_4.py:1" in notice
