"""At a stop, the person hears what was not checked, and edit tools alone cost no restart."""

import pytest

from tests.support.samples import PYTHON


@pytest.mark.parametrize(("name", "stop"), [("claude", "Stop"), ("codex", "Stop"), ("gemini", "AfterAgent")])
def test_the_person_is_told_at_every_stop_what_was_not_checked(host, name, stop):
    host.start(name).agent.write("wide.py", "lost\n".encode("utf-16"))
    host.after_tool()
    told = {"systemMessage": "passive-lsp: Not checked: wide.py (binary, or saved as UTF-16 rather than UTF-8)."}
    assert [host.hook(stop), host.hook(stop, stop_hook_active=True)] == [told, told]
    host.agent.write("wide.py", "found = 1\n")
    host.after_tool()
    assert host.hook(stop) == {}


@pytest.mark.parametrize(("tool", "is_restarted"), [("Edit", False), ("Bash", True)])
def test_only_a_command_makes_a_held_stop_wait_for_a_new_server(host, tool, is_restarted):
    host.start().hook("UserPromptSubmit")
    host.break_the_caller()
    calls = [{"tool_name": "Edit", "tool_input": {"file_path": PYTHON.library}}]
    assert PYTHON.caller in host.after_tool(tool_calls=calls)
    [before] = host.status()["servers"]
    host.after_tool(tool_calls=[{"tool_name": tool, "tool_input": {"file_path": PYTHON.library}}])
    assert PYTHON.caller in host.context("Stop")
    assert (host.status()["servers"][0]["pid"] != before["pid"]) is is_restarted


def test_a_missing_server_is_named_to_the_model_once_and_to_the_person_at_every_stop(host):
    host.agent.write("passive-lsp.toml", 'use = ["zls"]\n')
    host.start().agent.write("a.zig", "")
    host.after_tool()
    assert "a.zig (zls is not installed" in host.hook("Stop")["systemMessage"]
    host.agent.write("b.zig", "")
    assert host.after_tool() == ""
    assert "a.zig, b.zig (zls is not installed" in host.hook("Stop")["systemMessage"]
