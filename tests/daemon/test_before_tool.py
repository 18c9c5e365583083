"""The hook before a tool says nothing, and costs no report."""

import json

import pytest

from passive_lsp import hosts
from tests.support.samples import PYTHON

BASH = {"tool_name": "Bash", "tool_input": {"command": "./script"}, "tool_use_id": "call"}


def before_tool(host, name="claude"):
    """Returns all that the hook printed."""
    entry = hosts.load(name)
    [event] = entry.matchers()
    done = host.run("hook", name, stdin=host.payload(event, **BASH | {"tool_name": entry.shell_tools[0]}))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_prints_nothing_and_leaves_what_is_due_for_the_next_hook(host):
    host.start().break_the_caller()
    assert before_tool(host) == ""
    edit = {"tool_name": "Edit", "tool_input": {"file_path": PYTHON.library}}
    assert PYTHON.caller in host.after_tool(tool_calls=[edit, BASH])


@pytest.mark.parametrize("name", [name for name in hosts.NAMES if hosts.load(name).awaits_start])
def test_it_starts_no_daemon(host, name):
    assert before_tool(host, name) == ""
    assert not host.status()["running"]


def test_it_leaves_the_notice_of_a_failure_to_the_next_hook(host):
    host.agent.append("passive-lsp.toml", "wiat = 3\n")
    host.hook("SessionStart", session_id="another")
    assert before_tool(host) == ""
    assert host.run("hook", "claude", stdin=json.dumps({"hook_event_name": "PreToolUse"})).stdout == ""
    assert "wiat" in host.hook("PostToolBatch")["systemMessage"]


def test_a_save_from_before_the_command_is_not_the_commands(host):
    host.start().hook("UserPromptSubmit", prompt="Go on.")
    host.agent.write("draft.py", "half_typed\n")
    before_tool(host)
    host.break_the_caller()
    told = host.after_tool(tool_calls=[BASH]) + host.context("Stop")
    assert told.count(PYTHON.caller) == 2 and "half_typed" not in told
