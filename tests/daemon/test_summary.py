"""`passive-lsp log --summary`."""

import json
import time

from passive_lsp.journal import tally
from tests.support.samples import PYTHON


def summary(host):
    return json.loads(host.run("log", "--summary", "--json").stdout)


def test_it_counts_what_the_model_got(host):
    assert "No turn was recorded" in host.run("log", "--summary").stdout
    host.start().break_the_caller()
    texts = [host.after_tool(), host.context("Stop")]
    host.agent.replace(PYTHON.library, *PYTHON.widen[::-1])
    host.agent.write("wide.py", b"\0\1\2")
    texts += [host.after_tool(), host.context("Stop")]
    host.hook("UserPromptSubmit", session_id="later", prompt="Go.")

    last, period = summary(host).values()
    assert (last["name"], last["told"], last["turns"]) == ("claude:later", 0, 1)
    assert period.pop("seconds") > 0
    assert period.pop("characters") == sum(map(len, texts))
    assert (period.pop("conversations"), period.pop("turns"), period.pop("stops")) == (2, 3, 2)
    assert period == {"told": 1, "fixed": 1, "stops_held": 1, "late": 0, "not_run": 1}
    assert "Stops held" in host.run("log", "--summary").stdout


def test_old_and_damaged_lines_do_not_count(host, monkeypatch):
    root, then = host.agent.root, time.time() - 31 * 86400
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: then)
        tally.add(root, "old", told=5)
    tally.add(root, "new", told=1)
    for file in host.state.glob("tally-*"):
        file.write_bytes(file.read_bytes() + b'\n[]\n{"version": 1, "ti')
    tally.add(root, "new/helper", told=2)
    assert [part["told"] for part in summary(host).values()] == [3, 3]
