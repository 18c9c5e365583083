"""The daemon outlives sessions, so it follows their `PASSIVE_LSP_TRUSTED`."""

import json
import os
from itertools import count

import pytest

from passive_lsp.catalog.trust.record import VARIABLE
from tests.support.platforms import not_on_windows

pytestmark = [pytest.mark.usefixtures("untrusted"), not_on_windows("the project's program is a shell script")]


@pytest.fixture
def runs_projects_program(host, tmp_path):
    """Makes an edit, lets *ask* have it checked, and returns whether the project's own program did that."""
    ran, numbers = tmp_path / "RAN", count()
    host.agent.write("lint", f"#!/bin/sh\ntouch '{ran}'\n")
    (host.agent.root / "lint").chmod(0o755)
    settings = tmp_path / "settings/passive-lsp/config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        f"[servers.own]\ncommand = {json.dumps([str(host.agent.root / 'lint')])}\nlanguages = {{ '.x' = 'x' }}\n"
        "output = '(?P<path>.+):(?P<line>\\d+): (?P<message>.+)'\n"
    )

    def runs(ask):
        ran.unlink(missing_ok=True)
        host.agent.write("a.x", f"{next(numbers)}\n")
        ask()
        return ran.exists()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(settings.parent.parent))
        yield runs


def test_a_later_session_gives_the_trust_and_one_after_that_takes_it_away(host, runs_projects_program, monkeypatch):
    pid = host.start().status()["pid"]
    assert not runs_projects_program(host.after_tool)
    monkeypatch.setenv(VARIABLE, str(host.agent.root))
    assert runs_projects_program(host.after_tool)
    monkeypatch.delenv(VARIABLE)
    assert not runs_projects_program(host.after_tool)
    assert host.status()["pid"] == pid


def test_another_terminal_changes_the_trust_only_if_it_sets_the_variable(host, runs_projects_program, monkeypatch):
    def check(**variables):
        return runs_projects_program(lambda: host.run("check", "a.x", env=os.environ | variables))

    with monkeypatch.context() as session:
        session.setenv(VARIABLE, str(host.agent.root))
        host.start()
    host.run("status", env=os.environ | {VARIABLE: ""})
    host.run("doctor")
    assert check()
    assert not check(**{VARIABLE: ""})
    assert check(**{VARIABLE: str(host.agent.root)})


def test_an_editors_trust_outlasts_a_plain_check(host, runs_projects_program):
    host.run("editor", stdin="{}", env=os.environ | {VARIABLE: str(host.agent.root)})
    assert runs_projects_program(lambda: host.run("check", "a.x"))
