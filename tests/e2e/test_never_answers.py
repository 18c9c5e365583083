"""A checker that the project chose, and that never answers."""

import os
import shlex
import sys

import pytest

from passive_lsp import ToolError
from passive_lsp.cli.doctor import examine
from tests.support.agent import SCRIPTED_SERVER, places
from tests.support.samples import PYTHON

PLAY = shlex.join([sys.executable, str(SCRIPTED_SERVER)])


@pytest.mark.parametrize(
    ("script", "cause"),
    [(f'exec {PLAY} "$(dirname "$0")" mute', "gave no answer within 0.5 s"), ("exit 3", "exited with code 3")],
    ids=["mute", "crashing"],
)
def test_the_default_checker_takes_its_place(project, tmp_path, monkeypatch, script, cause):
    program = tmp_path / "programs/pyright-langserver"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    agent = project(PYTHON.files | {"pyrightconfig.json": "{}"}).start(servers={"pyright": {"request_timeout": 0.5}})
    agent.replace(PYTHON.library, *PYTHON.widen)
    told = agent.turn()
    assert places(told) == [PYTHON.caller] and not told.unchecked
    assert f"ty checks in place of pyright, which has never answered: it {cause}" in told.text
    assert places(agent.stop()) == [PYTHON.caller]
    assert examine(agent.root)["problems"] == [f"pyright has never answered: it {cause}"]

    program.write_text(f'#!/bin/sh\nexec {PLAY} "$(dirname "$0")" pull\n')
    agent.write("pyrightconfig.json", "{ }")
    agent.write("keeper.py", "# error: from the mended server\n")
    assert "from the mended server" in agent.turn().text
    assert examine(agent.root)["problems"] == []


def test_a_tool_request_ends_at_the_request_timeout(project):
    agent = project({"a.x": "name\n"}).script("pull", "no-hover", server={"request_timeout": 0.5})
    with pytest.raises(ToolError, match=r"scripted gave no answer within 0\.5 s"):
        agent.chat.tools.hover("a.x:1:1")
