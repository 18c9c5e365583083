"""A hook that timed out or was killed loses none of the agent's edits, and gives it none of the person's."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from passive_lsp.daemon.root_list import lists_folder
from passive_lsp.system.transport import Transport
from tests.support.agent import eventually
from tests.support.samples import PYTHON

# The hook gets as far as a killed one might, and then ends at once.
KILLED_HOOK = """
import os, sys
from passive_lsp.cli import main
from passive_lsp.daemon.client import DaemonClient

setattr(DaemonClient, sys.argv[1], lambda *_: os._exit(9))
main(["hook", "claude"])
"""


def tool(name, **arguments):
    return {"tool_calls": [{"tool_name": name, "tool_input": arguments}]}


def kill_hook_at(method, host, event, **fields):
    payload = host.payload(event, **fields).encode()
    assert subprocess.run([sys.executable, "-c", KILLED_HOOK, method], input=payload).returncode == 9


@contextmanager
def suspended(pid):
    (process := psutil.Process(pid)).suspend()
    try:
        yield
    finally:
        process.resume()


@pytest.fixture
def working(host):
    host.start().hook("UserPromptSubmit")
    host.agent.write("a.py", "x = 1\n")
    host.after_tool(**tool("Write", file_path="a.py"))
    return host


@pytest.mark.parametrize("event", ["PostToolBatch", "Stop"])
def test_an_edit_after_a_hook_that_was_killed_while_it_waited_for_a_server(working, event):
    host, [server] = working, working.status()["servers"]
    with suspended(server["pid"]):
        host.agent.write("a.py", "x = 2\n")
        command = [sys.executable, "-m", "passive_lsp", "hook", "claude"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as hook:
            with hook.stdin:
                hook.stdin.write(host.payload(event, **tool("Edit", file_path="a.py")))
            eventually(lambda: host.status()["servers"][0]["state"] != "ready")
            hook.kill()
        host.break_the_caller()
        host.hook("SessionStart", session_id="another")  # This makes a scan see the edit before its hook comes.
    assert PYTHON.caller in host.after_tool(**tool("Edit", file_path=PYTHON.library))
    assert PYTHON.caller in host.context("Stop")


@pytest.mark.parametrize("event", ["PostToolBatch", "UserPromptSubmit", "Stop"])
def test_an_edit_after_a_hook_that_the_daemon_reads_only_when_it_has_gone(working, event):
    with suspended(Transport(str(working.agent.root)).recorded_pid()):
        kill_hook_at("_receive", working, event, **tool("Edit", file_path="a.py"))
        working.break_the_caller()
    working.hook("SessionStart", session_id="another")
    assert PYTHON.caller in working.after_tool(**tool("Bash", command="./script"))
    assert PYTHON.caller in working.context("Stop")


@pytest.mark.parametrize("call", [tool("Edit", file_path=PYTHON.library), tool("Bash", command="./script hunter2")])
def test_the_edit_of_a_hook_that_never_reached_the_daemon_is_the_agents_and_a_later_save_is_not(working, call):
    working.break_the_caller()
    kill_hook_at("ask", working, "PostToolBatch", **call)
    assert not any(b"hunter2" in file.read_bytes() for file in Path(lists_folder()).iterdir())
    working.agent.write("persons.py", "print(nowhere)\n")
    held = working.context("Stop")
    assert PYTHON.caller in held and "persons.py" not in held
    assert not list(Path(lists_folder()).glob("*.missed"))


def test_what_the_person_changed_before_a_missed_prompt_stays_theirs(working):
    working.hook("Stop")
    working.break_the_caller()
    kill_hook_at("ask", working, "UserPromptSubmit")
    working.after_tool(**tool("Bash", command="./script"))
    assert working.hook("Stop") == {}
