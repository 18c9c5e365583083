"""`doctor` runs the commands in the hosts' settings, and says why one does not work."""

import json
import shlex
import sys
import venv
from pathlib import Path

import pytest

from passive_lsp.hosts import NAMES, install
from passive_lsp.system.state_dir import user_state_folder
from tests.support.platforms import not_on_windows
from tests.support.samples import PYTHON

pytestmark = not_on_windows("Wine has no PowerShell")


@pytest.fixture(autouse=True)
def no_users_hooks(monkeypatch):
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "COPILOT_HOME",
        "QWEN_HOME",
        "PI_CODING_AGENT_DIR",
    ):
        monkeypatch.delenv(name, raising=False)


def put_hooks(host, name, python=sys.executable):
    file = install.settings_file(name, host.agent.root, user=True)
    for one in install.with_siblings(name, file):
        install.plan_install(name, one).apply()
    file.write_text(file.read_text().replace(sys.executable, str(python)))
    return file


def doctor(host):
    done = host.run("doctor", "--json")
    report = json.loads(done.stdout)
    assert done.returncode == bool(report["problems"])
    return report["problems"], {entry["host"]: entry for entry in report["hooks"]}


def conversations():
    return {*user_state_folder().glob("*/conversations/*"), *user_state_folder().glob("roots/*")}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_every_hosts_hook_passes_and_the_running_conversation_is_left_alone(host):
    for name in NAMES:
        put_hooks(host, name)
    host.start().break_the_caller()
    before, stored = host.status(), conversations()
    problems, hooks = doctor(host)
    assert problems == [] and all(entry["passed_trial"] for entry in hooks.values())
    assert [name for name, entry in hooks.items() if entry["last_fired"]] == ["claude"]
    assert (host.status()["pid"], conversations()) == (before["pid"], stored)
    assert PYTHON.caller in host.after_tool()


@pytest.mark.parametrize("name", ["claude", "pi"])
def test_an_interpreter_that_is_gone_or_lacks_the_package(host, tmp_path, name):
    put_hooks(host, name, tmp_path / "bare/bin/python")
    [problem], _ = doctor(host)
    assert "which is gone" in problem and f"`passive-lsp install {name} --user`" in problem
    venv.create(tmp_path / "bare", symlinks=True)
    [problem], hooks = doctor(host)
    assert "No module named passive_lsp" in problem and not hooks[name]["passed_trial"]


@pytest.mark.parametrize("name", ["claude", "qwen", "copilot"])
def test_a_dependency_that_is_missing(host, tmp_path, name):
    venv.create(tmp_path / "bare", symlinks=True)
    [packages] = tmp_path.glob("bare/lib/python*/site-packages")
    (packages / "checkout.pth").write_text(str(Path(__file__).parents[2]))
    put_hooks(host, name, tmp_path / "bare/bin/python")
    [problem], _ = doctor(host)
    assert "No module named" in problem and "Install passive-lsp anew" in problem


def test_a_plugin_of_another_release(host):
    file = put_hooks(host, "opencode")
    file.write_text(file.read_text().replace("if (!answer)", "if (!answer || held.has(session))"))
    [problem], _ = doctor(host)
    assert "differ from those of this release" in problem


def test_a_command_that_came_with_the_project_waits_for_trust(host, tmp_path, monkeypatch):
    monkeypatch.delenv("PASSIVE_LSP_TRUSTED", raising=False)
    mark = tmp_path / "ran"
    python = script(host.agent.root / "python", f'touch {shlex.quote(str(mark))}; exec {sys.executable} "$@"')
    line = f"{python} -E -P -m passive_lsp hook claude"
    host.agent.write(".claude/settings.local.json", json.dumps({"hooks": {"Stop": [{"hooks": [{"command": line}]}]}}))
    _, hooks = doctor(host)
    assert not mark.exists() and "the folder is not trusted" in hooks["claude"]["advice"][-1]
    assert host.run("trust", "--yes").returncode == 0
    assert doctor(host)[1]["claude"]["passed_trial"] and mark.exists()
