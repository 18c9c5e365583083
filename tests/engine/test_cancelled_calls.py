"""A cancelled call in the library says nothing about the changes that come after it, and all about those before."""

import asyncio
import threading
from contextlib import contextmanager

import pytest

from tests.support.agent import PATIENCE, places


@contextmanager
def engine_held_up(chat):
    is_held, may_go = threading.Event(), threading.Event()
    chat._inner._thread.post(lambda: (is_held.set(), may_go.wait(PATIENCE)), "a test")
    is_held.wait(PATIENCE)
    try:
        yield
    finally:
        may_go.set()


def cancel_a_turn(agent, changes_by):
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(agent.chat._inner.before_turn(changes_by=changes_by), 0.01))


def test_an_edit_after_a_cancelled_turn_is_the_agents(project):
    agent = project({"a.x": "fine\n"}).script()
    with engine_held_up(agent.chat):
        cancel_a_turn(agent, "others")
        agent.write("a.x", "error: own\n")
    agent.workspace.conversation()  # This makes a scan see the edit before the next turn does.
    assert places(agent.chat.before_stop(changes_by="agent")) == ["a.x:1"]


def test_what_a_cancelled_turn_said_of_earlier_changes_holds(project):
    agent = project({"a.x": "fine\n", "b.x": "fine\n"}).script()
    agent.write("a.x", "error: own\n")
    with engine_held_up(agent.chat):
        cancel_a_turn(agent, "agent")
        agent.write("b.x", "error: the person's\n")
    assert places(agent.chat.before_stop(changes_by="others")) == ["a.x:1"]
