"""Copilot CLI runs Claude Code's hooks as well as its own. Whichever are installed, its model is told once."""

import json
import sys

import pytest
from attrs import evolve

from tests.integrations.hosts.drivers import Copilot
from tests.integrations.hosts.models import Call
from tests.integrations.hosts.zoo import MEND_CALLER, told, widen
from tests.support.samples import PYTHON


def mentions_of_a_break(host):
    """Before the edit, after it, and after the held stop."""
    requests = host.play(host.shell(widen(PYTHON.library, "weight")), "Done.", "Done, and I leave it broken.")
    return [request.count(PYTHON.caller) for request in requests]


def test_claude_codes_hooks_alone_tell_it_at_the_stop(start):
    host = start(Copilot, hosts=["claude"])

    assert mentions_of_a_break(host) == [0, 0, 1]
    report = json.loads(host.cli("doctor", "--json"))
    assert [hooks["host"] for hooks in report["hooks"] if hooks["last_fired"]] == ["copilot"]
    assert not report["last_failure"]


@pytest.mark.parametrize("scope", [[], ["--user"]])
def test_both_sets_of_hooks_tell_it_once(start, scope):
    host = start(Copilot, *scope)
    host.cli("install", "claude")

    assert mentions_of_a_break(host) == [0, 1, 2]


@pytest.mark.parametrize(("prefix", "mentions"), [("/.", [0, 1, 2]), ("/gone", [0, 0, 1])])
def test_its_own_hooks_from_another_environment_neither_double_nor_silence_it(start, prefix, mentions):
    host = start(Copilot, hosts=["claude", "copilot"])
    file = host.root / ".github/hooks/passive-lsp.json"
    file.write_text(file.read_text().replace(sys.executable, prefix + sys.executable))

    assert mentions_of_a_break(host) == mentions


def test_a_patch_is_an_edit(start):
    host = start(Copilot)
    host.environment["COPILOT_MODEL"] = "gpt-5.5"  # Only such models are offered the tool.
    lines = "-def ration(weight: int) -> int:\n+def ration(weight: int, age: int) -> int:\n"
    patch = f"*** Begin Patch\n*** Update File: {PYTHON.library}\n@@\n{lines}*** End Patch\n"

    first, patched, _ = host.play(Call("apply_patch", {"input": patch}), host.shell(MEND_CALLER), "Done.")

    assert told(PYTHON.caller, first, patched)


def test_what_still_stands_outlasts_a_compaction(start):
    host = start(Copilot)
    host.environment["COPILOT_PROVIDER_MAX_PROMPT_TOKENS"] = "60000"

    *_, compacted, _ = host.play(
        host.shell(widen(PYTHON.library, "weight")),
        host.shell("true"),
        evolve(host.shell("true"), tokens=59_000),
        host.shell("ls"),
        host.shell(MEND_CALLER),
        "Done.",
    )

    assert "Zoo work" in compacted and "extra: int" not in compacted
    assert compacted.count(PYTHON.caller) == 1
