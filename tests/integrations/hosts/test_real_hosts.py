"""`passive-lsp install`, then a real host with a scripted model. What counts is what the model is sent."""

import json
import os
import signal
from contextlib import ExitStack

import pytest
from attrs import evolve

from tests.integrations.hosts.drivers import CLI, Claude, Codex, Copilot, Gemini, Opencode, OpencodeServer, Pi, Qwen
from tests.integrations.hosts.models import Call, Model
from tests.support.samples import PYTHON

FILES = PYTHON.files | {
    "passive-lsp.toml": "wait = 20\n",
    "zoo/water.py": "def litres(days: int) -> int:\n    return days * 3\n",
    "plumber.py": "from zoo.water import litres\n\nTANK = litres(7)\n",
    "zoo/straw.py": "def bales(pens: int) -> int:\n    return pens\n",
    "farmer.py": "from zoo.straw import bales\n\nORDER = bales(2)\n",
}
MEND_CALLER = "sed -i.bak s/80/80,2/ keeper.py"


def widen(path, parameter):
    return f"sed -i.bak 's/{parameter}: int/&, extra: int/' {path}"


@pytest.fixture
def start(project, tmp_path):
    with ExitStack() as stack:

        def start(driver, *install_options):
            host = driver(project(FILES).root, tmp_path, stack.enter_context(Model()))
            stack.callback(host.cli, "stop")
            host.cli("install", host.name, *install_options)
            return host

        yield start


def told(place, before, after):
    """Whether the request *after* names *place* once more than the one before it."""
    return after.count(place) == before.count(place) + 1


@pytest.mark.parametrize("driver", [Claude, Codex, Gemini, OpencodeServer, Copilot, Qwen, Pi])
def test_the_next_request_holds_what_each_edit_broke(start, driver):
    host = start(driver)
    daemons = []

    def daemon():
        return json.loads(host.cli("status", "--json"))["pid"]

    def kill_daemon_and_edit():
        daemons.append(daemon())
        os.kill(daemons[0], signal.SIGKILL)
        return host.shell(widen("zoo/straw.py", "pens"))

    requests = host.play(
        host.shell(widen(PYTHON.library, "weight")),
        host.read("zoo/water.py"),
        host.edit("zoo/water.py", "def litres(days: int) -> int:", "def litres(days: int, heat: int) -> int:"),
        kill_daemon_and_edit,
        "Done.",
        "Done, and I leave them broken.",
    )

    first, after_shell, after_read, after_edit, after_kill, after_stop = requests
    assert "Diagnostics:" not in first
    assert told(PYTHON.caller, first, after_shell)
    assert after_read.count("Diagnostics:") == 1
    assert told("plumber.py:3", after_read, after_edit)
    assert told("farmer.py:3", after_edit, after_kill)
    assert after_kill.count(f"{PYTHON.caller}:9 error") == 1
    assert daemon() not in (None, *daemons)
    for caller in (PYTHON.caller, "plumber.py:3", "farmer.py:3"):
        assert told(caller, after_kill, after_stop)
    assert f"{PYTHON.legacy}:" not in after_stop


@pytest.mark.parametrize("driver", [Claude, Codex, Gemini, Copilot, Qwen, Pi])
def test_user_wide_hooks_work_and_a_clean_stop_is_not_held(start, driver):
    host = start(driver, "--user")

    _, broken, fixed = host.play(host.shell(widen(PYTHON.library, "weight")), host.shell(MEND_CALLER), "Done.")

    assert PYTHON.caller in broken
    assert "Fixed 1" in fixed


def test_a_user_wide_opencode_plugin_tells_again_after_a_compaction(start):
    host = start(Opencode, "--user")

    _, before, compacted, after, fixed = host.play(
        host.shell(widen(PYTHON.library, "weight")),
        evolve(host.shell("true"), tokens=host.context_tokens),
        host.shell("ls"),
        host.shell(MEND_CALLER),
        "Done.",
    )

    assert "Zoo work" in compacted
    assert PYTHON.caller in before and PYTHON.caller not in compacted
    assert told(PYTHON.caller, compacted, after)
    assert "Fixed 1" in fixed


def test_a_model_uses_the_mcp_tools_inside_claude_code(start):
    host = start(Claude)
    servers = {"mcpServers": {"lsp": {"command": str(CLI), "args": ["mcp"]}}}
    host.arguments = ("-p", "go", "--allowedTools", "mcp__lsp", "--mcp-config", json.dumps(servers))

    _, found, applied = host.play(
        Call("mcp__lsp__navigate", {"operation": "definition", "target": f"{PYTHON.caller}:ration"}),
        Call("mcp__lsp__apply", {"operation": "rename", "target": "zoo/water.py:1:litres", "to": "buckets"}),
        "Done.",
    )

    assert "zoo/feed.py:1:5" in found
    assert "broke nothing" in applied
    assert "buckets(7)" in (host.root / "plumber.py").read_text()
