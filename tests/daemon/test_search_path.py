"""The PATH of the session that starts the daemon does not limit later ones."""

import os
import shutil

import pytest

from tests.support import samples
from tests.support.platforms import WINDOWS

pytestmark = [pytest.mark.real, pytest.mark.skipif(WINDOWS, reason="gopls is not installed under Wine")]


def test_a_later_session_brings_a_program_that_was_missing(host, monkeypatch, tmp_path):
    full, short = os.environ["PATH"], tmp_path / "short"
    short.mkdir()
    (short / "git").symlink_to(shutil.which("git"))
    for path, text in samples.GO.files.items():
        host.agent.write(path, text)
    monkeypatch.setenv("PATH", str(short))
    daemon = host.start().status()["pid"]
    host.agent.write("vet.go", "package zoo\n")
    assert "gopls is not installed" in host.after_tool()
    monkeypatch.setenv("PATH", full)
    assert host.hook("SessionStart", source="startup", session_id="later") == {}
    host.agent.append("vet.go", "\nvar _ = nowhere\n")
    assert "vet.go:3" in host.after_tool(session_id="later")
    assert host.status()["pid"] == daemon
