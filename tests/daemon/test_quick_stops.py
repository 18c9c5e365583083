"""What makes a stop quicker than the project's own commands."""

import sys

import pytest

from tests.support.agent import eventually
from tests.support.declared import workflow
from tests.support.platforms import WINDOWS

pytestmark = pytest.mark.skipif(WINDOWS, reason="the slow check is a script with a #! line")

# It stands in for a slow linter: it logs its folder, waits while `hold` exists, and faults each line with "lint".
PYLINT = """#!{python}
import os, time
print(os.getcwd(), file=open("{folder}/runs", "a"), flush=True)
while os.path.exists("{folder}/hold"):
    time.sleep(0.02)
found = [number for number, line in enumerate(open("a.py"), 1) if "lint" in line]
for number in found:
    print(f"a.py:{{number}}:1: E made-up Lint")
raise SystemExit(bool(found))
"""
READ = [{"tool_name": "Read", "tool_input": {"file_path": "a.py"}}]
EDIT = [{"tool_name": "Edit", "tool_input": {"file_path": "a.py"}}]


@pytest.fixture
def slow(host, tmp_path):
    """Returns the folder with the check's files."""
    files = {
        "a.py": "old = 1  # lint\n",
        "node_modules/.bin/pylint": PYLINT.format(python=sys.executable, folder=tmp_path),
    }
    for path, text in (files | workflow("pylint a.py")).items():
        host.agent.write(path, text)
    (host.agent.root / "node_modules/.bin/pylint").chmod(0o755)
    host.start()
    return tmp_path


def test_a_check_runs_when_a_file_is_read_and_then_needs_no_copy_of_the_past(host, slow):
    host.after_tool(tool_calls=READ)
    eventually(lambda: (slow / "runs").exists() and all(one["state"] == "ready" for one in host.status()["servers"]))
    host.agent.append("a.py", "new = 2  # lint\n")
    host.after_tool(tool_calls=EDIT)
    reason = host.context("Stop")
    assert "a.py:2:1" in reason and "a.py:1:1" not in reason
    assert set((slow / "runs").read_text().splitlines()) == {str(host.agent.root.resolve())}


def test_the_first_held_stop_waits_for_no_slow_check_and_the_next_one_does(host, slow):
    (slow / "hold").touch()
    host.agent.append("a.py", "new = 2  # lint\nprint(nowhere)\n")
    host.after_tool(tool_calls=EDIT)
    held = host.hook("Stop")
    assert "a.py:3" in held["hookSpecificOutput"]["additionalContext"] and "Still checking" not in held.get(
        "systemMessage", ""
    )
    (slow / "hold").unlink()
    host.agent.append("a.py", "print(elsewhere)\n")
    host.after_tool(tool_calls=EDIT)
    reason = host.context("Stop", stop_hook_active=True)
    assert "a.py:2:1" in reason and "a.py:4" in reason
