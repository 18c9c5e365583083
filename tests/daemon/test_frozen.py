"""A frozen daemon is replaced, a busy one is not, and no other process is ever signalled."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest

from passive_lsp.daemon import stop as stopping
from passive_lsp.daemon.client import DaemonError
from passive_lsp.system.exclusive import try_lock
from passive_lsp.system.transport import Transport
from tests.support.agent import PATIENCE, eventually, is_gone
from tests.support.platforms import WINDOWS
from tests.support.samples import PYTHON

# Python runs a signal's handler on the main thread, which is where the daemon's loop turns.
ON_SIGNAL = """
import _thread, os, signal, subprocess, sys, threading, time

def compute(seconds=8 if os.name == "nt" else 5):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        pass

def hold_up_the_loop(*_):
    os.rename({trigger!r}, {marker!r})
    {action}

def await_trigger():
    while not os.path.exists({trigger!r}):
        time.sleep(0.02)
    _thread.interrupt_main(signal.SIGABRT)

if "passive_lsp.daemon" in sys.orig_argv and not os.path.exists({marker!r}):
    signal.signal(signal.SIGABRT, hold_up_the_loop)
    start = lambda: threading.Thread(target=await_trigger, daemon=True).start()
    os.register_at_fork(after_in_child=start) if hasattr(os, "fork") else start()
"""


@pytest.fixture
def held_up(host, tmp_path, monkeypatch):
    """`held_up(action)` starts a daemon, and has its loop run that line of Python."""

    def start(action):
        (site := tmp_path / "site").mkdir()
        code = ON_SIGNAL.format(action=action, trigger=str(site / "begin"), marker=str(site / "began"))
        (site / "sitecustomize.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        daemon = ready_daemon(host)
        (site / "begin").touch()
        eventually((site / "began").exists)
        return daemon

    return start


def ready_daemon(host):
    host.start()
    status = eventually(lambda: (found := host.status())["servers"][0]["state"] == "ready" and found)
    return psutil.Process(status["pid"])


def late_text(host):
    """Under Wine on a busy machine, the new daemon may not be ready within the time of the hook that started it."""
    return host.after_tool() if WINDOWS else ""


def test_racing_hooks_replace_a_suspended_daemon_once_with_its_servers_and_lose_no_text(host):
    daemon = ready_daemon(host)
    tree = [daemon, *daemon.children(recursive=True)]
    for process in tree:
        process.suspend()
    host.break_the_caller()
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: host.after_tool(), range(4)))
    assert len(tree) > 2 and all(is_gone(process.pid) for process in tree)
    assert sum(PYTHON.caller in text for text in (*texts, late_text(host))) == 1
    assert (host.state / "daemon.log").read_text().count("daemon.started") == 2


def test_a_blocked_loop_is_replaced(host, held_up):
    daemon = held_up("threading.Event().wait()")
    host.break_the_caller()
    text = host.after_tool()
    assert is_gone(daemon.pid) and PYTHON.caller in text + late_text(host)


@pytest.mark.parametrize(
    "action", ["compute()", "subprocess.run([sys.executable, '-c', 'import sitecustomize as s; s.compute()'])"]
)
def test_a_loop_that_computes_or_waits_for_a_working_program_is_left_alone(host, held_up, action):
    daemon = held_up(action)
    host.break_the_caller()
    assert PYTHON.caller in host.after_tool() and host.status()["pid"] == daemon.pid


def test_a_daemon_that_waits_for_a_silent_server_is_left_alone(host):
    host.agent.write("passive-lsp.toml", "wait = 4\n")
    daemon = ready_daemon(host)
    for process in daemon.children(recursive=True):
        process.suspend()
    host.break_the_caller()
    assert PYTHON.caller not in host.after_tool() and host.status()["pid"] == daemon.pid
    for process in daemon.children(recursive=True):
        process.resume()


def test_status_and_doctor_report_it_and_a_tool_replaces_it_though_its_queue_is_full(host):
    daemon = ready_daemon(host)
    daemon.suspend()
    with ThreadPoolExecutor() as pool:
        status, doctor = pool.submit(host.status), pool.submit(host.run, "doctor", "--json")
    assert status.result()["frozen"] and status.result()["pid"] == daemon.pid
    assert any("is frozen" in problem for problem in json.loads(doctor.result().stdout)["problems"])
    assert daemon.is_running() if WINDOWS else daemon.status() == psutil.STATUS_STOPPED  # Wine shows no suspension.
    with ExitStack() as queue:
        with suppress(BlockingIOError, ConnectionRefusedError):
            while True:
                queue.enter_context(closing(Transport(str(host.agent.root)).connect()))
        assert "ration" in host.run("symbols", PYTHON.library).stdout
    assert "was frozen" in json.loads(host.run("doctor", "--json").stdout)["last_failure"]["cause"]


def test_a_daemon_that_froze_while_it_ended_does_not_block_the_next(host):
    daemon = ready_daemon(host)
    daemon.suspend()
    Transport(str(host.agent.root)).stop_listening()
    host.break_the_caller()
    text = host.after_tool()
    assert is_gone(daemon.pid) and PYTHON.caller in text + late_text(host)


def test_an_endless_loop_ends_the_daemon(host, held_up):
    daemon = held_up("import passive_lsp.daemon.server as s; s._SPIN_SECONDS = 0.5; s._heartbeat(); compute(600)")
    eventually(lambda: is_gone(daemon.pid))


def test_stop_lets_a_suspended_daemon_end_in_order(host):
    daemon = ready_daemon(host)
    daemon.suspend()
    assert host.run("stop").stdout == "Stopped.\n" and is_gone(daemon.pid)
    assert "daemon.ending" in (host.state / "daemon.log").read_text()


def test_stop_kills_a_blocked_daemon_and_its_servers(host, held_up):
    daemon = held_up("threading.Event().wait()")
    tree = [daemon, *daemon.children(recursive=True)]
    assert host.run("stop").stdout == "Stopped.\n"
    assert all(is_gone(process.pid) for process in tree)


def test_stop_does_not_signal_whatever_has_the_recorded_pid_now(host, tmp_path, monkeypatch):
    monkeypatch.setattr(stopping, "_STARTING_SECONDS", 0.1)
    other_daemon = ready_daemon(host)
    lock_file = Path(Transport(str(tmp_path)).lock_path)
    with (
        subprocess.Popen([sys.executable, "-c", "open(0).read()"], stdin=subprocess.PIPE) as stranger,
        lock_file.open("w") as lock,
    ):
        lock_file.write_text(str(stranger.pid))
        assert not stopping.stop(tmp_path)
        assert try_lock(lock.fileno())
        for recorded in (stranger.pid, other_daemon.pid, os.getpid(), "", "junk", 9999999999):
            lock_file.write_text(str(recorded))
            with pytest.raises(DaemonError, match="Nothing was stopped"):
                stopping.stop(tmp_path)
        stranger.communicate(timeout=PATIENCE)
    assert stranger.returncode == 0 and host.status()["pid"] == other_daemon.pid
