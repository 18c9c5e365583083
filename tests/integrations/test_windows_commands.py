"""The lines that `install` writes on Windows. PowerShell runs them here as it would there."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp.cli import main
from passive_lsp.hosts.install import advice, command, hook_files, settings_file
from passive_lsp.system.paths import find_program
from tests.support.platforms import windows_only

SHELL_HOSTS = ("claude", "codex", "gemini", "copilot", "qwen")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "SHELL", command.POWERSHELL)
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def powershell():
    if not (program := find_program("pwsh")):
        pytest.skip("PowerShell is not installed. `make servers` installs it with micromamba, but not under Wine.")

    def run(line, stdin=b""):
        quiet = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        arguments = [program, "-NoProfile", "-NonInteractive", "-Command", line]
        done = subprocess.run(arguments, input=stdin, env=quiet, capture_output=True)
        return done.returncode, done.stdout, done.stderr

    return run


def last_handler(host, root):
    *_, [entry] = json.loads(settings_file(host, root, user=False).read_bytes())["hooks"].values()
    return entry["hooks"][0] if "hooks" in entry else entry


@pytest.mark.parametrize(
    ("host", "key", "rest"),
    [
        ("claude", "command", {"shell": "powershell", "timeout": 130}),
        ("qwen", "command", {"shell": "powershell", "timeout": 130}),
        ("codex", "command", {"timeout": 130}),
        ("gemini", "command", {"timeout": 130_000}),
        ("copilot", "powershell", {"timeoutSec": 130}),
    ],
)
def test_each_host_gets_a_line_for_powershell(host, key, rest, root, monkeypatch):
    monkeypatch.setattr(sys, "executable", r"C:\Zoë's env\python.exe")
    main(["install", host])
    line = rf"try {{ & 'C:\Zoë''s env\python.exe' -E -P -m passive_lsp hook {host} 2>$null }} catch {{}}; exit 0"
    assert last_handler(host, root) == {"type": "command", key: line, **rest}
    assert r"run C:\Zoë's env\python.exe, which is gone" in advice(host, root)[0]
    assert main(["uninstall", host]) == 0
    assert [path.name for path in root.iterdir()] == [".git"]


@given(st.text(st.characters(min_codepoint=32) | st.sampled_from("'\u2019\u2018 }"), min_size=1))
def test_any_interpreter_is_read_back(program):
    assert command.program_of(command.shell_line([program, *command.hook_command("pi")[1:]])) == program


@pytest.mark.parametrize("host", SHELL_HOSTS)
@pytest.mark.parametrize("shells", [("bash", "powershell"), ("powershell", "bash")])
def test_hooks_for_another_systems_shell_are_named_and_replaced(host, shells, root, monkeypatch):
    """Windows and WSL can share a project, and the first release wrote a line for bash on Windows too."""
    other, own = shells
    monkeypatch.setattr(command, "SHELL", own)
    main(["install", host])
    fresh = last_handler(host, root)
    monkeypatch.setattr(command, "SHELL", other)
    main(["install", host])
    monkeypatch.setattr(command, "SHELL", own)

    assert hook_files(host, root) and "another system's shell" in advice(host, root)[0]
    main(["install", host])
    assert last_handler(host, root) == fresh
    assert "shell" not in str(advice(host, root))


@pytest.mark.real
def test_the_hook_gets_its_input_and_gives_its_reply_whatever_the_path(powershell, tmp_path):
    program = tmp_path / "Zoë's \u2019 [1] $env `n (x86) %PATH% 漢" / "python"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$@"; cat; echo noise >&2; exit 2')
    program.chmod(0o755)
    payload = json.dumps({"cwd": "é漢" * 5000}, ensure_ascii=False).encode() + b"\n"

    result = powershell(command.shell_line([str(program), *command.hook_command("codex")[1:]]), payload)

    assert result == (0, b"-E -P -m passive_lsp hook codex\n" + payload, b"")


@pytest.mark.real
def test_the_line_is_silent_when_the_interpreter_is_gone(powershell):
    line = command.shell_line([str(Path("gone/python").absolute()), *command.hook_command("gemini")[1:]])
    # Gemini CLI adds this to every hook.
    assert powershell(f"{line}; if ($LASTEXITCODE -ne 0) {{ exit $LASTEXITCODE }}") == (0, b"", b"")


@windows_only
@pytest.mark.parametrize("scope", [[], ["--shared"]])
def test_cmd_runs_droids_hooks(scope, root, tmp_path, monkeypatch):
    def fire(folder):
        line = json.loads((root / ".factory/hooks.json").read_text())["SessionStart"][0]["hooks"][0]["command"]
        variables = os.environ | {"PATH": os.pathsep.join([str(folder), str(Path(os.environ["COMSPEC"]).parent)])}
        done = subprocess.run(f"cmd.exe /d /s /c {line}", env=variables, input="", capture_output=True, text=True)
        assert done.returncode == 0
        return done.stdout.strip()

    (folder := tmp_path / "my tools").mkdir()
    (folder / "passive-lsp.cmd").write_text("@echo %*& exit 0")
    monkeypatch.setattr(sys, "executable", str(folder / "passive-lsp.cmd"))
    main(["install", "droid", *scope])
    assert "hook droid" in fire(folder)
    assert not scope or "uv tool install" in json.loads(fire(tmp_path))["systemMessage"]
