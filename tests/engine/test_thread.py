"""The engine has a thread of its own, and callers may come from any loop."""

import asyncio
import gc
import threading

import pytest

from passive_lsp import Workspace
from tests.support.agent import PATIENCE, Scripted, eventually, places


def workspace_of(agent):
    return Workspace(agent.root, config={"servers": {"scripted": Scripted(agent.root.with_name("server")).entry}})


async def test_the_applications_loop_runs_while_the_engine_is_busy(project):
    agent, loop, has_run = project(), asyncio.get_running_loop(), threading.Event()

    def keep(diagnostic):
        loop.call_soon_threadsafe(has_run.set)
        return has_run.wait(PATIENCE)

    async with workspace_of(agent) as workspace:
        chat = await workspace.conversation(keep=keep)
        agent.write("a.x", "error: one\n")
        assert places(await chat.before_turn(wait=PATIENCE)) == ["a.x:1"]


async def test_overlapping_turns_from_several_loops_deliver_once(project):
    agent = project()
    async with workspace_of(agent) as workspace:
        chat = await workspace.conversation()
        for number in range(10):
            agent.write(f"{number}.x", "error: one\n")
            elsewhere = [asyncio.to_thread(asyncio.run, chat.before_turn(wait=PATIENCE)) for _ in range(2)]
            turns = await asyncio.gather(*elsewhere, *(chat.before_turn(wait=PATIENCE) for _ in range(2)))
            assert [place for turn in turns for place in places(turn)] == [f"{number}.x:1"]


async def test_a_turn_cancelled_after_its_draft_was_made_loses_nothing(project):
    agent = project()
    async with workspace_of(agent) as workspace:
        chat = await workspace.conversation()
        agent.write("a.x", "error: one\n")
        turn = asyncio.create_task(chat.before_turn(wait=PATIENCE))
        await asyncio.sleep(0)
        while not chat.standing():  # this loop stands still, so the draft cannot reach the turn
            pass
        turn.cancel()
        await asyncio.wait([turn])
        assert places(await chat.before_turn(wait=PATIENCE)) == ["a.x:1"]


async def test_leaving_ends_the_threads_and_the_turns_in_flight(project):
    agent, before = project(), set(threading.enumerate())
    async with workspace_of(agent) as workspace:
        chat = await workspace.conversation()
        (agent.root.with_name("server") / "hold").touch()
        agent.write("a.x", "error: one\n")
        turn = asyncio.create_task(chat.before_turn(wait=PATIENCE))
        await asyncio.sleep(0)
    assert await turn is None
    assert await chat.before_turn() is None
    assert not [thread for thread in set(threading.enumerate()) - before if thread.name == "passive-lsp"]


async def test_a_conversation_that_begins_while_the_workspace_closes_is_closed(project):
    agent = project({"a.x": "fine\n"})
    async with workspace_of(agent) as workspace:
        late = [asyncio.create_task(workspace.conversation()) for _ in range(20)]
        await asyncio.sleep(0)
    agent.write("a.x", "error: one\n")
    assert [await (await chat).before_turn(wait=PATIENCE) for chat in late] == [None] * 20


async def test_a_conversation_that_nobody_holds_leaves(project):
    async with workspace_of(project()) as workspace:
        kept = await workspace.conversation()
        await workspace.conversation()
        await asyncio.to_thread(eventually, lambda: gc.collect() >= 0 and len(kept._engine.context.conversations) == 1)


async def test_use_after_a_fork_is_refused(project, monkeypatch):
    async with workspace_of(project()) as workspace:
        with monkeypatch.context() as child, pytest.raises(RuntimeError, match="does not survive a fork"):
            child.setattr("os.getpid", lambda: 0)
            await workspace.conversation()
