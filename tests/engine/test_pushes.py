"""Servers whose pushes prove nothing by themselves."""

import pytest

from passive_lsp.lsp.proofs.publish import QUIET


@pytest.mark.parametrize("proof", ["auto", "changes"])
def test_an_empty_list_during_indexing_is_no_answer(project, proof):
    agent = project({}).script("no-version", "empty-first", "indexes", server={"proof": proof})
    agent.write("a.x", "fine\n")
    assert agent.turn() is None
    agent.server.hold()
    agent.write("a.x", "error: late\n")
    assert [(item.path, item.pending) for item in agent.turn(3 * QUIET).unchecked] == [("a.x", True)]
    agent.server.release()
    assert agent.sees() == ["a.x:1"]


def test_a_server_that_pushes_only_changes_keeps_its_last_result(project):
    agent = project({"a.x": "error: old\n"}).script("no-version", "skip-same", server={"proof": "changes"})
    agent.append("a.x", "error: new\n")
    assert agent.sees() == ["a.x:2"]
    agent.append("a.x", "fine\n")
    assert agent.sees() == ["a.x:2"]
    agent.write("a.x", "error: old\n")
    assert agent.turn().fixed == 1
    agent.append("a.x", "fine\n")
    assert agent.turn() is None
