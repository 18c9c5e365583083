"""Qwen Code cuts a hook short, and escapes its text."""

import json
import os
import signal
from contextlib import suppress

from tests.integrations.hosts.drivers import Qwen
from tests.integrations.hosts.zoo import MEND_CALLER, told, widen
from tests.support.samples import PYTHON


def test_a_wait_longer_than_its_cut_off_loses_nothing(start):
    host = start(Qwen)
    frozen = []

    def freeze_the_server_and_edit():
        frozen.extend(server["pid"] for server in json.loads(host.cli("status", "--json"))["servers"])
        os.kill(frozen[0], signal.SIGSTOP)
        return host.shell(widen(PYTHON.library, "weight"))

    def thaw_the_server_and_read():
        with suppress(ProcessLookupError):
            os.kill(frozen[0], signal.SIGCONT)
        return host.read(PYTHON.library)

    _, _, late, caught_up, _ = host.play(
        host.shell("echo 'RAKE = 1' >> farmer.py"),
        freeze_the_server_and_edit,
        thaw_the_server_and_read,
        host.shell(MEND_CALLER),
        "Done.",
    )

    assert f"Still checking: {PYTHON.library}" in late
    assert told(PYTHON.caller, late, caught_up)


def test_angle_brackets_are_escaped_once_after_a_tool_and_not_at_a_stop(start):
    host = start(Qwen)
    (host.root / "ty.toml").touch()  # This error holds a stop only in a project that is set up for ty.

    _, after_tool, after_stop = host.play(host.shell("echo 'PAIL: int = litres' >> plumber.py"), "Done.", "Done.")

    assert after_tool.count("def litres(days: int) -&gt; int") == 1
    assert told("def litres(days: int) -> int", after_tool, after_stop)
