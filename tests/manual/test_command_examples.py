"""The manual's commands run, and print what it shows."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from passive_lsp.daemon.stop import stop
from tests.manual.examples import TOP, blocks, example, is_left_to_others
from tests.support.platforms import not_on_windows

pytestmark = not_on_windows("the examples are for a POSIX shell and git")

SHOWN = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
VARYING = re.compile(r"[\d.:-]+|\(\w{8}\)")


@pytest.fixture
def shell(project, monkeypatch, tmp_path):
    """Runs a command in a repository that is made from the demo. An agent host seems to be installed."""
    demo, home = TOP / "fixtures/demo", tmp_path / "home"
    agent = project({file.relative_to(demo): file.read_text() for file in (*demo.glob("*.toml"), *demo.rglob("*.py"))})
    home.mkdir()
    (home / "claude").touch(mode=0o755)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), str(home), os.defpath]))
    yield lambda line, text="": subprocess.run(
        line, shell=True, cwd=agent.root, input=text, capture_output=True, text=True
    )
    stop(agent.root)


def commands():
    lines = (line for block in blocks("sh") for line in block.splitlines())
    return [shlex.split(line, comments=True) for line in dict.fromkeys(lines) if not is_left_to_others(line)]


def test_the_tools_print_what_the_page_shows(shell):
    examples = [
        found for block in blocks("console") if "passive-lsp log" not in block for found in SHOWN.findall(block)
    ]
    assert len(examples) > 10
    for command, shown in examples:
        assert shell(command).stdout.split() == shown.split(), command


def test_the_journal_prints_what_the_page_shows(shell):
    def hook(event):
        shell("passive-lsp hook claude", json.dumps({"session_id": "s", "hook_event_name": event}))

    shell("echo 'wait = 60' > passive-lsp.toml")
    hook("SessionStart")
    for edit in ("perl -pi -e 's/net: int/net: int, tax: int/' shop/prices.py", "echo >> shop/cart.py"):
        shell(edit)
        hook("PostToolBatch")
    [(command, shown)] = SHOWN.findall(example("console", "passive-lsp log shop"))
    printed = [line.partition("; ")[0] for line in VARYING.sub("", shell(command).stdout).splitlines()]
    assert {line.partition("; ")[0] for line in VARYING.sub("", shown).splitlines()} <= set(printed), printed


def test_our_own_commands_work(shell, untrusted):
    for words in (words for words in commands() if words[0] == "passive-lsp"):
        done = shell(shlex.join(words))
        may_find_fault = words[1] in ("doctor", "trust") and not words[2:]
        assert done.returncode in ((0, 1) if may_find_fault else (0,)), (words, done.stdout, done.stderr)
        assert done.stdout


def test_the_maintainers_commands_are_understood():
    """They take from minutes to hours, so they are only parsed."""
    for words in (words for words in commands() if words[0] != "passive-lsp"):
        assert words[0] in ("make", ".venv/bin/python")
        dry = ["make", "-n", *words[1:]] if words[0] == "make" else [sys.executable, *words[1:], "--help"]
        assert subprocess.run(dry, cwd=TOP, capture_output=True).returncode == 0, words
