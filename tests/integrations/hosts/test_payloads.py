"""What the daemon is told of payloads that were recorded from the real hosts, and trimmed."""

import sys
from pathlib import Path

import pytest

from passive_lsp.cli import main
from passive_lsp.hosts import load
from passive_lsp.hosts.payloads import identify, translate
from tests.support.platforms import WINDOWS


def hook(host, event, **fields):
    host, payload = identify(load(host), {"session_id": "s", "cwd": "/zoo", "hook_event_name": event, **fields})
    return payload and translate(host, payload)


def copilot_shell(result):
    return hook("copilot", "PostToolUse", tool_name="Bash", tool_input={}, tool_result={"text_result_for_llm": result})


@pytest.mark.parametrize(
    ("host", "event", "fields", "edited"),
    [
        ("copilot", "PostToolUse", {"tool_name": "Read", "tool_input": {"path": "/zoo/a.py"}}, []),
        ("copilot", "PostToolUse", {"tool_name": "Write", "tool_input": {"path": "/zoo/a.py"}}, ["/zoo/a.py"]),
        ("copilot", "PostToolUse", {"tool_name": "Edit", "tool_input": "*** Add File: a.py\n+x"}, ["/zoo/a.py"]),
        ("copilot", "PostToolUseFailure", {"tool_name": "Edit", "tool_input": {"path": "a.py"}, "error": "No"}, []),
        ("qwen", "PostToolBatch", {"tool_name": "notebook_edit", "tool_input": {"notebook_path": "/nb"}}, ["/nb"]),
        ("qwen", "PostToolBatch", {"tool_name": "edit", "tool_input": {"file_path": "/a"}, "status": "error"}, []),
        ("pi", "PostToolBatch", {"tool_name": "ls", "tool_input": {"path": "pens"}}, []),
        ("pi", "PostToolBatch", {"tool_name": "write", "tool_input": {"path": "~/a.py"}}, ["/keeper/a.py"]),
    ],
)
def test_file_tools_name_what_they_changed_and_are_no_commands(host, event, fields, edited, monkeypatch):
    monkeypatch.setenv("USERPROFILE" if WINDOWS else "HOME", "/keeper")
    found = hook(host, event, **({"tool_calls": [fields]} if event == "PostToolBatch" else fields))
    assert ([Path(path).as_posix() for path in found["edited"]], found["ran_commands"]) == (edited, False)


@pytest.mark.parametrize(
    ("result", "started"),
    [
        ("<command started in background with shellId: 2>", ["2"]),
        ("<command started in detached background with shellId: 2>", ["2"]),
        ("building\n<command with shellId: 2 is still running after 30 seconds. Use stop_bash to stop it.>", ["2"]),
        ("<command started in background with shellId: 1>\n<shellId: 2 completed with exit code 0>", []),
    ],
)
def test_copilots_background_commands_are_known_by_their_shell(result, started):
    assert copilot_shell(result)["background_started"] == started


def test_copilots_report_of_a_background_command_is_no_persons_prompt():
    report = '<system_notification>\nShell command "a" (shellId: 2) has completed successfully.\n</system_notification>'
    found = hook("copilot", "UserPromptSubmit", prompt=report)
    assert (found["is_background_report"], found["background_ended"]) == (True, ["2"])
    assert not hook("copilot", "UserPromptSubmit", prompt=f"{report}\nWhy?")["is_background_report"]


def test_qwens_prompt_after_tool_results_and_a_subagents_task_are_no_prompts():
    assert hook("qwen", "UserPromptSubmit", prompt="") is None
    assert hook("copilot", "UserPromptSubmit", prompt="go", agent_id="s", parent_agent_id="p") is None
    assert hook("qwen", "UserPromptSubmit", prompt="go")["moment"] == "prompt"


def test_a_copilot_subagent_is_one_conversation_from_its_start_to_a_stop_that_is_not_held():
    agent = {"agent_id": "s", "parent_agent_id": "p"}
    began = translate(*identify(load("copilot"), {"sessionId": "p", "cwd": "/zoo", "agentName": "task", **agent}))
    stopped = hook("copilot", "Stop", **agent)
    assert (began["moment"], stopped["moment"]) == ("begin", "scan_only")
    assert began["conversation"] == stopped["conversation"]
    assert began["parent"] == stopped["parent"] == hook("copilot", "Stop", session_id="p")["conversation"]


def test_copilot_is_told_again_only_after_its_compaction():
    found = hook("copilot", "PreCompact")
    assert (found["moment"], found["forget"]) == ("scan_only", True)


def test_under_copilot_claude_codes_hooks_miss_tools_and_give_way_to_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")  # Claude Code inherits this much if Copilot's model starts it.
    assert hook("claude", "Stop")["host"] == "claude"
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(tmp_path))
    found = hook("claude", "Stop")
    assert (found["host"], found["ran_commands"]) == ("copilot", True)
    assert main(["install", "copilot", "--root", str(tmp_path)]) == 0
    assert hook("claude", "Stop") is None
    assert not hook("copilot", "Stop")["ran_commands"]


def test_its_own_hooks_are_recognized_with_an_apostrophe_in_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "Zoë's env/python"))
    assert main(["install", "copilot", "--root", str(tmp_path)]) == 0
    assert hook("claude", "Stop") is None
    monkeypatch.setattr(sys, "executable", str(tmp_path / "another/python"))
    assert hook("claude", "Stop")


@pytest.mark.parametrize(
    ("host", "event", "tool"),
    [
        ("claude", "PostToolBatch", "ReadMcpResourceTool"),
        ("gemini", "AfterTool", "ask_user"),
        ("gemini", "AfterTool", "tracker_create_task"),
        ("qwen", "PostToolBatch", "ask_user_question"),
        ("opencode", "PostToolUse", "question"),
    ],
)
def test_questions_and_searches_are_no_commands(host, event, tool):
    assert not hook(host, event, tool_name=tool, tool_input={})["ran_commands"]


@pytest.mark.parametrize(("host", "tool"), [("claude", "Monitor"), ("qwen", "monitor")])
def test_a_monitor_leaves_its_command_running(host, tool):
    def started(**arguments):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": "call"}
        return hook(host, "PostToolBatch", tool_calls=[call])["background_started"]

    assert (started(command="./watch"), started(ws={"url": "wss://example.invalid"})) == (["call"], [])


def test_under_copilot_claude_codes_hook_before_tools_is_ignored_as_none_follows_them(tmp_path, monkeypatch):
    assert hook("claude", "PreToolUse", tool_name="Bash")["moment"] == "before_tool"
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(tmp_path))
    assert hook("claude", "PreToolUse", tool_name="Bash") is None


def test_qwen_names_a_call_alike_before_and_after_it():
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "ls"}, "tool_call_id": "call_1"}
    before = hook("qwen", "PreToolUse", **call, tool_use_id="toolu_17")
    after = hook("qwen", "PostToolBatch", tool_calls=[call | {"tool_use_id": "call_1"}])
    assert before["calls"] == after["calls"] == ["call_1"]
