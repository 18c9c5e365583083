"""mypy's daemon answers in turns, and mypy itself decides the stop."""

import os
import sys
import sysconfig

import pytest
from structlog.testing import capture_logs

from tests.support.agent import PATIENCE, eventually, places
from tests.support.declared import workflow

pytestmark = pytest.mark.real

FILES = {"mypy.ini": "[mypy]\nfiles = .\n", "feed.py": "def feed(n: int) -> None: ...\n"}
FILES["keeper.py"] = "from feed import feed\n\nfeed(80)\n"
# While the file `lie` exists, the daemon adds an error, and while `hold` does, mypy waits.
WRAPPER = """#!{python}
import os, subprocess, sys, time
while "{name}" == "mypy" and os.path.exists("{folder}/hold"):
    time.sleep(0.02)
code = subprocess.call(["{scripts}/{name}", *sys.argv[1:]])
if "run" in sys.argv and os.path.exists("{folder}/lie"):
    print("keeper.py:1:1: error: Made up  [misc]")
    code = 1
sys.exit(code)
"""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    (folder := tmp_path / "programs").mkdir()
    for name in ("mypy", "dmypy"):
        script = WRAPPER.format(python=sys.executable, name=name, folder=folder, scripts=sysconfig.get_path("scripts"))
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return folder


def with_daemon(project, files=FILES):
    with capture_logs() as events:
        agent = project(files).start(wait=PATIENCE).warmed()
        eventually(lambda: any(event["event"] == "mypy_daemon.ready" for event in events), PATIENCE)
    return agent


@pytest.mark.parametrize("declared", [{}, workflow("mypy .")], ids=["configured", "declared"])
def test_a_turn_does_not_wait_for_mypy_but_a_stop_does(project, programs, declared):
    agent = with_daemon(project, FILES | declared)
    (programs / "hold").touch()
    agent.replace("feed.py", "n: int", "n: int, age: int")
    assert places(agent.chat.before_turn()) == ["keeper.py:3"]
    assert agent.chat.before_stop(wait=0.5) is None and agent.chat.unchecked()[0].pending
    (programs / "hold").unlink()
    assert places(agent.stop()) == ["keeper.py:3"]
    agent.replace("keeper.py", "80", "80, 3")
    assert agent.chat.before_turn().fixed == 1
    assert agent.stop() is None


def test_what_only_the_daemon_finds_holds_no_stop(project, programs):
    agent = with_daemon(project)
    (programs / "lie").touch()
    (programs / "hold").touch()
    agent.append("keeper.py", "feed(90)\n")
    assert places(agent.chat.before_turn()) == ["keeper.py:1"]
    (programs / "hold").unlink()
    assert agent.stop() is None and not agent.chat.unchecked()


def test_a_daemon_that_differs_from_the_start_is_not_heard(project, programs):
    (programs / "lie").touch()
    with capture_logs() as events:
        agent = project(FILES).start(wait=PATIENCE).warmed()
        eventually(lambda: any(event["event"] == "mypy_daemon.failed" for event in events), PATIENCE)
    agent.append("keeper.py", "feed('')\n")
    assert places(agent.chat.before_turn()) == ["keeper.py:4"]


def test_an_edit_that_keeps_the_size_and_the_second_is_seen(project, programs):
    agent = with_daemon(project)
    before = (agent.root / "keeper.py").stat()
    agent.replace("keeper.py", "80", "''")
    os.utime(agent.root / "keeper.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert places(agent.chat.before_turn()) == ["keeper.py:3"]
