"""Installs of one version share a daemon. A newer version replaces it, and an older one is told to upgrade."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import passive_lsp
from passive_lsp.daemon.client import DaemonClient, DaemonError
from passive_lsp.hosts.install.command import hook_command
from passive_lsp.system.state_dir import shipped
from tests.support.agent import PATIENCE
from tests.support.samples import PYTHON


class Install:
    """A copy of the package, which calls itself *version*."""

    def __init__(self, folder, host, version=passive_lsp.__version__):
        self.package, self._host = folder / "passive_lsp", host
        shutil.copytree(Path(passive_lsp.__file__).parent, self.package)
        shutil.copytree(shipped("config"), folder / "config")
        marker = self.package / "__init__.py"
        marker.write_text(marker.read_text().replace(f'"{passive_lsp.__version__}"', f'"{version}"'))

    def run(self, *arguments, **options):
        done = self._host.run(*arguments, env=os.environ | {"PYTHONPATH": str(self.package.parent)}, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def hook(self, event):
        return self.run("hook", "claude", stdin=self._host.payload(event))


def test_an_install_of_the_same_version_uses_the_running_daemon(host, tmp_path):
    pid = host.start().status()["pid"]
    other = Install(tmp_path / "other", host)
    host.break_the_caller()
    assert PYTHON.caller in other.hook("PostToolBatch")
    assert "ration" in other.run("symbols", PYTHON.library)
    assert host.after_tool() == "" and host.status()["pid"] == pid


def test_a_newer_version_replaces_it_once_and_the_conversation_goes_on(host, tmp_path):
    host.start().break_the_caller()
    newer = Install(tmp_path / "newer", host, "0.100.0rc1")
    assert json.loads(newer.run("status", "--json"))["version"] == passive_lsp.__version__
    assert PYTHON.caller in newer.hook("PostToolBatch")
    status = host.status()
    assert (status["version"], status["install"]) == ("0.100.0rc1", str(newer.package))
    assert "still standing" in newer.hook("Stop") and host.status()["pid"] == status["pid"]


def test_an_older_install_is_told_to_upgrade_and_changes_nothing(host, tmp_path):
    pid = host.start().status()["pid"]
    older = Install(tmp_path / "older", host, "0.1.9")
    host.break_the_caller()
    advice = f"Upgrade the passive-lsp in {older.package} to version {passive_lsp.__version__}."
    for event in ("PostToolBatch", "Stop"):
        assert advice in json.loads(older.hook(event))["systemMessage"]
    assert advice in host.run("check", env=os.environ | {"PYTHONPATH": str(older.package.parent)}).stderr
    assert "another version" in older.run("status")
    assert PYTHON.caller in host.after_tool() and host.status()["pid"] == pid


def test_it_is_replaced_when_its_own_code_is_installed_anew_or_removed(host, tmp_path):
    other = Install(tmp_path / "other", host)
    other.hook("SessionStart")
    first = host.status()["pid"]
    (other.package / "__init__.py").touch()
    other.hook("PostToolBatch")
    assert host.status()["pid"] != first and host.status()["install"] == str(other.package)
    shutil.rmtree(other.package)
    host.break_the_caller()
    assert PYTHON.caller in host.after_tool()
    assert host.status()["install"] != str(other.package)


def test_a_request_that_makes_no_sense_is_refused(host):
    pid = host.start().status()["pid"]
    hook = {"host": "claude", "moment": "novelty", "conversation": "claude:s"}
    with DaemonClient(str(host.agent.root), PATIENCE) as client:
        for request, cause in (
            ({"op": "novelty"}, "no operation 'novelty'"),
            ({"op": "tool", "operation": "novelty", "arguments": {}}, "no tool 'novelty'"),
            ({"op": "hook", "hook": hook, "visit": {}, "missed": []}, "Hook"),
        ):
            with pytest.raises(DaemonError, match=cause):
                client.ask(request)
    assert host.status()["pid"] == pid


def test_the_installed_hook_starts_a_daemon_that_imports_nothing_from_the_project(host, monkeypatch):
    host.agent.write("lib/psutil.py", "raise SystemExit('This module belongs to the project.')\n")
    monkeypatch.setenv("PYTHONPATH", str(host.agent.root / "lib"))

    def hook(event):
        payload = host.payload(event).encode()
        return subprocess.run(hook_command("claude"), input=payload, capture_output=True, check=True).stdout

    assert hook("SessionStart") == b""
    host.break_the_caller()
    assert b"1 new error" in hook("PostToolBatch")
