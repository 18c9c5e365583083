"""What a formatter's run over a whole project costs, through the real hook. One of its files also gets a new error."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from passive_lsp.daemon.client import DaemonClient
from passive_lsp.daemon.stop import stop
from tests.benchmarks.common import downloads
from tests.benchmarks.speed.rounds import Row, milliseconds, timed
from tests.support.agent import PATIENCE, Agent, eventually
from tests.support.harness import daemon_status, temporary_home

FILES = 2000
GOAL = 5.0  # seconds of the daemon's own processor time
RELEASES = {
    "Django": lambda: downloads.sdist("django==5.1.4"),
    "Ansible's collections": lambda: downloads.wheel("ansible==9.13.0"),
}
_SCRIPTS = Path(sys.executable).parent
_RESTYLE = ["format", "--isolated", "--no-cache", "--line-length=100", "--config=format.quote-style='single'"]
_PLANTED = "name_that_was_never_defined"


def formatter(_):
    for name, download in RELEASES.items():
        with temporary_home() as folder:
            agent, files = _project(download(), folder)
            try:
                yield _measure(name, agent, files)
            finally:
                stop(agent.root)


def _project(release, folder):
    """The release's Python files, up to the last of the first `FILES` that the formatter would change."""
    listed = subprocess.run(
        [_SCRIPTS / "ruff", *_RESTYLE, "--check", "--output-format=concise"],
        cwd=release,
        capture_output=True,
        text=True,
    )
    changed = sorted(
        {line.partition(":")[0] for line in listed.stdout.splitlines() if ".py:" in line and "reformat" in line}
    )
    assert len(changed) >= FILES, len(changed)
    sources = (file.relative_to(release).as_posix() for file in release.rglob("*.py"))
    files = {path: (release / path).read_bytes() for path in sources if path <= changed[FILES - 1]}
    agent = Agent(folder / "project", files | {"ty.toml": ""})
    agent.make_venv()
    return agent, changed[:FILES]


def _greet(root):
    with DaemonClient(str(root), PATIENCE) as client:
        client.ask({"op": "greet"})


def _measure(name, agent, files):
    def hook(event, **fields):
        payload = json.dumps({"session_id": "s", "cwd": str(agent.root), "hook_event_name": event, **fields})
        command = [_SCRIPTS / "passive-lsp", "hook", "claude"]
        return subprocess.run(command, input=payload, capture_output=True, text=True, timeout=PATIENCE).stdout

    def is_idle():
        time.sleep(0.5)  # Each question costs the daemon time too.
        return all(server["state"] == "ready" for server in daemon_status(agent.root)["servers"])

    def turn_and_stop():
        told = hook("PostToolBatch", tool_calls=[{"tool_name": "Bash", "tool_input": {"command": "ruff format ."}}])
        return told, hook("Stop")

    hook("SessionStart")
    eventually(is_idle, PATIENCE)
    formatting = timed(lambda: subprocess.run([_SCRIPTS / "ruff", *_RESTYLE, "-q", *files], cwd=agent.root, check=True))
    agent.append(files[FILES // 2], f"\n{_PLANTED}\n")
    daemon = psutil.Process(daemon_status(agent.root)["pid"])
    began, answers = sum(daemon.cpu_times()[:2]), []
    with ThreadPoolExecutor() as pool:
        hooks = pool.submit(turn_and_stop)
        while not hooks.done():
            answers.append(timed(lambda: _greet(agent.root)))
            time.sleep(0.5)
    told, held = hooks.result()
    eventually(is_idle, PATIENCE)
    seconds = sum(daemon.cpu_times()[:2]) - began
    assert _PLANTED in held and "1 error still standing" in held, held
    remark = (
        f"the error was told {'in the turn' if _PLANTED in told else 'at the stop'}; "
        f"another caller waited at most {milliseconds(max(answers))}"
    )
    return Row(f"Formatting {FILES:,} files, {name}", seconds, "the formatter", formatting, 0, GOAL, remark)
