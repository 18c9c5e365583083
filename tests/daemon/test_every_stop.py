"""Every stop is checked, or says that it was not. A bound on the holds in one run ends a loop."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import passive_lsp
from passive_lsp.core.holds import MAX_HOLDS
from passive_lsp.daemon.stop import stop
from passive_lsp.system.daemon_process import DaemonProcess
from passive_lsp.system.transport import Transport
from tests.support.agent import PATIENCE, eventually


def stop_after_a_new_mistake(host, number, event="Stop", **fields):
    host.agent.write(f"part_{number}.py", f"print(mistake_{number})\n")
    host.after_tool()
    return host.hook(event, **fields)


def is_held(reply):
    return bool(reply.keys() & {"decision", "hookSpecificOutput"})


@pytest.mark.parametrize(
    ("name", "prompt", "event"),
    [
        ("claude", "UserPromptSubmit", "Stop"),
        ("codex", "UserPromptSubmit", "Stop"),
        ("gemini", "BeforeAgent", "AfterAgent"),
    ],
)
def test_bad_repairs_hold_the_stop_up_to_the_bound_and_then_the_person_hears(host, name, prompt, event):
    host.start(name).hook(prompt, prompt="Begin.")
    for number in range(MAX_HOLDS):
        assert is_held(stop_after_a_new_mistake(host, number, event, stop_hook_active=bool(number)))
        assert host.hook(event, stop_hook_active=True) == {}
    released = stop_after_a_new_mistake(host, MAX_HOLDS, event, stop_hook_active=True)
    assert list(released) == ["systemMessage"]
    assert (
        f"held {MAX_HOLDS} times" in released["systemMessage"] and f"mistake_{MAX_HOLDS}" in released["systemMessage"]
    )
    host.hook(prompt, prompt="Go on.")
    assert is_held(host.hook(event))


def test_the_bound_outlives_a_killed_daemon(host):
    transport = Transport(str(host.start().agent.root))
    for number in range(MAX_HOLDS):
        assert is_held(stop_after_a_new_mistake(host, number))
        DaemonProcess.find(transport).kill()
        eventually(lambda: not transport.is_locked())
    assert list(stop_after_a_new_mistake(host, MAX_HOLDS)) == ["systemMessage"]


def test_the_bound_is_told_when_the_hook_asks_several_roots(host, tmp_path):
    other = tmp_path / "other"
    subprocess.run(["git", "init", "-q", other], check=True)
    (other / "fine.py").write_text("x = 1\n")
    try:
        host.start().after_tool(
            tool_calls=[{"tool_name": "Write", "tool_input": {"file_path": str(other / "fine.py")}}]
        )
        replies = [stop_after_a_new_mistake(host, number) for number in range(MAX_HOLDS + 1)]
    finally:
        stop(other)
    assert list(map(is_held, replies)) == [*[True] * MAX_HOLDS, False]
    assert f"held {MAX_HOLDS} times" in replies[-1]["systemMessage"]


@pytest.mark.parametrize("name", ["claude", "copilot", "qwen"])
def test_bad_settings_are_told_at_every_stop(host, name):
    host.agent.append("passive-lsp.toml", "wiat = 3\n")
    host.run("hook", name, stdin=host.payload("SessionStart"))
    assert all("wiat" in host.run("hook", name, stdin=host.payload("Stop")).stdout for _ in range(2))


@pytest.mark.parametrize(
    ("module", "says"),
    [
        ("daemon/client.py", "SyntaxError"),
        ("system/transport.py", "SyntaxError"),
        ("hosts/payloads.py", "SyntaxError"),
        ("hosts/claude.py", "the hook is broken"),
        ("hosts/host.py", "the hook is broken"),
        ("hosts/hook.py", "the hook is broken"),
    ],
)
def test_a_damaged_module_of_the_hook_is_told_at_every_stop(host, tmp_path, module, says):
    copy = tmp_path / "install/passive_lsp"
    shutil.copytree(Path(passive_lsp.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / module).write_text("def (")
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-m", "passive_lsp", "hook", "claude"],
            input=host.payload("Stop").encode(),
            env=os.environ | {"PYTHONPATH": str(copy.parent)},
            cwd=host.agent.root,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        assert says in json.loads(done.stdout)["systemMessage"]
