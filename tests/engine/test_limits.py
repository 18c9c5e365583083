"""Input past a stated limit is refused with its cause, and harms nothing else."""

import errno
import os
from pathlib import Path

import pytest

from passive_lsp import SettingsError, Workspace
from passive_lsp.catalog.locate import Locator
from passive_lsp.engine.checking import work_queue
from passive_lsp.files import content, text_budget
from passive_lsp.lsp import connection
from tests.support.agent import eventually, is_gone, places


def test_the_home_folder_is_refused_unless_it_says_that_it_is_a_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for root in ("~", "/"):
        with pytest.raises(SettingsError, match="home or top folder"):
            Workspace(root)
    (tmp_path / "passive-lsp.toml").touch()
    assert Workspace("~").root == tmp_path


@pytest.mark.exhaustive
def test_changes_past_the_limit_are_named_as_unchecked_once(project):
    agent = project({}).script("pull", server={"reach": "file"})
    for number in range(work_queue.MAX_CHANGED_FILES + 7):
        agent.write(f"{number:04}.x", "error: found\n" if number in (3, 5003) else "fine\n")
    attachment = agent.turn()
    assert places(attachment) == ["0003.x:1"]
    assert "and 2 more (more than the limit of 5,000 files changed at once)" in attachment.text
    assert len(attachment.unchecked) == 7
    assert agent.turn() is None
    agent.append("5003.x", "fine\n")
    assert agent.sees() == ["5003.x:1"]


def test_a_message_nested_too_deeply_costs_only_itself(project):
    agent = project({}).script("pull", "deep", server={"request_timeout": 300})
    agent.write("a.x", "error: found\n")
    agent.write("b.x", "deep\n")
    attachment = agent.turn()
    assert places(attachment) == ["a.x:1"]
    assert [(item.path, "200 levels" in item.reason) for item in attachment.unchecked] == [("b.x", True)]


def test_a_message_too_large_is_refused_by_name(project):
    agent = project({"a.x": ""}).script("moody", server={"max_restarts": 0}).warmed()
    (agent.server.folder / "garble").write_text("huge")
    agent.write("a.x", "error: unseen\n")
    assert "the limit is 64 MB" in agent.turn().text


def test_a_server_that_publishes_without_end_is_heard_and_then_ended(project, monkeypatch):
    monkeypatch.setattr(connection, "_MAX_UNASKED", 20_000)
    agent = project({}).script("floods")
    agent.write("a.x", "error: found\n")
    assert agent.sees() == ["a.x:1"]
    eventually(lambda: all(map(is_gone, agent.server.pids())))
    assert agent.turn() is None


def test_a_server_that_stops_reading_blocks_nothing(project):
    agent = project({}).script("deaf", server={"request_timeout": 0.5, "shutdown_timeout": 0.1})
    agent.write("a.x", "fine\n" * 700_000)
    assert [(item.path, item.pending) for item in agent.turn().unchecked] == [("a.x", False)]


def test_a_link_out_of_the_root_is_not_followed(project, tmp_path):
    (tmp_path / "secret.x").write_text("error: outside\n")
    agent = project({}).script()
    agent.sh("ln -s ../secret.x link.x && ln -s .. up")
    for path in ("link.x", "up/secret.x"):
        agent.chat.edited(path)
    told = agent.turn()
    assert not told.diagnostics and [item.path for item in told.unchecked] == [str(tmp_path / "secret.x")]


@pytest.mark.exhaustive
def test_folders_deeper_than_pythons_stack_are_scanned(project):
    agent = project({}, git=False).script()
    agent.sh(f"mkdir -p {'d/' * 1100} && echo 'error: deep' > {'d/' * 1100}a.x")
    try:
        assert [d.message for d in agent.turn().diagnostics] == ["deep"]
    finally:
        agent.sh("rm -r d")


def test_files_that_vanish_or_cannot_be_read_during_a_scan_cost_only_themselves(project, monkeypatch):
    agent = project({}).script()
    read_source, open_file = text_budget.read_source, open

    def vanish_first(file):
        if Path(file).name == "gone.x":
            Path(file).unlink(missing_ok=True)
        return read_source(file)

    def refuse(file, mode="r", *rest, **options):  # permissions do not stop root
        if Path(file).name == "locked.x":
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return open_file(file, mode, *rest, **options)

    monkeypatch.setattr(text_budget, "read_source", vanish_first)
    monkeypatch.setattr(content, "open", refuse, raising=False)
    for name in ("gone.x", "locked.x", "sound.x"):
        agent.write(name, "error: found\n")
    attachment = agent.turn()
    assert places(attachment) == ["sound.x:1"]
    assert "Not checked: locked.x (unreadable: Permission denied)" in attachment.text


async def test_a_turn_looks_for_programs_only_at_the_roots_in_use(faked, monkeypatch):
    fake = await faked({f"{root}/{name}": "" for root in "abc" for name in ("root", "main.x")}, {"roots": ["root"]})
    fake.agent.write("a/main.x", "edited\n")
    await fake.turn()
    locate, searched = Locator.locate, set()
    monkeypatch.setattr(Locator, "locate", lambda self, **how: searched.add(self._root.name) or locate(self, **how))
    await fake.turn()
    assert searched & {*"abc"} == {"a"}
    await fake.engine.scan(programs="all")
    assert searched >= {*"abc"}
