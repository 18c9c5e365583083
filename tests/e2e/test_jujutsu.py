"""Beside git, Jujutsu's commits are the agent's, and what it checks out is not."""

import os

import pytest

from tests.support.agent import SERVERS, places

FILES = {"ty.toml": "", "zoo.py": "def feed(a: int) -> None: ...\n", "keeper.py": "from zoo import feed\n\nfeed(1)\n"}
WIDEN = "printf 'def feed(a: int, b: int) -> None: ...\\n' > zoo.py"


@pytest.fixture
def agent(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{SERVERS / 'shells/env/bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("JJ_USER", "test")
    monkeypatch.setenv("JJ_EMAIL", "test@example.invalid")
    made = project(FILES)
    made.sh("jj git init --colocate")
    made.sh("echo nowhere > old.py && jj bookmark create other -r @ && jj new main")
    return made.start().warmed()


@pytest.mark.parametrize("commit", ["jj commit -m wider", "jj new", "jj describe -m wider", "git commit -qam wider"])
def test_an_edit_that_is_committed_at_once_is_the_agents(agent, commit):
    agent.sh(f"{WIDEN} && {commit}")
    assert agent.sees() == ["keeper.py:3"]
    assert places(agent.stop()) == ["keeper.py:3"]


@pytest.mark.parametrize("checkout", ["jj edit other", "jj new other", "jj rebase -r @ -d other"])
def test_what_it_checks_out_is_old(agent, checkout):
    agent.sh(checkout)
    assert (agent.root / "old.py").exists()
    assert agent.turn() is None
    assert agent.stop() is None
    agent.sh(f"{WIDEN} && jj status")
    assert agent.sees() == ["keeper.py:3"]


def test_an_edit_stays_the_agents_when_it_comes_back(agent):
    agent.sh(f"{WIDEN} && jj bookmark create own -r @")
    assert agent.sees() == ["keeper.py:3"]
    agent.sh("jj new other")
    assert agent.stop() is None
    agent.sh("jj edit own")
    assert places(agent.stop()) == ["keeper.py:3"]


def test_reading_its_history_takes_no_snapshot(agent):
    def operations():
        return sorted((agent.root / ".jj/repo/op_heads/heads").iterdir())

    agent.sh(f"jj new && {WIDEN}")
    before = operations()
    assert agent.sees() == ["keeper.py:3"]
    assert operations() == before
