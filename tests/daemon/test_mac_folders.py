"""Where a Mac's settings and state are."""

from pathlib import Path

import pytest

from passive_lsp.migrations.mac_state import move_state
from tests.support.platforms import mac_only

NATIVE = "Library/Application Support/passive-lsp"


@pytest.fixture
def home(host, monkeypatch):
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name)
    return Path.home()


def write(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@mac_only
@pytest.mark.parametrize("folder", [".config/passive-lsp", NATIVE])
def test_the_settings_are_read_from_either_folder_and_the_state_is_in_neither(host, home, folder):
    write(home / folder / "config.toml", 'ignore = [{ paths = ["keeper.py"] }]\n')
    host.start().break_the_caller()
    host.agent.append("attic.py", "second = elsewhere\n")
    assert "1 new error in 1 file\nattic.py:3" in host.after_tool()
    assert [file.name for file in (home / folder).iterdir()] == ["config.toml"]
    assert list(home.glob(".local/state/passive-lsp/*/conversations/*.json"))


@mac_only
def test_trust_that_an_earlier_release_stored_still_holds(host, home, untrusted):
    assert host.run("trust", "--yes").returncode == 0
    [record] = home.glob(".local/state/passive-lsp/*/trusted.json")
    (home / NATIVE).mkdir(parents=True)
    record.parent.rename(home / NATIVE / record.parent.name)
    assert "is trusted" in host.run("trust").stdout
    assert record.exists()


def test_only_the_state_is_moved_and_nothing_is_overwritten(tmp_path):
    earlier, present = tmp_path / "earlier", tmp_path / "present"
    for name in ("config.toml", "plugins/a.json", f"{'a' * 16}/journal.jsonl", f"{'b' * 16}/journal.jsonl"):
        write(earlier / name, "earlier")
    write(present / ("b" * 16) / "journal.jsonl", "present")
    move_state(earlier, present)
    assert sorted(entry.name for entry in earlier.iterdir()) == ["b" * 16, "config.toml", "plugins"]
    assert [file.read_text() for file in sorted(present.glob("*/journal.jsonl"))] == ["earlier", "present"]
