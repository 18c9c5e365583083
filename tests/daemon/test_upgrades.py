"""An upgraded package has an author like any other change, also across a restart."""

import pytest

from passive_lsp.daemon.stop import stop
from tests.support.packages import pip_install

COMMAND = [{"tool_name": "Bash", "tool_input": {"command": "pip install -U crate-scales"}}]


@pytest.fixture
def packages(host):
    pip_install(packages := host.agent.make_venv(), "1")
    host.agent.write("app.py", "import scales\n\nscales.weigh(1)\n")
    host.start().agent.write("plain.py", "print(nowhere)\n")
    assert "plain.py:1" in host.after_tool()
    host.agent.remove("plain.py")
    host.after_tool()
    assert host.hook("Stop") == {}
    return packages


@pytest.mark.parametrize("restart", ["never", "before", "after"])
def test_the_agent_s_upgrade_holds_the_stop(host, packages, restart):
    host.hook("UserPromptSubmit", prompt="Upgrade the scales.")
    if restart == "before":
        stop(host.agent.root)
    pip_install(packages, "2")
    assert "app.py:3" in host.after_tool(tool_calls=COMMAND)
    if restart == "after":
        stop(host.agent.root)
    assert "app.py:3" in host.context("Stop")


@pytest.mark.parametrize("restart", [False, True])
def test_a_person_s_upgrade_holds_nothing(host, packages, restart):
    if restart:
        stop(host.agent.root)
    pip_install(packages, "2")
    host.hook("UserPromptSubmit", prompt="Go on.")
    host.agent.append("app.py", "print(1)\n")
    assert "app.py:3" not in host.after_tool()
    assert host.hook("Stop") == {}
