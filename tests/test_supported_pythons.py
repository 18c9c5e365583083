"""The package as a user installs it, from wheels alone, on the oldest and the newest Python that it supports."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.agent import SERVERS
from tests.support.samples import PYTHON

pytestmark = pytest.mark.real

CHECKOUT = Path(__file__).parents[1]
CLASSIFIERS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["classifiers"]
VERSIONS = [name.rpartition(" ")[2] for name in CLASSIFIERS if name.startswith("Programming Language :: Python :: 3.")]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("part", "version"), [("oldest_python", VERSIONS[0]), ("newest_python", VERSIONS[-1])])
def test_the_installed_hook_reports_a_broken_caller_and_holds_the_stop(project, tmp_path, monkeypatch, part, version):
    run(SERVERS / part / "python", "-m", "venv", tool := tmp_path / "tool")
    assert run(tool / "bin/python", "--version").startswith(f"Python {version}.")
    run(tool / "bin/pip", "install", "--only-binary", ":all:", "--no-compile", CHECKOUT)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    agent = project({**PYTHON.files, "passive-lsp.toml": "wait = 20\n"})
    run(tool / "bin/passive-lsp", "install", "claude", cwd=agent.root, stdin=subprocess.DEVNULL)
    hooks = json.loads((agent.root / ".claude/settings.local.json").read_text())["hooks"]

    def fire(event):
        payload = json.dumps({"session_id": "s", "cwd": str(agent.root), "hook_event_name": event})
        return run("sh", "-c", hooks[event][0]["hooks"][0]["command"], cwd=agent.root, input=payload)

    try:
        assert fire("SessionStart") == ""
        agent.replace(PYTHON.library, *PYTHON.widen)
        assert PYTHON.caller in fire("PostToolBatch")
        assert "still standing" in fire("Stop")
    finally:
        run(tool / "bin/passive-lsp", "stop", cwd=agent.root)
