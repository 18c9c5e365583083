"""Servers are stopped, evicted and restarted, and the agent loses nothing by it."""

import os
import signal

import pytest

from passive_lsp.engine.checking import supervisor
from tests.support.agent import Scripted, eventually, is_gone, places

QUICK = {"request_timeout": 1, "shutdown_timeout": 0.2}


def starts(server):
    return len(server.received("started"))


def test_an_idle_server_is_shut_down_politely_and_comes_back_without_repeats(project):
    agent = project({}).script(idle_timeout=0.3)
    agent.write("a.x", "error: first\n")
    assert agent.sees() == ["a.x:1"]
    eventually(lambda: all(map(is_gone, agent.server.pids())))
    assert [message["method"] for message in agent.server.received()[-2:]] == ["shutdown", "exit"]
    agent.write("b.x", "error: second\n")
    attachment = agent.turn()
    assert (places(attachment), attachment.fixed) == (["b.x:1"], 0)


@pytest.mark.real
def test_a_real_server_that_rested_still_tells_old_from_new(project):
    files = {"lib.py": "def f(): ...\n", "user.py": "from lib import f\nf()\nold\n"}
    agent = project(files).use("ty", idle_timeout=0).warmed()
    eventually(lambda: [status.source for status in agent.chat._inner._engine.server_statuses()] == [None])
    agent.replace("lib.py", "f()", "f(x)")
    assert agent.sees() == ["user.py:2"]


def test_no_more_than_max_servers_run_and_each_gets_its_turn(project, tmp_path):
    servers = {kind: Scripted(tmp_path / kind, "pull", languages={f".{kind}": "x"}) for kind in "abcd"}
    agent = project({}).start(servers={name: server.entry for name, server in servers.items()}, max_servers=2)
    for kind, server in servers.items():
        server.hold()
        agent.write(f"file.{kind}", "error: found\n")
    agent.turn(wait=0)
    eventually(lambda: sum(bool(server.received("textDocument/diagnostic")) for server in servers.values()) == 2)
    assert sum("max_servers" in item.reason for item in agent.turn(wait=0).unchecked) == 2
    assert sum(map(starts, servers.values())) == 2
    for server in servers.values():
        server.release()
    assert agent.sees() == [f"file.{kind}:1" for kind in servers]
    assert sum(not is_gone(pid) for server in servers.values() for pid in server.pids()) <= 2


def test_a_server_past_the_memory_ceiling_is_restarted_and_then_given_up(project):
    agent = project({}).script("greedy", server={"request_timeout": 5, "max_restarts": 1}, max_memory_mb=150)
    agent.write("a.x", "hoard\n")
    [unchecked] = agent.turn().unchecked
    assert "max_memory_mb is 150" in unchecked.reason
    assert starts(agent.server) == 2


@pytest.mark.parametrize("habits", [["pull"], [], ["no-version"]])
@pytest.mark.parametrize("harm", [signal.SIGSTOP, signal.SIGKILL])
def test_a_frozen_or_killed_server_is_replaced_and_nothing_is_lost_repeated_or_fixed(project, habits, harm):
    agent = project({}).script(*habits, server=QUICK)
    agent.write("a.x", "error: first\n")
    assert agent.sees() == ["a.x:1"]
    [pid] = agent.server.pids()
    os.kill(pid, harm)
    agent.write("b.x", "error: second\n")
    attachment = eventually(lambda: (told := agent.turn()) and (told.diagnostics or told.fixed) and told)
    assert (places(attachment), attachment.fixed) == (["b.x:1"], 0)
    assert is_gone(pid)


def test_a_hang_is_noticed_though_edits_cancel_every_question(project):
    agent = project({"a.x": ""}).script("pull", server=QUICK).warmed()
    os.kill(agent.server.pids()[0], signal.SIGSTOP)

    def edit_and_look():
        agent.append("a.x", "error: more\n")
        return places(agent.turn(wait=0.3))

    assert eventually(edit_and_look)


def test_a_file_that_hangs_the_server_does_not_cost_the_others_their_checks(project):
    agent = project({}).script("pull", server=QUICK | {"reach": "file"})
    agent.write("poison.x", "hang\n")
    assert [(item.path, item.pending) for item in agent.turn().unchecked] == [("poison.x", False)]
    eventually(lambda: starts(agent.server) == 2 and all(map(is_gone, agent.server.pids())))
    agent.write("b.x", "error: found\n")
    assert agent.sees() == ["b.x:1"]


@pytest.mark.parametrize(("fields", "expected"), [({"restart_on_crash": False}, 1), ({"max_restarts": 2}, 3)])
def test_restart_limits_are_honoured_and_giving_up_is_said_once(project, fields, expected):
    agent = project({}).script(server=fields)
    agent.write("a.x", "crash\n")
    assert "told to crash" in agent.turn().text
    agent.write("b.x", "error: unseen\n")
    assert agent.turn() is None
    assert starts(agent.server) == expected


def test_a_death_between_edits_counts_as_a_crash(project):
    agent = project({"a.x": ""}).script(server={"restart_on_crash": False}).warmed()
    os.kill(agent.server.pids()[0], signal.SIGKILL)
    eventually(lambda: is_gone(agent.server.pids()[0]))
    agent.write("a.x", "error: unseen\n")
    assert "Not checked: a.x (scripted exited with code 137)" in agent.turn().text


@pytest.mark.parametrize("when", ["much later", "its file changes"])
def test_a_server_that_was_given_up_gets_another_chance(project, monkeypatch, when):
    agent = project({}).script(server={"max_restarts": 1})
    agent.write("a.x", "crash\n")
    agent.write("b.x", "error: made meanwhile\n")
    assert not agent.turn().diagnostics
    if when == "much later":
        monkeypatch.setattr(supervisor, "SECOND_CHANCE", 0)
        agent.write("c.x", "fine\n")
        agent.turn()
        assert starts(agent.server) == 3
    agent.write("a.x", "fine\n")
    assert agent.sees() == ["b.x:1"]


def test_a_linter_that_the_agent_has_moved_on_from_is_stopped_before_the_one_in_use(project):
    files = {f"{package}/{name}": "" for package in "ab" for name in ("marker", "file.x")}
    agent = project(files).script("pull", server={"reach": "file", "roots": ["marker"]}, idle_timeout=30, warm=False)
    for package in "ab":
        agent.write(f"{package}/file.x", "error: new\n")
        assert agent.sees() == [f"{package}/file.x:1"]
    first, second = (start["pids"][0] for start in agent.server.received("started"))
    eventually(lambda: is_gone(first), 20)
    assert not is_gone(second)
