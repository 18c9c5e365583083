"""Whatever is undone or done again while no daemon runs is checked like any other change."""

import os
import shutil

import pytest

from passive_lsp.daemon.stop import stop
from tests.support.platforms import HAS_GIT, not_on_windows
from tests.support.samples import PYTHON

BREAKAGES = {
    "an edit": lambda agent: agent.replace(PYTHON.library, *PYTHON.widen),
    "a deletion": lambda agent: agent.remove("zoo/__init__.py"),
}


def restart(host):
    stop(host.agent.root)


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_revert_is_a_fix_and_the_same_breakage_is_then_told_again(host, breakage):
    BREAKAGES[breakage](host.start().agent)
    assert "keeper.py:" in host.after_tool()
    restart(host)
    if HAS_GIT:
        host.agent.sh("git checkout -q zoo")
    else:
        for path in (PYTHON.library, "zoo/__init__.py"):
            host.agent.write(path, PYTHON.files[path])
    assert "Fixed 1" in host.after_tool()
    restart(host)
    BREAKAGES[breakage](host.agent)
    told = host.after_tool()
    assert "keeper.py:" in told
    assert "attic.py:" not in told


def test_a_revert_that_was_seen_but_not_checked_is_awaited_after_the_restart(host):
    host.start().break_the_caller()
    assert PYTHON.caller in host.after_tool()
    restart(host)
    host.agent.replace(PYTHON.library, *reversed(PYTHON.widen))
    host.hook("SessionStart", source="resume")
    restart(host)
    assert "Fixed 1" in host.after_tool()


def test_reverted_settings_fix_what_they_broke(host):
    host.agent.write("ty.toml", lenient := '[rules]\nunresolved-reference = "ignore"\n')
    host.start().agent.write("ty.toml", "")
    assert "attic.py:2" in host.after_tool()
    restart(host)
    host.agent.write("ty.toml", lenient)
    assert "Fixed 1" in host.after_tool()


@not_on_windows("file names are not bytes there")
def test_a_path_that_is_not_utf8_passes_through_the_hook_the_store_and_the_journal(host):
    host.start().agent.write(path := os.fsdecode(b"caf\xe9.py"), "print(gone)\n")
    assert r"Not checked: caf\udce9.py (its path is not valid UTF-8" in host.after_tool()
    restart(host)
    host.break_the_caller()
    assert PYTHON.caller in host.after_tool()
    assert r"caf\udce9.py" in host.hook("Stop")["systemMessage"]
    assert r"caf\udce9.py" in host.run("log").stdout
    restart(host)
    host.agent.write(f"more{path}", "print(gone)\n")
    assert r"Not checked: morecaf\udce9.py" in host.after_tool()


def test_data_that_no_checker_uses_is_not_stored_and_is_no_edit_after_a_restart(host):
    host.agent.append("passive-lsp.toml", 'use = ["ty"]\n')
    for number in range(300):
        host.agent.write(f"old/{number}.json", f'[{number}, "{"x" * 5000}"]')
    root = host.start().agent.root
    shutil.copytree(root / "old", root / "seen")
    assert host.after_tool() == ""
    restart(host)
    shutil.copytree(root / "old", root / "missed")
    host.agent.remove("seen")
    host.break_the_caller()
    assert PYTHON.caller in host.after_tool()
    restart(host)
    stored = b"".join(file.read_bytes() for file in (host.state / "parts").iterdir())
    assert b"x" * 5000 not in stored
    assert not any(b"0.json" in file.read_bytes() for file in (host.state / "conversations").iterdir())
