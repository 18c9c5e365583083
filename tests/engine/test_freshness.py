"""A result is delivered only with proof that it is about the text on disk."""

import asyncio

import pytest
import structlog

from passive_lsp import Workspace
from tests.support.agent import PATIENCE, Scripted, eventually, places

A_MOMENT = 0.05  # for turns that cannot finish, because the server is held


@pytest.mark.parametrize(
    "habits",
    ["", "no-version", "no-version empty-first", "pull", "pull busy-once", "late-pull", "noisy", "odd", "asks"],
)
def test_a_server_with_habits(project, habits):
    path = "a b/[é]+@%41.x"
    agent = project({path: "error: old\n"}).script(*habits.split())
    agent.write(path, "😀 error: 新しい\nerror: old\n")
    assert [(d.path, d.line, d.column, d.message) for d in agent.turn().diagnostics] == [(path, 1, 3, "新しい")]
    agent.write(path, "fine\nerror: old\n")
    assert agent.turn().text == "Diagnostics: Fixed 1; none remain."


def test_every_request_of_the_server_is_answered(project):
    agent = project({}).script("asks", server={"settings": {"a": {"b": 7}}})
    agent.write("a.x", "error: found\n")
    assert agent.sees() == ["a.x:1"]
    replies = {message["id"]: message for message in agent.server.received() if "method" not in message}
    assert replies[0]["result"] == [7, None, {"a": {"b": 7}}]
    assert replies["edit"]["result"]["applied"] is False
    assert [replies[name]["error"]["code"] for name in ("unknown", "malformed")] == [-32601, -32602]


@pytest.mark.parametrize("habits", ["", "no-version", "pull"])
def test_a_late_answer_comes_later_and_one_about_old_text_never(project, habits):
    agent = project({"a.x": "", "b.x": ""}).script(*habits.split()).warmed()
    agent.server.hold()
    agent.write("a.x", "error: short-lived\n")
    agent.write("b.x", "error: lasting\n")
    early = agent.turn(A_MOMENT)
    assert [(u.path, u.pending) for u in early.unchecked] == [("a.x", True), ("b.x", True)]
    assert "Still checking" in early.text
    assert agent.chat.before_turn() is None and all(item.pending for item in agent.chat.unchecked())
    assert [item.path for item in agent.chat.unchecked()] == ["a.x", "b.x"]
    eventually(lambda: agent.server.received("textDocument/didOpen"))
    agent.write("a.x", "fine\n")
    agent.turn(A_MOMENT)
    agent.server.release()
    assert agent.sees() == ["b.x:1"]


def test_an_edit_made_while_the_turn_waits_is_noticed(project):
    agent = project({}).script().warmed()
    agent.server.hold()
    agent.write("a.x", "error: short-lived\n")

    async def race():
        turn = asyncio.create_task(asyncio.to_thread(agent.turn))
        await asyncio.to_thread(eventually, lambda: agent.server.received("textDocument/didOpen"))
        agent.write("a.x", "fine\n")
        agent.server.release()
        return await turn

    assert asyncio.run(race()) is None


def test_no_answer_is_not_a_clean_answer_and_is_said_once(project):
    agent = project({}).script("mute", server={"request_timeout": 0.3})
    agent.write("a.x", "error: unseen\n")
    assert agent.turn().text == "Diagnostics: Not checked: a.x (scripted gave no answer within 0.3 s)."
    assert agent.turn() is None


@pytest.mark.parametrize("habits", ["", "skip-same", "pull"])
def test_a_caller_is_checked_again_when_its_library_changes(project, habits):
    agent = project({"lib.x": "has tax\n", "use.x": "needs tax\n", "other.x": ""}).script(*habits.split())
    agent.write("lib.x", "has\n")
    assert places(agent.turn()) == ["use.x:1"]
    agent.write("other.x", "warning: elsewhere\n")
    assert agent.sees() == ["other.x:1"]
    assert len(agent.chat.standing()) == 2


@pytest.mark.parametrize("garble", ["refuse", "cut", "noise", "short", "long"])
def test_a_spoiled_publish_is_not_taken_for_a_skipped_one(project, garble):
    agent = project({"lib.x": "has tax\n", "use.x": "needs tax from lib\n"})
    agent.script("no-version", "moody", server={"request_timeout": 2}, warm=False)
    agent.append("use.x", "fine\n")
    assert agent.turn() is None
    (agent.server.folder / "garble").write_text(garble)
    agent.sh("rm lib.x")
    assert places(agent.turn()) == ["use.x:1"]


def test_a_server_that_lints_the_saved_file_hides_nothing_in_a_rewind(project):
    agent = project({"a.x": "fine\nerror: old\n"}).script("lints-disk")
    agent.write("a.x", "error: new\nerror: old\n")
    assert agent.sees() == ["a.x:1"]


def test_a_watched_file_is_announced_and_what_follows_from_it_is_delivered(project):
    agent = project({"a.x": "", "tools.cfg": "has tax\n"}).script("watches")
    agent.write("a.x", "needs tax\n")
    assert agent.turn() is None
    agent.write("notes.txt", "not watched")
    agent.write("tools.cfg", "")
    assert places(eventually(agent.turn)) == ["a.x:1"]
    [event] = agent.server.received("workspace/didChangeWatchedFiles")
    assert event["params"]["changes"] == [{"uri": (agent.root / "tools.cfg").as_uri(), "type": 2}]


def test_closing_a_document_fixes_nothing(project):
    agent = project({}).script(server={"max_open": 2, "reach": "file"})
    agent.write("a.x", "error: stays\n")
    assert agent.sees() == ["a.x:1"]
    for name in "bcd":
        agent.write(f"{name}.x", "fine\n")
    assert agent.turn() is None
    assert agent.server.received("textDocument/didClose")
    assert len(agent.chat.standing()) == 1


def test_a_touch_is_no_edit(project):
    agent = project({"a.x": "fine\n"}).script(warm=False)
    agent.sh("touch a.x && echo 'error: unseen' > ignored.x")
    assert agent.turn() is None
    assert agent.server.received() == []


async def test_a_cancelled_turn_loses_nothing_and_all_is_logged(project, tmp_path):
    agent, server = project({}), Scripted(tmp_path / "server", "pull")
    server.hold()
    with structlog.testing.capture_logs() as events:
        async with Workspace(agent.root, config={"servers": {"scripted": server.entry}}) as workspace:
            chat = await workspace.conversation()
            agent.write("a.x", "error: kept\n")
            turn = asyncio.create_task(chat.before_turn(wait=PATIENCE))
            await asyncio.to_thread(eventually, lambda: server.received("textDocument/diagnostic"))
            turn.cancel()
            server.release()
            turns = await asyncio.gather(*(chat.before_turn(wait=PATIENCE) for _ in range(3)))
    structlog.reset_defaults()
    assert sorted(map(places, turns)) == [[], [], ["a.x:1"]]
    assert {"server.started", "diagnostics.published", "attachment.delivered"} <= {e["event"] for e in events}
    assert [message["method"] for message in server.received()[-2:]] == ["shutdown", "exit"]


def test_a_module_with_an_everyday_name_reaches_only_its_importers(project):
    bystanders = {f"{n}.x": "a query in passing\n" for n in range(12)}
    agent = project({"query.x": "has it\n", "user.x": "import (\n  query\n)\nneeds it\n", **bystanders}).script()
    agent.sh("rm query.x")
    assert places(agent.turn()) == ["user.x:4"]
    assert len(agent.server.received("textDocument/didOpen")) == 1


def test_what_a_server_writes_is_nobodys_edit(project):
    agent = project({"a.x": ""}).script(server={"writes": ["generated"]}).warmed()
    agent.write("generated/b.x", "error: its own\n")
    assert agent.turn() is None


def test_a_result_overtaken_by_the_next_edit_is_still_pending(project):
    agent = project({"a.x": "fine\n", "b.x": "fine\n"}).script("pull").warmed()
    agent.write("a.x", "error: untold\n")
    agent.chat.edited("a.x")
    eventually(agent.chat.standing)
    agent.server.hold()
    agent.write("b.x", "still fine\n")
    assert {item.path for item in agent.turn(wait=0).unchecked if item.pending} == {"a.x", "b.x"}
    agent.server.release()
    assert agent.sees() == ["a.x:1"]


def test_a_publish_from_before_another_files_edit_proves_nothing(project):
    agent = project({"lib.x": "has thing\n", "user.x": "needs thing\n"})
    agent.script("reads-shown", server={"proof": "publish", "rewind": "project"}).warmed()
    agent.append("lib.x", "fine\n")
    assert agent.turn() is None
    agent.server.hold()
    heard = agent.server.received()
    agent.append("user.x", "so is this\n")
    agent.turn(wait=0)
    eventually(lambda: agent.server.received() != heard)
    agent.replace("lib.x", "has thing\n", "")
    agent.turn(wait=0)
    agent.server.release()
    assert agent.sees() == ["user.x:1"]


def test_the_late_answer_to_a_rewind_is_not_taken_for_the_next_edits_result(project):
    agent = project({"a.x": "stall\nerror: phantom\n"}).script("no-version", server={"request_timeout": 2})
    agent.write("a.x", "error: first\n")
    assert agent.sees() == ["a.x:1"]
    agent.write("a.x", "error: first\nerror: second\n")
    agent.turn(wait=0)
    (agent.server.folder / "go-on").touch()
    attachment = agent.turn()
    assert (sorted(d.message for d in attachment.diagnostics), attachment.fixed) == (["first", "second"], 0)
    assert len(agent.server.received("started")) == 2


async def test_a_turn_is_not_silent_while_the_effect_of_an_input_is_unknown(faked):
    fake = await faked({"ignored.x": "tax = has tax\n", "use.x": "needs tax\n"})
    assert await fake.turn() is None
    fake.server.may_answer.clear()
    fake.agent.write("ignored.x", "tax = gone\n")
    waiting = (await fake.conversation.draft_turn(0.1)).deliver()
    assert [(item.path, item.pending) for item in waiting.unchecked] == [("ignored.x", True)]
    fake.server.may_answer.set()
    told = await fake.turn()
    assert (places(told), told.unchecked) == (["use.x:1"], ())
