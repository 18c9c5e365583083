"""Hosts on Windows spell one path in several ways, and all of them must reach one conversation at one root."""

import json

from passive_lsp.daemon.stop import stop
from passive_lsp.hosts import effects
from passive_lsp.hosts.folders.routing import HookRoots
from tests.support.platforms import windows_only
from tests.support.samples import PYTHON

pytestmark = windows_only


def as_git_bash(path):
    return f"/{path.drive[0].lower()}{path.as_posix()[2:]}"


def test_every_spelling_reaches_one_conversation_in_utf8(host):
    root = host.start().agent.root
    for number, spell in enumerate([as_git_bash, lambda path: str(path).swapcase()]):
        name = f"Café/漢{number}.py"
        host.agent.write(name, "first = größe\r\n")
        call = {"tool_name": "Write", "tool_input": {"file_path": spell(root / name)}}
        payload = json.loads(host.payload("PostToolBatch", cwd=spell(root), tool_calls=[call]))
        done = host.run("hook", "claude", stdin=f"\ufeff{json.dumps(payload, ensure_ascii=False)}\r\n")
        assert done.stdout.isascii()  # PowerShell may take it through the code page.
        [told] = [
            line
            for line in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"].splitlines()
            if "error ty" in line
        ]
        assert told.startswith(f"{name}:1:") and "größe" in told
    assert "Café/漢0.py:1" in host.run("check", "café").stdout


def test_a_folder_that_a_command_names_joins_with_forward_slashes(host, project):
    other = project(PYTHON.files | {"passive-lsp.toml": "wait = 20\n"})
    host.start()
    try:
        call = {"tool_name": "Bash", "tool_input": {"command": f"cd {as_git_bash(other.root)} && ls"}}
        assert host.after_tool(tool_calls=[call]) == ""
        other.replace(PYTHON.library, *PYTHON.widen)
        call = {"tool_name": "PowerShell", "tool_input": {"command": rf"Set-Content {other.root}\zoo\feed.py $text"}}
        assert f"../{other.root.name}/{PYTHON.caller}" in host.after_tool(tool_calls=[call])
    finally:
        stop(other.root)


def test_a_root_on_another_drive_is_named_in_full(tmp_path):
    route = HookRoots({"moment": "open", "conversation": "c"}, {"cwd": str(tmp_path)}, None)
    assert route.shown_as(r"Q:\work\zoo") == "Q:/work/zoo"


def test_a_word_that_looks_like_a_network_path_is_not_looked_up(tmp_path, monkeypatch):
    looked_up = []
    monkeypatch.setattr(effects, "_folder_of", lambda path, since: looked_up.append(path))
    effects.named_folders(["//TODO/later", r"\\d\w", "pens"], [str(tmp_path)], 0)
    assert looked_up == [str(tmp_path / "pens")]
