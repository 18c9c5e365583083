"""No server, and nothing that it started, outlives its owner."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.agent import Scripted, eventually, is_gone
from tests.support.platforms import WINDOWS

OWNER = """
import json, sys
from passive_lsp.blocking import Workspace
with Workspace(sys.argv[1], config={"servers": {"scripted": json.loads(sys.argv[2])}}) as workspace:
    workspace.conversation().before_turn(wait=60)
    print("ready", flush=True)
    input()
"""
# On macOS nothing ties a process to us once it has left both its parent and its session.
HABITS = ("stubborn", "child", *["runaway"] * (sys.platform != "darwin"))


@pytest.mark.parametrize("is_frozen", [False, True])
def test_killing_the_owner_and_its_group_ends_everything(project, tmp_path, is_frozen):
    server = Scripted(tmp_path / "server", *HABITS)
    command = [sys.executable, "-c", OWNER, project({"a.x": ""}).root, json.dumps(server.entry)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as owner:
        assert owner.stdout.readline().strip() == b"ready"
        assert [is_gone(pid) for pid in server.pids()] == [False] * len(HABITS)
        if is_frozen:
            psutil.Process(server.pids()[0]).suspend()
        owner.kill() if WINDOWS else os.killpg(owner.pid, signal.SIGKILL)
    eventually(lambda: all(map(is_gone, server.pids())))


def test_closing_ends_a_server_that_will_not_go(project):
    agent = project({"a.x": ""}).script(*HABITS, server={"shutdown_timeout": 0.1}).warmed()
    agent.close()
    assert agent.server.received("shutdown")
    eventually(lambda: all(map(is_gone, agent.server.pids())))


def test_a_crashed_server_takes_its_children_along(project):
    agent = project({"a.x": ""}).script(*HABITS).warmed()
    psutil.Process(agent.server.pids()[0]).kill()
    eventually(lambda: all(map(is_gone, agent.server.pids())))
