"""The daemon comes and goes; conversations stay."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from passive_lsp.daemon.protocol import MAX_REQUEST_BYTES
from passive_lsp.daemon.store import KEPT_DAYS
from passive_lsp.system.transport import Transport
from tests.support.agent import eventually, is_gone
from tests.support.platforms import HAS_GIT, WINDOWS, needs_git, needs_program, not_on_windows
from tests.support.samples import PYTHON

CALLER = PYTHON.caller


def kill(host):
    pid = host.status()["pid"]
    psutil.Process(pid).kill()
    eventually(lambda: is_gone(pid))


def test_a_hook_starts_the_daemon_and_does_not_leave_it_the_hosts_pipes(host):
    assert host.run("hook", "claude", stdin=host.payload("SessionStart")).returncode == 0
    assert host.status()["pid"] == Transport(str(host.agent.root)).recorded_pid()


def test_racing_hooks_start_one_private_detached_daemon_and_stop_ends_all(host):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: host.hook("SessionStart", session_id=n), range(4)))
    assert (host.state / "daemon.log").read_text().count("daemon.started") == 1
    status = eventually(lambda: (found := host.status())["servers"][0]["state"] == "ready" and found)
    assert len(status["conversations"]) == 4 and status["servers"][0]["memory_mb"] > 0
    daemon = psutil.Process(status["pid"])
    assert psutil.Process() not in daemon.parents()
    if not WINDOWS:  # Modes mean nothing there, and asyncio wakes itself through a connected pair of loopback sockets.
        private = Path(Transport(str(host.agent.root)).address).parent, host.state, *host.state.rglob("*")
        assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in private)
        assert daemon.net_connections("inet") == []
    assert "ty" in host.run("status").stdout
    assert host.run("stop").stdout == "Stopped.\n"
    assert is_gone(status["servers"][0]["pid"]) and not host.status()["running"]


@pytest.mark.parametrize("git", [pytest.param(True, marks=needs_git), False])
def test_a_killed_daemon_repeats_nothing_and_misses_nothing(host, git):
    if not git and HAS_GIT:
        host.agent.remove(".git")
    host.start().agent.write("app.py", "print(one)\n")
    host.agent.write("doomed.py", "print(two)\n")
    assert "app.py:1" in host.after_tool()
    kill(host)
    assert host.hook("SessionStart", source="resume") == {}
    assert host.after_tool() == ""
    kill(host)
    host.break_the_caller()
    host.agent.remove("doomed.py")
    host.agent.replace("attic.py", "# top\n", "")
    text = host.after_tool()
    assert CALLER in text and "Fixed 1; 2 remain" in text and "app.py" not in text and "attic.py:" not in text
    assert "app.py:1" in host.context("Stop")
    kill(host)
    assert host.hook("Stop") == {}


@needs_git
def test_what_git_brought_while_no_daemon_ran_is_old(host):
    host.agent.sh("git switch -qc other && echo 'print(theirs)' > wip.py && git add -A && git commit -qm wip")
    host.agent.sh("git switch -q main")
    host.start().run("stop")
    host.agent.sh("git switch -q other")
    assert host.after_tool() == ""


@pytest.mark.parametrize("damaged", ["conversations/*.json", "parts/*"])
def test_a_damaged_file_is_set_aside_with_a_notice(host, damaged):
    host.start().run("stop")
    for file in host.state.glob(damaged):
        file.write_bytes(file.read_bytes()[:20])
    assert "damaged" in host.after_tool()
    assert len(list(host.state.glob("conversations/*.damaged"))) == 1
    host.run("stop")
    host.break_the_caller()
    text = host.after_tool()
    assert CALLER in text and "damaged" not in text


def test_old_conversations_expire_with_their_texts(host):
    host.start().agent.write("secret.py", "token = 'hush'\n")
    host.after_tool()
    host.run("stop")
    records = list(host.state.glob("conversations/*.json"))
    assert sorted(json.loads(record.read_text())["version"] for record in records) == [2, 3]
    assert any("hush" in part.read_text() for part in host.state.glob("parts/*"))
    for record in records:
        long_ago = record.stat().st_mtime - (KEPT_DAYS + 1) * 86400
        os.utime(record, (long_ago, long_ago))
    host.agent.remove("secret.py")
    host.hook("SessionStart", session_id="later")
    assert not any(record.exists() for record in records)
    assert not any("hush" in part.read_text() for part in host.state.glob("parts/*"))


def test_old_changes_expire_from_a_change_log_that_is_still_in_use(host):
    def logged():
        stored = {file: json.loads(file.read_text()) for file in host.state.glob("conversations/*.json")}
        return next((file, record) for file, record in stored.items() if "steps" in record)

    host.start().agent.write("old.py", "")
    host.after_tool()
    host.run("stop")
    file, record = logged()
    record["steps"][0][0] -= (KEPT_DAYS + 1) * 86400 * 10**9
    file.write_text(json.dumps(record))
    host.start().agent.write("new.py", "")
    host.after_tool()
    assert [change[0] for _, change, *_ in logged()[1]["steps"]] == ["new.py"]


def test_changed_settings_are_noticed_and_broken_ones_are_survived(host):
    host.start().agent.write("app.py", "print(one)\n")
    assert "app.py:1" in host.after_tool()
    host.agent.append("passive-lsp.toml", 'ignore = [{ code = "missing-argument" }]\n')
    host.break_the_caller()
    assert host.after_tool() == ""
    host.agent.append("passive-lsp.toml", "wiat = 3\n")
    host.agent.write("more.py", "print(two)\n")
    assert "more.py:1" in host.after_tool()
    doctor = host.run("doctor")
    assert doctor.returncode == 1 and "Did you mean 'wait'?" in doctor.stdout


def test_it_exits_when_idle(host):
    host.agent.append("passive-lsp.toml", "idle_timeout = 0.5\n")
    host.start()
    eventually(lambda: not host.status()["running"])
    host.break_the_caller()
    assert CALLER in host.after_tool()


def test_a_bad_request_is_refused_and_harms_nothing(host):
    pid = host.start().status()["pid"]
    assert b"at most" in host.send(b"x" * (MAX_REQUEST_BYTES + 1))
    assert b"error" in host.send(b"[]")
    assert host.status()["pid"] == pid


@not_on_windows("a working folder may have at most 260 characters there")
def test_a_very_long_path(host, project):
    deep = host.agent.root.joinpath(*["a long folder name"] * 12)
    deep.mkdir(parents=True)
    (deep / "passive-lsp.toml").write_text("wait = 20\n")
    host.hook("SessionStart", cwd=str(deep))
    (deep / "app.py").write_text("print(nowhere)\n")
    text = host.after_tool(cwd=str(deep))
    host.run("stop", "--root", str(deep))
    assert "\napp.py:1" in text


@needs_program("pyright")
def test_doctor_says_which_server_and_why_and_what_stands_in_the_way(host):
    host.agent.append("pyproject.toml", "[tool.pyright]\n")
    host.agent.append("passive-lsp.toml", '[servers.own]\ncommand = ["own-ls"]\nlanguages = { ".x" = "x" }\n')
    host.agent.write("package.json", "{}")
    host.agent.write("app.ts", "")
    host.run("install", "claude")
    host.start()
    report = json.loads(host.run("doctor", "--json").stdout)
    python, typescript = map({entry["language"]: entry for entry in report["languages"]}.get, ("python", "typescript"))
    assert python["server"] == "pyright" and "pyproject.toml#tool.pyright" in python["why"]
    assert typescript["server"] is None and any("npm install" in problem for problem in report["problems"])
    assert "own-ls" in report["needs_trust"][0]
    hooks = {entry["host"]: (bool(entry["installed_in"]), bool(entry["last_fired"])) for entry in report["hooks"]}
    assert (hooks["claude"], hooks["codex"]) == ((True, True), (False, False))


@not_on_windows("it fills the disk with a resource limit, which Windows lacks")
def test_a_full_disk_loses_and_repeats_nothing(host):
    host.start()
    daemon = psutil.Process(host.status()["pid"])
    usual = daemon.rlimit(psutil.RLIMIT_FSIZE)
    daemon.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))  # every write to a file now fails
    host.break_the_caller()
    assert "1 new error" in host.after_tool()
    assert host.after_tool() == ""
    daemon.rlimit(psutil.RLIMIT_FSIZE, usual)
    host.run("stop")
    assert host.after_tool() == ""
