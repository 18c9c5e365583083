"""Reading a file gets its checkers ready for an edit."""

import pytest

from tests.support.agent import eventually

SUBPROJECT = {"tool/pyproject.toml": '[project]\nname = "tool"\nversion = "1"\n', "tool/main.py": "print(1)\n"}
CRATE = {"tool/Cargo.toml": '[package]\nname = "tool"\nversion = "0.1.0"\n', "tool/src/main.rs": "fn main() {}\n"}


def servers_after(host, files, tool, **arguments):
    for path, text in files.items():
        host.agent.write(path, text)
    host.start()
    assert host.after_tool(tool_calls=[{"tool_name": tool, "tool_input": arguments}]) == ""
    return [server["name"] for server in host.status()["servers"] if server["root"].endswith("tool")]


@pytest.mark.parametrize(
    ("tool", "arguments"), [("Read", {"file_path": "tool/main.py"}), ("Bash", {"command": "sed -n 1,9p tool/main.py"})]
)
def test_a_subprojects_checker_starts(host, tool, arguments):
    assert servers_after(host, SUBPROJECT, tool, **arguments) == ["ty"]
    eventually(lambda: all(server["state"] == "ready" for server in host.status()["servers"]))


def test_a_checker_that_runs_the_projects_code_waits_for_an_edit(host):
    assert servers_after(host, CRATE, "Read", file_path="tool/src/main.rs") == []


@pytest.mark.parametrize("setting", ["warm = false", "max_servers = 1"])
def test_nothing_starts_against_the_settings(host, setting):
    files = SUBPROJECT | {"passive-lsp.toml": setting}
    assert servers_after(host, files, "Read", file_path="tool/main.py") == []
