"""Cursor's payloads as its documentation gives them. The program itself cannot be run against a scripted model."""

import json

import pytest

from tests.support.samples import PYTHON


@pytest.fixture
def fire(host):
    def fire(event, hook="cursor", **fields):
        payload = {"conversation_id": "c", "hook_event_name": event, "cursor_version": "3", **fields}
        text = "\N{BYTE ORDER MARK}" + json.dumps(payload | {"workspace_roots": [str(host.agent.root)]})
        return json.loads(host.run("hook", hook, stdin=text).stdout or "{}")

    return fire


WRITE = {"tool_name": "Write", "tool_input": {"file_path": PYTHON.library}}


@pytest.mark.parametrize("awaited", [None, "beforeSubmitPrompt", "preToolUse"])
def test_an_edit_that_overtakes_the_start_is_told(host, fire, awaited):
    if awaited:
        host.agent.append(PYTHON.library, "by_the_person\n")
        assert fire(awaited, prompt="Go.", **WRITE) == {}
    host.break_the_caller()
    assert fire("sessionStart") == {}
    told = fire("postToolUse", **WRITE)["additional_context"]
    assert PYTHON.caller in told and "by_the_person" not in told


def test_a_start_that_comes_in_time_takes_the_baseline(host, fire):
    fire("sessionStart")
    host.break_the_caller()
    assert "may be older" not in fire("postToolUse", tool_name="Shell")["additional_context"]
    assert PYTHON.caller in fire("stop", status="completed")["followup_message"]


def test_only_a_finished_run_is_held(host, fire):
    fire("beforeSubmitPrompt", prompt="Go.")
    host.break_the_caller()
    assert PYTHON.caller in fire("postToolUseFailure", tool_name="Shell")["additional_context"]
    assert fire("stop", status="aborted") == fire("beforeSubmitPrompt", prompt="Go on.") == {}
    assert PYTHON.caller in fire("stop", status="completed")["followup_message"]


@pytest.mark.parametrize("installed", [["cursor"], ["cursor", "--shared"], None])
def test_claude_codes_hooks_stand_in_only_where_cursor_has_none(host, fire, installed):
    if installed:
        host.run("install", *installed)
    hooks = ["claude", "cursor"] if installed else ["claude"]
    for hook in hooks:
        fire("beforeSubmitPrompt", hook, prompt="Go.")
    host.break_the_caller()
    if installed:
        fire("postToolUse", **WRITE)
    replies = [fire("stop", hook, status="completed") for hook in hooks]
    assert replies[:-1] in ([], [{}]) and PYTHON.caller in replies[-1]["followup_message"]


def test_a_failure_reaches_the_person_through_the_model(host, fire):
    host.agent.write("passive-lsp.toml", "wait = [")
    assert fire("beforeSubmitPrompt", prompt="Go.") == {}
    assert "not being checked" in fire("postToolUse", **WRITE)["additional_context"]


def test_the_hooks_of_others_stay_in_the_file(host):
    theirs = '{\n  "version": 1,\n  "hooks": {\n    "stop": [{"command": "./audit.sh"}]\n  }\n}\n'
    host.agent.write(".cursor/hooks.json", theirs)
    host.run("install", "cursor")
    first, ours = json.loads((file := host.agent.root / ".cursor/hooks.json").read_text())["hooks"]["stop"]
    assert first == {"command": "./audit.sh"} and "hook cursor" in ours["command"]
    host.run("uninstall", "cursor")
    assert file.read_text() == theirs
