import asyncio
from contextlib import closing
from itertools import count, pairwise

import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession, function_tool
from agents.run_config import ModelInputData
from agents.testing import ScriptedModel, assistant_message, function_call

from passive_lsp.integrations.openai_agents import PassiveLsp
from tests.integrations.frameworks.zoo import BROKEN, STORY, TOOLS, assert_story, edits_of, mentions

_numbers = count()


def scripted(zoo, steps, tools=()):
    def reply(step):
        name = f"item{next(_numbers)}"
        if step == "delegate":
            return function_call("delegate", {"input": "go"}, call_id=name)
        if step in TOOLS:
            return function_call("act", {"step": step}, call_id=name)
        return assistant_message(step, item_id=name)

    model = ScriptedModel([[reply(step)] for step in steps])
    return Agent("coder", model=model, tools=[function_tool(zoo.act), *tools])


def requests(agent):
    return [call.input for call in agent.model.calls]


def config(adapter):
    return RunConfig(call_model_input_filter=adapter, tracing_disabled=True)


def run_sync(agent, adapter):
    with closing(asyncio.new_event_loop()) as loop:  # it would make one, and leave it open
        asyncio.set_event_loop(loop)
        try:
            return Runner.run_sync(agent, "go", run_config=config(adapter))
        finally:
            asyncio.set_event_loop(None)


def run(agent, adapter, prompt="go", **options):
    return asyncio.run(Runner.run(agent, prompt, run_config=config(adapter), **options))


def run_streamed(agent, adapter):
    async def consume():
        result = Runner.run_streamed(agent, "go", run_config=config(adapter))
        async for _ in result.stream_events():
            pass
        return result

    return asyncio.run(consume())


@pytest.mark.parametrize("start", [run_sync, run, run_streamed])
def test_the_next_request_holds_the_broken_caller_and_keeps_it(zoo, adapt, start):
    agent = scripted(zoo, STORY)
    assert start(agent, adapt(PassiveLsp)).final_output == "done"
    assert_story(requests(agent))
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(requests(agent)))


def test_sessions_with_the_same_prompt_are_kept_apart_across_runs_and_loops(zoo, adapt):
    agent, adapter = scripted(zoo, ["widen", "done", "look", "hello", "mend", "done"]), adapt(PassiveLsp)
    with closing(SQLiteSession("one")) as one, closing(SQLiteSession("two")) as two:
        for session in (one, two, one):
            run(agent, adapter, session=session)
    assert mentions(requests(agent)) == [0, 1, 0, 0, 1, 1]
    assert "Fixed 1" in str(requests(agent)[-1])


def test_news_that_comes_with_a_prompt_keeps_its_place(zoo, adapt):
    agent, adapter = scripted(zoo, ["hello", "look", "done"]), adapt(PassiveLsp)
    history = run(agent, adapter).to_input_list()
    zoo.act("widen")
    run(agent, adapter, [*history, {"role": "user", "content": "go"}])
    assert mentions(requests(agent)) == [0, 1, 1]
    assert BROKEN in requests(agent)[-1][3]["content"]


def test_an_agent_used_as_a_tool_does_not_take_the_news_from_its_caller(zoo, adapt):
    inner = scripted(zoo, ["widen", "done"])
    outer = scripted(zoo, ["delegate", "done"], [inner.as_tool("delegate", "Hand the work over.")])
    run(outer, adapt(PassiveLsp))
    assert mentions(requests(inner)) == mentions(requests(outer)) == [0, 1]


def test_a_history_on_the_server_gets_each_attachment_once(zoo, adapt):
    agent = scripted(zoo, STORY)
    run(agent, adapt(PassiveLsp), conversation_id="kept-by-the-server")
    assert mentions(requests(agent)) == [0, 1, 0, 0]
    assert "Fixed 1" in str(requests(agent)[-1])


def test_what_the_users_own_filter_trims_is_told_again(zoo, adapt):
    def keep_the_last_step(data):
        return ModelInputData(input=data.model_data.input[-2:], instructions="Be brief.")

    agent = scripted(zoo, ["widen", "look", "done"])
    run(agent, adapt(PassiveLsp, after=keep_the_last_step))
    assert mentions(requests(agent)) == [0, 1, 1]
    assert [len(request) for request in requests(agent)] == [1, 3, 3]
    assert agent.model.last_call.system_instructions == "Be brief."


def test_with_edits_of_a_persons_saves_are_not_the_agents(zoo, adapt):
    agent, adapter = scripted(zoo.with_a_person(), [*STORY, "hello"]), adapt(PassiveLsp, edits_of=edits_of)
    history = run(agent, adapter).to_input_list()
    assert_story(requests(agent))
    zoo.agent.write("more.py", "print(nowhere)\n")
    run(agent, adapter, [*history, {"role": "user", "content": "Go on."}])
    assert mentions(requests(agent))[-1] == 1


def test_with_edits_of_a_parent_hears_what_its_subagent_broke(zoo, adapt):
    adapter = adapt(PassiveLsp, edits_of=edits_of)
    delegate = scripted(zoo, ["widen", "done"]).as_tool("delegate", "Delegates.", run_config=config(adapter))
    agent = scripted(zoo, ["delegate", "done"], [delegate])
    run(agent, adapter)
    assert mentions(requests(agent)) == [0, 1]
