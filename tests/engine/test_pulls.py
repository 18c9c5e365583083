"""Servers whose replies to a pull are right only under conditions."""

import pytest

from tests.support.agent import eventually


@pytest.mark.parametrize(
    "text", ["", "fine", "fine\r\nfine\r\n", "a\u2028b\nerror: tail\n", "fine\n\U0001f600 error: tail"]
)
def test_a_server_with_incremental_sync_gets_the_whole_of_each_change(project, text):
    agent = project({}).script("pull", "ranges")
    agent.write("a.x", text)
    agent.turn()
    agent.write("a.x", "fine\nerror: new\n")
    assert agent.sees() == ["a.x:2"]
    assert [problem.message for problem in agent.chat.standing()] == ["new"]


@pytest.mark.parametrize("proof", ["auto", "pull"])
def test_a_reply_while_the_server_loads_is_no_answer(project, proof):
    agent = project({}).script("pull", "loads", server={"proof": proof})
    agent.write("a.x", "error: hidden\n")
    eventually(lambda: agent.turn(0.1) and agent.server.received("textDocument/diagnostic"))
    assert [(item.path, item.pending) for item in agent.turn(0.3).unchecked] == [("a.x", True)]
    (agent.server.folder / "loaded").touch()
    assert agent.sees() == ["a.x:1"]
