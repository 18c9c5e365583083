"""Two installs share one daemon, and only a newer version or a new build at the same path replaces it."""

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


@pytest.mark.parametrize("version", [passive_lsp.__version__, "0.1.9"])
def test_an_equal_or_older_install_uses_the_running_daemon(host, tmp_path, version):
    pid = host.start().status()["pid"]
    other = Install(tmp_path / "other", host, version)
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
    assert PYTHON.caller in host.context("Stop") and host.status()["pid"] == status["pid"]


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


def test_a_client_of_the_first_release_is_served(host):
    def ask(moment):
        hook = {"host": "claude", "moment": moment, "conversation": "claude:s"}
        request = {"op": "hook", "hook": hook, "root": str(host.agent.root), "build": "/old 1", "seconds": 25}
        return json.loads(host.send(json.dumps(request).encode()))

    pid = host.start().status()["pid"]
    host.break_the_caller()
    assert ask("unheard") == {}
    assert PYTHON.caller in ask("tools")["text"]
    assert host.status()["pid"] == pid


def test_unknown_fields_are_ignored_and_unknown_operations_name_the_daemons_install(host):
    pid = host.start().status()["pid"]
    hook = {"host": "claude", "moment": "tools", "conversation": "claude:s", "novelty": 1}
    with DaemonClient(str(host.agent.root), PATIENCE) as client:
        assert client.ask({"op": "hook", "hook": hook, "novelty": 1}) == {}
        for request in (
            {"op": "novelty"},
            {"op": "tool", "operation": "novelty", "arguments": {}},
            {"op": "tool", "operation": "symbols", "arguments": {"novelty": 1}},
        ):
            with pytest.raises(DaemonError, match=r"from .*passive_lsp, has no \w+ 'novelty'.*`passive-lsp stop`"):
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
