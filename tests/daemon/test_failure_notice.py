"""A hook that cannot work tells the person at every stop and otherwise once, and does not fail."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from passive_lsp.daemon.client import DaemonClient
from passive_lsp.hosts import failure_notice, hook
from tests.support.platforms import not_on_windows
from tests.support.samples import PYTHON


@pytest.fixture
def hook_here(host, monkeypatch, capfd):
    """Runs a hook in this process, and returns what it printed."""

    def run(event):
        with open(1, "w", closefd=False) as stdout, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stdout)
            patch.setattr(hook, "_log_failure", lambda *_: None)
            hook.run(["claude"], host.payload(event).encode())
        return capfd.readouterr().out

    return run


def break_import(monkeypatch, tmp_path, name):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / f"{name}.py").write_text(f"raise ImportError('{name} is damaged')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "broken"), prepend=os.pathsep)


def test_bad_settings_are_told_once_in_each_session_and_only_to_the_person(host):
    host.agent.append("passive-lsp.toml", "wiat = 3\n")
    assert host.hook("PostToolBatch", agent_id="helper") == {}
    with ThreadPoolExecutor(3) as pool:
        [told] = filter(None, pool.map(host.hook, ["SessionStart", "PostToolBatch", "UserPromptSubmit"]))
    assert list(told) == ["systemMessage"] and "Did you mean 'wait'?" in told["systemMessage"]
    assert host.hook("SessionStart", session_id="next") == told
    host.agent.write("passive-lsp.toml", "wait = [\n")
    assert "not being checked" in host.hook("PostToolBatch")["systemMessage"]


@pytest.mark.parametrize(
    "module",
    [pytest.param("fcntl", marks=not_on_windows("the hook needs every module that it does by then")), "platformdirs"],
    ids=["before it listens", "after"],
)
def test_a_daemon_that_cannot_start_gives_its_cause(host, monkeypatch, tmp_path, module):
    if module in sys.builtin_module_names:
        pytest.skip(f"{module} is built into this Python")
    break_import(monkeypatch, tmp_path, module)
    assert f"{module} is damaged" in host.hook("SessionStart")["systemMessage"]
    assert host.hook("PostToolBatch") == {}


@not_on_windows("the lock and the address are in the state folder there, so no daemon can run without it")
def test_an_unwritable_state_folder_is_told_once_and_edits_are_still_checked(host, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file" / "state"))
    assert "Nothing can be stored" in host.hook("SessionStart")["systemMessage"]
    assert host.hook("SessionStart", source="resume") == {}
    host.break_the_caller()
    assert PYTHON.caller in host.after_tool()
    assert "Nothing can be stored" in host.run("doctor").stdout


def test_a_notice_that_the_host_did_not_read_is_told_again(host):
    host.agent.append("passive-lsp.toml", "wiat = 3\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert host.run("hook", "claude", stdin=host.payload("SessionStart"), stdout=writer).returncode == 0
    os.close(writer)
    assert "wiat" in host.hook("PostToolBatch")["systemMessage"]


@pytest.mark.parametrize("has_state_folder", [True, False])
def test_it_is_told_once_though_our_folders_are_unusable(host, hook_here, monkeypatch, has_state_folder):
    def refuse(*_, **__):
        raise PermissionError("No entry.\x1b[2J")

    monkeypatch.setattr(DaemonClient, "ask", refuse)
    monkeypatch.setattr(failure_notice, "_runtime_folder", refuse)
    if not has_state_folder:
        monkeypatch.setattr(failure_notice, "_state_folder", refuse)
    told, *later = map(hook_here, ["SessionStart", "PostToolBatch", "Stop"])
    assert json.loads(told) == {"systemMessage": "passive-lsp: Edits are not being checked. No entry. [2J"}
    assert later == ["", told]


def test_nothing_follows_a_reply_whose_confirmation_failed(host, hook_here, monkeypatch):
    send = DaemonClient._send

    def break_at_confirmation(client, message):
        if "delivered" in message:
            raise BrokenPipeError
        send(client, message)

    host.start().break_the_caller()
    monkeypatch.setattr(DaemonClient, "_send", break_at_confirmation)
    assert PYTHON.caller in json.loads(hook_here("PostToolBatch"))["hookSpecificOutput"]["additionalContext"]
