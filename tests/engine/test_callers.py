"""Callers on servers that send no versions. The scripted server has the habits of those for PHP, Kotlin and Java."""

from pathlib import Path

import pytest

from passive_lsp.catalog.table import built_in
from passive_lsp.languages.jvm import maven
from tests.support.agent import Scripted, places

HABITS = {"intelephense": "reads-late scans-late", "kotlin-language-server": "caches", "jdtls": "on-command"}
SHOP = {"prices.x": "has total\n", "cart.x": "needs total\nerror: old\n"}


def start_like(name, agent, **fields):
    entry = built_in()[name]
    fields |= {"proof": entry.proof, "rewind": entry.rewind}
    return agent.script("no-version", "reads-shown", *HABITS[name].split(), server=fields)


@pytest.mark.parametrize("name", HABITS)
def test_a_broken_caller_is_new_and_one_that_is_changed_with_its_library_is_not_broken(project, name):
    agent = start_like(name, project(SHOP))
    agent.write("prices.x", "has sum\n")
    assert agent.sees() == ["cart.x:1"]
    agent.write("cart.x", "needs total\nerror: old\n\n")
    agent.write("prices.x", "has total\n")
    assert agent.sees() == []
    assert not agent.chat.standing()


def test_php_is_not_called_clean_before_it_is_indexed(project):
    agent = project({"a.x": ""})
    agent.script("no-version", "scans-late", server={"proof": built_in()["intelephense"].proof}, warm=False)
    agent.write("a.x", "error: new\n")
    assert places(agent.turn()) == ["a.x:1"]


@pytest.mark.parametrize(
    ("files", "path", "text", "cause"),
    [
        ({}, "outside.x", "fine\n", "in no build"),
        ({}, "a.x", "error: 16 non-project file\nerror: 2 unknown\n", "in no build"),
        ({"pom.cfg": "error: 0 Missing artifact a:b\n"}, "a.x", "error: 268435846 import\n", "Missing artifact a:b"),
        ({"pom.cfg": "lombok\n"}, "a.x", "error: 67108964 no getter\n", "Lombok"),
    ],
)
def test_java_without_its_whole_build_is_named_as_unchecked_and_holds_no_stop(project, files, path, text, cause):
    agent = start_like("jdtls", project(files), roots=["pom.cfg"])
    agent.write(path, text)
    attachment = agent.turn()
    assert places(attachment) == []
    assert [item.path for item in attachment.unchecked] == [path]
    assert cause in attachment.text
    assert agent.stop() is None


def test_a_java_syntax_error_counts_only_if_it_survives_sending_the_text_again(project):
    agent = project({"a.x": "fine\n"}).script("no-version", "on-command", "doubles", server={"proof": "reconcile"})
    for text in ("fine too\n", "still fine\n"):
        agent.write("a.x", text)
        assert agent.sees() == []
    agent.write("a.x", "error: 1610612940 real\n")
    assert agent.sees() == ["a.x:1"]


def test_a_java_caller_holds_the_stop_on_a_server_with_fresh_data(project, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    agent = project(SHOP)
    agent.server = server = Scripted(tmp_path / "server", "no-version", "reads-shown", "on-command")
    record = 'ls -A "$0" >> ../seen; touch "$0/state"; echo "$0" >> ../folders; cat "$1" >> ../seen; shift; exec "$@"'
    command = ["sh", "-c", record, "${scratch}", "${cache}/list/versions", *server.entry["command"]]
    fields = {"command": command, "proof": "reconcile", "rewind": "project", "cache_files": {"list/versions": "[]"}}
    agent.start(servers={"scripted": server.entry | fields})
    agent.write("prices.x", "has sum\n")
    assert agent.sees() == ["cart.x:1"]
    assert places(agent.stop()) == ["cart.x:1"]
    assert (agent.root.parent / "seen").read_text() == "[][]"
    first, second = map(Path, (agent.root.parent / "folders").read_text().splitlines())
    assert (first.exists(), second.exists()) == (False, True)


def test_a_maven_build_is_imported_again_at_a_stop_only_if_a_dependency_has_changed(project, monkeypatch, tmp_path):
    monkeypatch.setattr(maven, "_COARSEST_CLOCK", 0)
    (repository := tmp_path / "user/.m2/repository").mkdir(parents=True)
    fields = {"unseen_inputs": "maven", "env": {"JAVA_TOOL_OPTIONS": f"-Duser.home={tmp_path / 'user'}"}}
    agent = start_like("jdtls", project(SHOP | {"pom.xml": "<project/>"}), **fields)
    agent.write("prices.x", "has sum\n")
    assert agent.sees() == ["cart.x:1"]
    assert places(agent.stop()) == ["cart.x:1"]
    assert len(agent.server.received("initialize")) == 1
    agent.write("till.x", "needs total\n")
    assert "till.x:1" in agent.sees()
    (repository / "library.jar").touch()
    assert "till.x:1" in places(agent.stop())
    assert len(agent.server.received("initialize")) == 2


@pytest.mark.parametrize("name", ["jdtls", "kotlin-language-server"])
def test_a_server_that_reads_open_files_from_disk_gets_no_ranges(project, name):
    agent = project({}).script("no-version", HABITS[name], "ranges", server={"proof": built_in()[name].proof})
    for text in ("fine\n", "fine\nlonger\n"):
        agent.write("a.x", text)
        agent.turn()
    sent = agent.server.received("textDocument/didChange")
    assert sent[-1]["params"]["contentChanges"] == [{"text": "fine\nlonger\n"}]


async def test_the_file_and_its_likeliest_callers_are_checked_while_the_model_thinks(faked):
    files = {"lib.x": "def tax\ndef rate\n", "both.x": "tax rate\n", "one.x": "tax\n", "none.x": "other\n"}
    fake = await faked(files, {"warm_callers": 2}, warm=True)
    await fake.turn()
    fake.conversation.prepare_to_edit(["lib.x"])
    assert await fake.turn() is None
    assert [call.paths for call in fake.server.calls] == [["lib.x"], ["both.x"]]


async def test_a_warm_up_goes_in_small_batches_but_the_callers_of_an_edit_do_not(faked):
    files = {"lib.x": "tax = has tax\n"} | {f"use{number}.x": "needs tax\n" for number in range(4)}
    fake = await faked(files, {"warm_files": 10, "warm_batch": 2}, warm=True)
    await fake.turn()
    assert [len(call.paths) for call in fake.server.take_calls()] == [1, 2, 2]
    fake.agent.write("lib.x", "tax = has tax still\n")
    await fake.turn()
    assert [len(call.paths) for call in fake.server.take_calls()] == [1, 4]
