"""One file says all that passive-lsp knows of a host."""

import json
import re
import sys

import pytest

from passive_lsp import hosts
from passive_lsp.hosts import install
from passive_lsp.hosts.payloads import identify, replies, translate

MADE_UP = """
from passive_lsp.hosts.host import Host

class Keeper(Host):
    name = "keeper"
    events = {"start": "open", "pre": "before_tool", "post": "tools", "end": "stop"}
    shell_tools, edit_tools = ("Execute",), ("Create",)
    project_file, user_file = ".keeper/hooks.json", "hooks.json"
    home_variable, home_default = "KEEPER_HOME", "~/.keeper"

    def normalized(self, payload):
        return payload | {"hook_event_name": payload["hookName"], "session_id": payload["taskId"]}

    def reply(self, event, text):
        return {"contextModification": text}

HOST = Keeper()
"""


def test_a_made_up_host_needs_one_file_and_its_name(tmp_path, monkeypatch, request):
    (tmp_path / "keeper.py").write_text(MADE_UP)
    monkeypatch.setattr(hosts, "__path__", [*hosts.__path__, str(tmp_path)])
    monkeypatch.setattr(hosts, "NAMES", (*hosts.NAMES, "keeper"))
    request.addfinalizer(lambda: sys.modules.pop("passive_lsp.hosts.keeper", None))

    file = install.settings_file("keeper", tmp_path, user=False)
    install.plan_install("keeper", file).apply()
    assert list(json.loads(file.read_text())["hooks"]) == ["start", "pre", "post", "end"]
    assert install.hook_files("keeper", tmp_path) == [file] and install.advice("keeper", tmp_path) == []

    call = {"tool_name": "Create", "tool_input": {"path": "a.py"}}
    host, payload = identify(hosts.load("keeper"), {"hookName": "post", "taskId": "t", "cwd": str(tmp_path), **call})
    hook = translate(host, payload)
    assert (hook["conversation"], hook["edited"]) == ("keeper:t", [str(tmp_path / "a.py")])
    assert replies(host, "post", "News") == [{"contextModification": "News"}]

    install.plan_uninstall("keeper", file).apply()
    assert not file.parent.exists()


@pytest.mark.parametrize("name", [name for name in hosts.NAMES if hosts.load(name).matchers()])
def test_only_commands_and_unknown_tools_get_the_hook_before_tools(name):
    host = hosts.load(name)
    [(event, matcher)] = host.matchers().items()
    tools = [*host.shell_tools, "mcp__files__read", *host.edit_tools]
    wanted = tools[: len(host.shell_tools) + 1] if host.awaits_start else tools[:]  # An edit may have to open it.
    tools += [*host.file_readers, *host.reading_tools]
    payload = {"session_id": "s", "cwd": "/zoo", "hook_event_name": event}
    assert [tool for tool in tools if re.search(matcher, tool)] == wanted
    assert [tool for tool in tools if translate(host, payload | {"tool_name": tool})] == wanted
