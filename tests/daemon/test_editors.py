"""`passive-lsp editor` beside the real hook."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from passive_lsp.core.editor.state import MAX_BYTES
from passive_lsp.daemon.stop import stop
from tests.support.agent import PATIENCE, eventually
from tests.support.samples import PYTHON
from tests.support.snapshots import finding, tab


class Editor:
    """Keeps the command running, as an extension does."""

    def __init__(self, host):
        command = [sys.executable, "-m", "passive_lsp", "editor", "--name", "Ed"]
        self._host, self.process = host, subprocess.Popen(command, cwd=host.agent.root, stdin=subprocess.PIPE)

    def push(self, *files, **more):
        before = self._host.status()["editors"]
        self.process.stdin.write(json.dumps({"files": files, **more}).encode() + b"\n")
        self.process.stdin.flush()
        eventually(lambda: self._host.status()["editors"] != before, PATIENCE)


@pytest.fixture
def editor(host):
    with ExitStack() as stack:
        stack.enter_context((made := Editor(host)).process)
        yield made


def prompt(host):
    return host.context("UserPromptSubmit", prompt="Go on.")


def test_open_files_come_with_the_next_prompt_and_only_once(host, editor):
    host.start()
    editor.push({"path": "keeper.py"}, active={"path": "attic.py", "lines": [1, 2]})
    assert host.after_tool() == ""
    assert [prompt(host), prompt(host)] == ["Editor: the user has open attic.py:1-2 (active), keeper.py.", ""]
    assert "Ed  1 open file  last heard" in host.run("status").stdout
    assert "Ed  1 open file  last heard" in host.run("doctor").stdout
    assert "editor.open_files_injected" in (host.state / "daemon.log").read_text()


@pytest.mark.parametrize("end", [lambda process: process.stdin.close(), subprocess.Popen.kill], ids=["exit", "killed"])
def test_an_editor_that_has_gone_is_forgotten(host, editor, end):
    editor.push({"path": "keeper.py"})
    end(editor.process)
    editor.process.wait(PATIENCE)
    eventually(lambda: host.status()["editors"] == [])
    assert prompt(host.start()) == ""


def test_the_snapshot_outlives_new_settings_and_a_new_daemon(host, editor):
    editor.push({"path": "keeper.py"})
    host.agent.append("passive-lsp.toml", "max_total = 7\n")
    assert "keeper.py" in prompt(host.start())
    stop(host.agent.root)
    assert not host.status()["running"]
    host.hook("SessionStart", source="startup", session_id="other")
    eventually(lambda: host.status()["editors"], PATIENCE)
    assert prompt(host) == ""
    assert "keeper.py" in host.context("UserPromptSubmit", prompt="Go on.", session_id="other")


def test_findings_and_unsaved_changes_come_after_a_tool(host, editor):
    agent = host.start().agent
    agent.write("order.flow", "take\n")
    editor.push(tab(agent, "order.flow", finding(1, "an old one"), saved=True), tab(agent, "keeper.py", dirty=True))
    assert host.after_tool() == ""
    agent.append("order.flow", "shpi\n")
    agent.append("keeper.py", "# more\n")
    assert "unsaved changes to keeper.py" in host.after_tool()
    editor.push(tab(agent, "order.flow", finding(1, "an old one"), finding(2)))
    told = host.after_tool()
    assert "order.flow:2:1 error flow: no such step (from the editor)" in told and "an old one" not in told
    assert "decision" not in host.hook("Stop")


@pytest.mark.parametrize("daemon_ends", ["never", "before", "after"])
def test_a_save_during_the_agents_command_stays_the_persons(host, daemon_ends):
    prompt(host.start())
    if daemon_ends == "before":
        stop(host.agent.root)
    host.agent.write("mine.py", "print(half_typed)\n")
    line = json.dumps({"files": [tab(host.agent, "mine.py", saved=True)]})
    assert host.run("editor", stdin=line).returncode == 0
    if daemon_ends == "after":
        stop(host.agent.root)
    host.break_the_caller()
    told = host.after_tool() + json.dumps(host.hook("Stop"))
    assert told.count(PYTHON.caller) == 2 and "half_typed" not in told


def test_a_daemon_that_an_editor_started_checks_in_the_agents_environment(host, editor, tmp_path, monkeypatch):
    editor.push({"path": "keeper.py"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", activated := tmp_path / "activated"], check=True)
    [packages] = {one.resolve() for one in activated.rglob("site-packages")}
    (packages / "scales.py").write_text("def weigh(animal: str) -> int:\n    return 1\n")
    monkeypatch.setenv("VIRTUAL_ENV", str(activated))
    daemon = host.status()["pid"]
    assert "keeper.py" in prompt(host.start())
    host.agent.write("vet.py", "from scales import weigh\n\nweigh()\n")
    assert "vet.py:3:1 error ty(missing-argument)" in host.after_tool()
    assert host.status()["pid"] == daemon


def test_a_bad_line_is_named_and_skipped(host):
    bad = ['{"files": [{"path": 3}]}', "x" * (3 * MAX_BYTES), ""]
    done = host.run("editor", stdin="\r\n".join([*bad, "{}"]))
    first, second = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (0, "") and host.status()["running"]
    assert "files[0].path" in first and "at most 1000000 bytes" in second
    assert host.run("editor", stdin=bad[0]).returncode == 2
