"""`install --shared`, in a teammate's clone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from passive_lsp.catalog.trust.record import Trust
from passive_lsp.cli import main
from passive_lsp.hosts import NAMES
from passive_lsp.hosts.install import command, settings_file, shared_line
from passive_lsp.system.paths import find_program
from tests.support.agent import PATIENCE, SERVERS
from tests.support.platforms import not_on_windows
from tests.support.samples import PYTHON

pytestmark = not_on_windows("the tests run sh and git")
PROGRAM = Path(sys.executable).with_name("passive-lsp")
SHELLS = {
    "sh": ["/bin/sh", "-c"],
    "bash": ["bash", "-c"],
    "zsh": [SERVERS / "shells/env/bin/zsh", "-c"],
    "fish": [SERVERS / "shells/env/bin/fish", "-c"],
    "pwsh": ["pwsh", "-NoProfile", "-NonInteractive", "-Command"],
}


@pytest.fixture
def clone(host, untrusted, tmp_path):
    assert host.run("install", "claude", "--shared").returncode == 0
    for record in host.state.glob("trusted.json"):
        record.unlink()
    (tools := tmp_path / "home/.local/bin").mkdir(parents=True)
    (tools / "passive-lsp").symlink_to(PROGRAM)
    return host


def fire(host, event, shell="sh", file=".claude/settings.json", **fields):
    line = json.loads((host.agent.root / file).read_text())["hooks"][event][0]["hooks"][0]["command"]
    program, *options = SHELLS[shell]
    done = subprocess.run(
        [find_program(str(program)), *options, line],
        input=host.payload(event, **fields),
        cwd=host.agent.root,
        env=os.environ | {"PATH": "/usr/bin:/bin", "TMPDIR": os.environ["HOME"]},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}")


def status(host):
    return subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=host.agent.root, text=True).split()[
        1::2
    ]


@pytest.mark.parametrize("shell", SHELLS)
def test_each_shell_finds_the_program_or_says_once_that_it_is_missing(clone, shell):
    assert fire(clone, "SessionStart", shell, source="startup") == {}
    clone.break_the_caller()
    assert PYTHON.caller in fire(clone, "PostToolBatch", shell)["hookSpecificOutput"]["additionalContext"]

    Path("~/.local/bin/passive-lsp").expanduser().unlink()
    assert "uv tool install" in fire(clone, "SessionStart", shell, source="startup")["systemMessage"]
    assert fire(clone, "SessionStart", shell, source="compact") == fire(clone, "Stop", shell) == {}
    assert "systemMessage" in fire(clone, "SessionStart", shell, session_id="another")


@pytest.mark.parametrize("shell", SHELLS)
def test_each_shell_passes_over_the_part_for_cmd(host, shell):
    host.run("install", "qwen", "--shared")
    Path.home().mkdir()
    assert "uv tool install" in fire(host, "Stop", shell, file=".qwen/settings.json")["systemMessage"]
    assert status(host) == [".qwen/settings.json"]


@pytest.mark.parametrize("scope", [[], ["--shared"]])
def test_cursor_on_windows_gives_the_payload_through_a_pipeline(clone, scope, monkeypatch, tmp_path):
    def fire(event):
        [handler] = json.loads((clone.agent.root / ".cursor/hooks.json").read_text())["hooks"][event]
        (file := tmp_path / "payload.json").write_text(clone.payload(event, tool_name="Shell"))
        script = f"Get-Content -LiteralPath '{file}' -Raw | & {{ $input | {handler['command']} }}"
        variables = os.environ | {"PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path)}
        arguments = [find_program("pwsh"), *SHELLS["pwsh"][1:], script]
        return subprocess.check_output(arguments, stdin=subprocess.DEVNULL, env=variables, text=True)

    monkeypatch.setattr(command, "SHELL", command.POWERSHELL)
    main(["install", "cursor", "--root", str(clone.agent.root), *scope])
    fire("beforeSubmitPrompt")
    clone.break_the_caller()
    assert PYTHON.caller in fire("postToolUse")
    if scope:
        Path("~/.local/bin/passive-lsp").expanduser().unlink()
        assert ["uv tool install" in fire("postToolUse") for _ in range(2)] == [True, False]


def test_settings_are_approved_as_they_were_when_the_conversation_began(clone):
    def stop_runs(name, **session):
        clone.agent.append("keeper.py", "\n")
        fire(clone, "PostToolBatch", **session)
        fire(clone, "Stop", **session)
        return clone.agent.root.with_name(name).exists()

    def name_program(name):
        clone.agent.write("passive-lsp.toml", f'stop_checks = ["touch {clone.agent.root.with_name(name)}"]\n')

    name_program("teams")
    fire(clone, "SessionStart", source="startup")
    assert stop_runs("teams")

    name_program("agents")
    for source in ("compact", "resume", "startup"):
        fire(clone, "SessionStart", source=source)
    fire(clone, "UserPromptSubmit", prompt="Go on.")
    fire(clone, "SubagentStart", agent_id="helper")
    fire(clone, "SessionStart", source="resume", session_id="from-elsewhere")
    fire(clone, "UserPromptSubmit", prompt="I have installed it now.", session_id="half-over")
    assert not stop_runs("agents")

    fire(clone, "SessionStart", source="startup", session_id="next")
    assert stop_runs("agents", session_id="next")


@pytest.mark.parametrize(("name", "events"), [("cline", ["agent_start", "tool_call"]), ("cursor", ["sessionStart"])])
@pytest.mark.parametrize("began_without_program", [False, True])
def test_hosts_that_do_not_await_the_start_approve_too(clone, name, events, began_without_program):
    clone.agent.write("passive-lsp.toml", 'stop_checks = ["true"]\n')
    clone.run("install", name, "--shared")
    clone.agent.sh("git add -A && git commit -qm hooks")
    if began_without_program:
        clone.agent.write(Path.home() / ".cache/passive-lsp-told", "s\n")
    for event in events:
        clone.run("hook", name, "--shared", stdin=clone.payload(event, tool_name="editor"))
    assert (clone.run("trust").returncode == 0) != began_without_program


def test_a_file_with_the_persons_own_settings_is_not_left_for_a_pull_to_overwrite(host):
    host.agent.write(".gemini/settings.json", '{"mcpServers": {}}')
    assert "--user" in host.run("install", "gemini").stdout
    assert status(host) == [".gemini/settings.json"]


def test_it_trusts_no_folder_that_lacks_it_and_none_that_was_revoked(clone):
    root, users = clone.agent.root, settings_file("claude", clone.agent.root, user=True)
    users.parent.mkdir()
    (root / ".claude/settings.json").rename(users)
    fire(clone, "SessionStart", file=users)
    assert not Trust(root).is_trusted

    users.rename(root / ".claude/settings.json")
    fire(clone, "SessionStart", session_id="second")
    assert Trust(root).is_trusted

    clone.run("trust", "--revoke")
    fire(clone, "SessionStart", session_id="third")
    assert not Trust(root).is_trusted


def test_beside_a_personal_hook_each_event_is_answered_once(clone):
    clone.run("install", "claude")
    files = [".claude/settings.json", ".claude/settings.local.json"]
    for file in files:
        fire(clone, "SessionStart", file=file)
    clone.break_the_caller()
    # In the last round the personal hook is still installed, but the host no longer runs it.
    for number, order in enumerate([files, files[::-1], files[:1]]):
        clone.agent.append("keeper.py", f"mistake_{number}\n")
        assert [bool(fire(clone, "PostToolBatch", file=file)) for file in order] == [True, False][: len(order)]
        assert [bool(fire(clone, "Stop", file=file)) for file in order] == [True, False][: len(order)]


def test_doctor_and_uninstall_know_both(clone):
    clone.run("install", "claude")
    hooks = json.loads(clone.run("doctor", "--json").stdout)["hooks"][0]
    assert (len(hooks["installed_in"]), hooks["is_shared"], hooks["passed_trial"]) == (2, True, True)
    assert "`passive-lsp uninstall claude --shared`" in clone.run("uninstall", "claude").stdout
    assert status(clone) == [".claude/settings.json"]
    clone.run("uninstall", "claude", "--shared")
    assert status(clone) == []


@pytest.mark.parametrize("name", NAMES)
def test_git_sees_the_teams_hooks_and_no_personal_ones(host, name):
    root, exclude = host.agent.root, host.agent.root / ".git/info/exclude"
    before, file = exclude.read_text(), settings_file(name, root, user=False, shared=True)
    host.run("install", name)
    assert status(host) == []

    host.run("install", name, "--shared")
    assert file.relative_to(root).as_posix() in status(host)
    text = file.read_text()
    assert not any(str(own) in text for own in (PROGRAM.parent, root, Path.home()))

    for action in ("install", "uninstall"):
        host.run(action, name)
        assert file.read_text() == text
    host.run("uninstall", name, "--shared")
    assert (status(host), exclude.read_text()) == ([], before)


@pytest.mark.parametrize(
    ("url", "named"),
    [
        ("https://keeper:secret@example.invalid/zoo.git", "git+https://example.invalid/zoo.git"),
        ("ssh://git@example.invalid/zoo.git", "git+ssh://git@example.invalid/zoo.git"),
        ("file:///home/keeper/zoo", "git+URL"),
        ("https://example.invalid/$(reboot)'", "git+URL"),
    ],
)
def test_the_notice_names_our_repository_without_a_login(url, named, tmp_path, monkeypatch):
    (record := tmp_path / "passive_lsp-1.dist-info").mkdir()
    (record / "direct_url.json").write_text(json.dumps({"url": url, "vcs_info": {"vcs": "git"}}))
    monkeypatch.syspath_prepend(tmp_path)
    assert f"uv tool install {named}" in shared_line.for_sh("claude", "SessionStart")
