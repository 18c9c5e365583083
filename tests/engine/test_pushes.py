"""Servers whose pushes prove nothing by themselves."""

import pytest

from passive_lsp.catalog.table import built_in
from passive_lsp.lsp.proofs.publish import QUIET
from tests.support.agent import eventually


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


def test_what_comes_before_the_end_of_a_build_is_no_answer(project):
    elixir = built_in()["elixir-ls"]
    quirks = {field: getattr(elixir, field) for field in ("proof", "build_starts", "build_ends", "rewind")}
    agent = project({}).script("builds", server=quirks)
    agent.server.hold()
    agent.write("a.x", "error: from the build\n")
    assert [(item.path, item.pending) for item in agent.turn(4).unchecked] == [("a.x", True)]
    agent.server.release()
    assert agent.sees() == ["a.x:1"]


def test_a_push_during_the_first_scan_is_no_answer(project):
    agent = project({}).script("scans", server={"proof": built_in()["biome"].proof})
    agent.write("a.x", "error: hidden\n")
    eventually(lambda: agent.turn(0.1) and agent.server.received("textDocument/didOpen"))
    agent.turn(0.3)
    assert [(item.path, item.pending) for item in agent.chat.unchecked()] == [("a.x", True)]
    (agent.server.folder / "loaded").touch()
    assert agent.sees() == ["a.x:1"]
