"""An editor pushes its state into a workspace that runs real ty."""

import asyncio
import json

import pytest
from structlog.testing import capture_logs
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from passive_lsp import Workspace
from passive_lsp.integrations.websockets import editor_handler
from tests.support.agent import eventually, places
from tests.support.platforms import needs_git
from tests.support.samples import PYTHON
from tests.support.snapshots import finding, tab

FLOW = "order.flow"
FILES = {**PYTHON.files, FLOW: "take\npack\n", "other.flow": "wait\n", "ignored.flow": "secret\n"}


def push(agent, *files, **more):
    agent.workspace.push_editor_state({"files": list(files), **more})


@pytest.fixture
def agent(project):
    return project(FILES).use("ty", open_files=False).warmed()


@pytest.fixture
def watched(project):
    return project(FILES).use("ty").warmed()


def test_open_files_are_told_whenever_they_have_changed(watched, tmp_path):
    (outside := tmp_path / "outside.py").write_text("")
    tabs = [{"path": path} for path in ("keeper.py", "ignored.flow", "missing.py", str(outside), f"./{FLOW}")]
    lines = []
    for selected in ([1, 3], [1, 3], [2, 2], [1, 3]):
        push(watched, *tabs, active={"path": str(watched.root / "keeper.py"), "lines": selected})
        tabs.reverse()
        lines.append((told := watched.turn()) and told.text)
    line = "Editor: the user has open keeper.py:{} (active), order.flow."
    assert lines == [line.format("1-3"), None, line.format("2"), line.format("1-3")]
    watched.chat.forget()
    assert watched.turn().text == line.format("1-3")
    assert watched.stop() is None


def test_an_ignored_file_is_not_named_even_after_the_agent_has_edited_it(watched):
    watched.write("ignored.py", "x = 1\n")
    watched.chat.edited("ignored.py")
    assert watched.turn() is None
    push(watched, {"path": "ignored.py"}, {"path": FLOW}, active={"path": "ignored.py", "lines": [1, 1]})
    assert watched.turn().text == "Editor: the user has open order.flow."


def test_many_tabs_make_one_short_line(watched):
    for number in range(150):
        watched.write(f"flows/{'long' * 30}{number}.flow", "")
    push(watched, *({"path": str(file)} for file in (watched.root / "flows").iterdir()))
    told = watched.turn().text
    assert "\n" not in told and len(told) < 450


def test_a_finding_is_news_only_after_an_edit_and_is_marked(agent):
    push(agent, tab(agent, FLOW))
    push(agent, tab(agent, FLOW, finding(2, "an old one")))
    assert agent.turn() is None
    agent.write(FLOW, "tkae\ntake\npack\n")
    assert agent.turn() is None
    with capture_logs() as events:
        push(agent, tab(agent, FLOW, finding(1), finding(3, "an old one"), finding(1, "a hint", severity=4)))
        told = agent.turn()
    assert told.text.splitlines()[1:] == [
        "order.flow:1:1 error flow: no such step (from the editor)",
        "Older, not listed: 1 in order.flow.",
    ]
    assert [d.from_editor for d in told.diagnostics] == [True]
    assert [one["diagnostics"] for one in events if one["event"] == "editor.diagnostics_injected"] == [1]
    assert (agent.turn(), agent.stop()) == (None, None)
    agent.write(FLOW, "take\npack\n")
    push(agent, tab(agent, FLOW, finding(2, "an old one")))
    assert agent.turn().fixed == 1


def test_what_the_editor_said_before_the_conversation_began_is_old(agent):
    push(agent, tab(agent, FLOW, finding(2, "an old one")))
    agent.chat = agent.workspace.conversation()
    agent.append(FLOW, "shpi\n")
    push(agent, tab(agent, FLOW, finding(2, "an old one"), finding(3)))
    assert agent.sees() == ["order.flow:3"]


def test_on_an_old_line_a_finding_is_surely_new_only_with_a_sign_of_that(agent):
    spoke_before = finding(1, "an old one")
    push(agent, tab(agent, FLOW, spoke_before), tab(agent, "keeper.py"))
    agent.replace(PYTHON.library, "// 10", "// 20")
    on_old_lines = finding(2), finding(2, source="late")
    push(agent, tab(agent, FLOW, spoke_before, *on_old_lines), tab(agent, "keeper.py", finding(2), finding(3)))
    assert {(d.path, d.line, d.source): d.maybe_old for d in agent.turn().diagnostics} == {
        (FLOW, 2, "flow"): False,
        (FLOW, 2, "late"): True,
        ("keeper.py", 2, "flow"): True,
        ("keeper.py", 3, "flow"): False,
    }


def test_the_findings_of_a_file_that_is_merely_opened_are_old(agent):
    agent.append("keeper.py", "# A note.\n")
    assert agent.turn() is None
    push(agent, tab(agent, FLOW))
    push(agent, tab(agent, FLOW, finding(1)))
    assert agent.turn() is None


@pytest.mark.parametrize("has_turn_between", [False, True])
def test_a_file_that_is_opened_only_after_its_edit_has_no_known_past(agent, has_turn_between):
    agent.append("keeper.py", "DINNER = ration(1)\n")
    agent.append(FLOW, "shpi\n")
    agent.write("new.flow", "shpi\n")
    assert not has_turn_between or agent.turn() is None
    opened = {"keeper.py": (3, 4), FLOW: (1,), "new.flow": (1,)}
    push(agent, *(tab(agent, path, *map(finding, lines)) for path, lines in opened.items()))
    doubts = {f"{d.path}:{d.line}": d.maybe_old for d in agent.turn().diagnostics}
    assert doubts == {"keeper.py:3": True, "keeper.py:4": False, "order.flow:1": True, "new.flow:1": False}


@pytest.mark.parametrize("doubt", [{"dirty": True}, {"sha256": "0" * 64}, {"sha256": None}])
def test_findings_count_only_for_the_text_on_disk(agent, doubt):
    push(agent, tab(agent, FLOW))
    agent.append(FLOW, "shpi\n")
    agent.turn()
    push(agent, tab(agent, FLOW, finding(3), **doubt))
    assert agent.turn() is None
    push(agent, tab(agent, FLOW, finding(3)))
    agent.append(FLOW, "send\n")
    assert (agent.turn(), agent.chat.standing()) == (None, [])
    agent.replace(FLOW, "send\n", "")
    assert agent.sees() == ["order.flow:3"]


def test_columns_count_characters_in_a_file_as_windows_saves_it(agent):
    push(agent, tab(agent, FLOW))
    agent.write(FLOW, "\ufefftake\r\npack\r\n🙂 shpi\r\n")
    push(agent, tab(agent, FLOW, finding(3, character=3)))
    assert [(d.line, d.column) for d in agent.turn().diagnostics] == [(3, 3)]


def test_the_caps_and_the_ignore_rules_apply(project):
    agent = project(FILES).use("ty", open_files=False, max_per_file=2, ignore=[{"code": "style"}]).warmed()
    push(agent, tab(agent, FLOW))
    agent.append(FLOW, "a\nb\nc\nd\n")
    push(agent, tab(agent, FLOW, finding(3), finding(4), finding(5), finding(6, code="style")))
    assert [agent.sees(), agent.sees(), agent.sees()] == [["order.flow:3", "order.flow:4"], ["order.flow:5"], []]


def test_it_does_not_repeat_our_own_checker_even_once_that_has_seen_the_fix(agent):
    push(agent, tab(agent, "keeper.py"))
    agent.replace(PYTHON.library, *PYTHON.widen)
    push(agent, tab(agent, "keeper.py", finding(3, "Argument missing"), finding(1, "Unsorted import")))
    told = agent.turn()
    assert sorted((d.line, d.from_editor) for d in told.diagnostics) == [(1, True), (3, False)]
    assert places(agent.stop()) == [PYTHON.caller]
    agent.replace(PYTHON.library, *reversed(PYTHON.widen))
    assert agent.turn().text == "Diagnostics: Fixed 1; 1 remains in 1 file."


def test_its_word_never_makes_a_file_count_as_checked(project):
    agent = project({"a.x": "fine\n"}).script(open_files=False).warmed()
    push(agent, tab(agent, "a.x"))
    agent.server.hold()
    agent.append("a.x", "more\n")
    push(agent, tab(agent, "a.x", finding(2)))
    told = agent.turn(wait=0.2)
    assert (places(told), [(item.path, item.pending) for item in told.unchecked]) == ([], [("a.x", True)])
    agent.server.release()
    assert agent.sees() == ["a.x:2"]


@needs_git
def test_check_since_lists_a_persons_errors_and_none_of_the_editors(agent):
    agent.append("keeper.py", "print(half_typed)\nDINNER = 1\n")
    push(agent, tab(agent, "keeper.py", finding(5), saved=True))
    text = agent.chat.tools.check(since="HEAD").text
    assert "half_typed" in text and "no such step" not in text


@pytest.mark.parametrize("path", ["keeper.py", FLOW])
def test_an_edit_of_a_file_with_unsaved_changes_is_told_once(agent, path):
    def edit():
        agent.append(path, "# more\n")
        return (told := agent.turn()) and told.text

    remark = f"Editor: the user has unsaved changes to {path}, and a save may overwrite the edit."
    push(agent, tab(agent, path, dirty=True), tab(agent, "attic.py", dirty=True))
    assert [agent.turn(), edit(), edit()] == [None, remark, None]
    push(agent, tab(agent, path))
    assert edit() is None
    push(agent, tab(agent, path, dirty=True))
    assert [agent.turn(), edit()] == [None, remark]
    push(agent, tab(agent, path, dirty=True, saved=True))
    assert [agent.turn(), edit()] == [None, remark]


@pytest.mark.parametrize("text", ["print(half_typed)\n", "\ufeffprint(half_typed)\r\n", b"print(half_typed)  # \xe9\n"])
def test_a_persons_save_is_not_the_agents_edit_even_after_the_snapshot_has_gone(agent, text):
    agent.write("mine.py", text)
    push(agent, tab(agent, "mine.py", saved=True))
    push(agent)
    agent.replace(PYTHON.library, *PYTHON.widen)
    assert agent.sees() == [PYTHON.caller]
    assert places(agent.stop()) == [PYTHON.caller]


def test_a_save_that_is_heard_of_late_or_early_counts_all_the_same(agent):
    agent.write("late.py", "print(half_typed)\n")
    assert agent.sees() == ["late.py:1"]
    agent.write("early.py", "print(half_typed)\n")
    early = tab(agent, "early.py", saved=True)
    (agent.root / "early.py").unlink()
    push(agent, tab(agent, "late.py", saved=True), early)
    agent.write("early.py", "print(half_typed)\n")
    assert "somebody else's" in agent.turn().text
    assert agent.stop() is None


def test_the_agent_answers_for_its_own_edit_of_a_file_that_a_person_has_saved(agent):
    agent.append("keeper.py", "print(half_typed)\n")
    push(agent, tab(agent, "keeper.py", saved=True))
    agent.append("keeper.py", "print(own_mistake)\n")
    assert agent.sees() == ["keeper.py:5"]
    agent.append("keeper.py", "print(more_typing)\n")
    push(agent, tab(agent, "keeper.py", finding(6), saved=True))
    assert places(agent.stop()) == ["keeper.py:5"]


def test_saving_the_agents_text_unchanged_leaves_it_the_agents(agent):
    agent.append("keeper.py", "print(own_mistake)\n")
    assert agent.sees() == ["keeper.py:4"]
    agent.append("keeper.py", "")
    push(agent, tab(agent, "keeper.py", saved=True))
    assert places(agent.stop()) == ["keeper.py:4"]


def test_a_finding_that_a_persons_save_brings_is_not_told(agent):
    push(agent, tab(agent, FLOW), tab(agent, "other.flow"))
    agent.append(FLOW, "send\n")
    assert agent.turn() is None
    for path in (FLOW, "other.flow"):
        agent.append(path, "shpi\n")
    push(agent, tab(agent, FLOW, finding(4), saved=True), tab(agent, "other.flow", finding(2), saved=True))
    assert agent.turn() is None


def test_a_malformed_snapshot_leaves_the_last_one_standing(watched):
    push(watched, {"path": FLOW})
    with pytest.raises(ValueError, match=r"files\[0\]\.dirty"):
        push(watched, {"path": "keeper.py", "dirty": "yes"})
    with capture_logs() as events:
        assert FLOW in watched.turn().text
    assert "editor.open_files_injected" in [one["event"] for one in events]


async def test_the_async_workspace_takes_a_snapshot_whether_or_not_it_is_awaited(project):
    async with Workspace(project(FILES).root, config={"use": ["ty"]}) as workspace:
        chat = await workspace.conversation()
        workspace.push_editor_state({"files": [{"path": FLOW}]})
        assert FLOW in (await chat.before_turn()).text
        await workspace.push_editor_state({"files": [{"path": "keeper.py"}]})
        assert "keeper.py" in (await chat.before_turn()).text


async def test_each_websocket_client_is_an_editor_until_it_disconnects(watched):
    async def send(client, message):
        await client.send(message if isinstance(message, str) else json.dumps(message))
        return json.loads(await client.recv())

    def turn():
        return (told := watched.turn()) and told.text

    async with serve(editor_handler(watched.workspace), "127.0.0.1", 0) as server:
        address = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with connect(address, proxy=None) as staying:
            async with connect(address, proxy=None) as leaving:
                assert "one JSON object" in (await send(staying, "{"))["error"]
                assert "files must be a list" in (await send(staying, {"files": 1}))["error"]
                assert await send(staying, {"files": [{"path": FLOW}]}) == {"ok": True}
                assert await send(leaving, {"files": [{"path": "keeper.py"}]}) == {"ok": True}
                assert turn() == "Editor: the user has open keeper.py, order.flow."
            assert await asyncio.to_thread(eventually, turn) == "Editor: the user has open order.flow."
