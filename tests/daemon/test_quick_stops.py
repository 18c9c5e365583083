"""What makes a stop quicker than the project's own commands."""

import sys

import pytest

from tests.support.agent import eventually
from tests.support.declared import GO_MOD, tsconfig, with_packages, workflow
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


def states(host, name):
    return [one["state"] for one in host.status()["servers"] if one["name"] == name]


def edit_of(path):
    return [{"tool_name": "Edit", "tool_input": {"file_path": path}}]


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
    host.after_tool(tool_calls=edit_of("a.py"))
    reason = host.context("Stop")
    assert "a.py:2:1" in reason and "a.py:1:1" not in reason
    assert set((slow / "runs").read_text().splitlines()) == {str(host.agent.root.resolve())}


def test_the_first_held_stop_waits_for_no_slow_check_and_the_next_one_does(host, slow):
    (slow / "hold").touch()
    host.agent.append("a.py", "new = 2  # lint\nprint(nowhere)\n")
    host.after_tool(tool_calls=edit_of("a.py"))
    held = host.hook("Stop")
    assert "a.py:3" in held["hookSpecificOutput"]["additionalContext"] and "Still checking" not in held.get(
        "systemMessage", ""
    )
    (slow / "hold").unlink()
    host.agent.append("a.py", "print(elsewhere)\n")
    host.after_tool(tool_calls=edit_of("a.py"))
    reason = host.context("Stop", stop_hook_active=True)
    assert "a.py:2:1" in reason and "a.py:4" in reason


def test_a_syntax_error_waits_for_no_compiler_once_a_quick_check_fails(host, tmp_path):
    files = {".gitignore": "node_modules\n", "src/a.ts": "export const a = [1];\n", **tsconfig()}
    for path, text in (files | workflow("bin/tsc --noEmit", "prettier --check src")).items():
        host.agent.write(path, text)
    host.agent.write("bin/tsc", "#!/bin/sh\nexec sleep 1000\n")
    (with_packages(host.agent).root / "bin/tsc").chmod(0o755)
    host.start().agent.write("src/a.ts", "export const a = [1;\n")
    assert "src/a.ts:1" in host.after_tool(tool_calls=edit_of("src/a.ts"))
    assert "prettier" in host.context("Stop")
    assert "checking" in states(host, "tsc")


def test_a_server_is_not_restarted_for_a_stop_that_the_compiler_holds(host):
    """The compiler does not get to the test, so only a new server could confirm the error there."""
    files = {
        "shop.go": "package shop\n\nfunc Price() int { return 1 }\n",
        "cart.go": "package shop\n\nvar total = Price()\n",
        "shop_test.go": "package shop\n\nvar expected = Price()\n",
    }
    for path, text in (files | GO_MOD | workflow("go build ./...")).items():
        host.agent.write(path, text)
    host.start().agent.replace("shop.go", "Price()", "Price(tax int)")
    assert "shop_test.go:3" in host.after_tool(tool_calls=[{"tool_name": "Bash", "tool_input": {"command": "./edit"}}])
    eventually(lambda: states(host, "go-build") == ["ready"])
    [server] = (one["pid"] for one in host.status()["servers"] if one["name"] == "gopls")
    assert "GoVersion" not in host.run("status").stdout
    assert "cart.go:3" in host.context("Stop")
    assert server in [one["pid"] for one in host.status()["servers"]]
    host.agent.replace("cart.go", "Price()", "Price(0)")
    host.after_tool(tool_calls=edit_of("cart.go"))
    assert "shop_test.go:3" in host.context("Stop", stop_hook_active=True)
