"""A change is made whole or not at all, and touches no byte that it need not."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp import ToolError
from passive_lsp.lsp.replies import read_text_edits, read_workspace_edit
from passive_lsp.queries import BadEdit
from passive_lsp.system.state_dir import undo_record
from passive_lsp.tools import transaction
from passive_lsp.tools.file_swap import FileSwap
from passive_lsp.tools.plan import Plan
from passive_lsp.tools.text_edits import apply_edits
from tests.support.platforms import ignoring_case, not_on_windows, windows_only
from tests.support.samples import PYTHON

needs_links = not_on_windows("Wine makes no symbolic links")
RATION = "zoo/feed.py:1:ration"
DIES_AT_A_STEP = """
import itertools, os, sys
from pathlib import Path
from passive_lsp.tools import transaction
from passive_lsp.tools.plan import File, Plan

plan = Plan(Path(sys.argv[1]), "")
plan.move("zoo", "park/animals")
plan.move("keeper.py", "warden.py")
steps = itertools.count()

def die(event, arguments):
    is_step = event in ("os.rename", "os.remove") and not str(arguments[0]).endswith(".lock")
    if is_step and next(steps) == int(sys.argv[2]):
        os._exit(9)

sys.addaudithook(die)
transaction.apply(plan)
"""


def edit(start, end, text):
    span = {name: {"line": at[0], "character": at[1]} for name, at in (("start", start), ("end", end))}
    return {"range": span, "newText": text}


@pytest.mark.real
@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_marks_line_ends_and_permissions_survive_a_rename(project, server):
    odd = "\ufefffrom zoo.feed import ration\r\n\nprint('😀', ration(1))  \r\n\x0c# no end".encode()
    agent = project(PYTHON.files | {"odd.py": odd}).use(server)
    (agent.root / "odd.py").chmod(0o751)
    mode = (agent.root / "odd.py").stat().st_mode
    agent.chat.tools.rename(RATION, "portion", apply=True)
    assert (agent.root / "odd.py").read_bytes() == odd.replace(b"ration", b"portion")
    assert (agent.root / "odd.py").stat().st_mode == mode


@pytest.mark.real
@pytest.mark.parametrize("path", ["keeper.py", "late.py"])
def test_it_is_refused_if_the_files_changed_since_the_preview(zoo, contents, path):
    zoo.chat.tools.rename(RATION, "portion")
    zoo.write(path, "from zoo.feed import ration\n\nration(2)\n")
    before = contents(zoo)
    with pytest.raises(ToolError, match="Preview it again"):
        zoo.chat.tools.rename(RATION, "portion", apply=True)
    assert contents(zoo) == before
    zoo.chat.tools.rename(RATION, "portion")
    assert path in zoo.chat.tools.rename(RATION, "portion", apply=True).text


@pytest.mark.real
def test_a_read_only_conversation_previews_but_cannot_apply(zoo, contents):
    before = contents(zoo)
    tools = zoo.workspace.conversation(read_only=True).tools
    assert "+def portion" in tools.rename(RATION, "portion").text
    with pytest.raises(ToolError, match="read-only"):
        tools.rename(RATION, "portion", apply=True)
    assert contents(zoo) == before


@pytest.mark.real
@pytest.mark.parametrize(
    "target", ["../feed.py", pytest.param("exit/feed.py", marks=needs_links), ".git/feed.py", "keeper.py"]
)
def test_a_file_is_not_moved_out_of_the_project_or_over_another(zoo, contents, tmp_path, target):
    (zoo.root / "exit").symlink_to(tmp_path)
    before = contents(zoo)
    with pytest.raises(ToolError):
        zoo.chat.tools.rename_file("zoo/feed.py", target, apply=True)
    assert contents(zoo) == before
    assert not (tmp_path / "feed.py").exists()


@needs_links
def test_a_servers_edit_through_a_link_out_of_the_root_is_refused(project, tmp_path):
    root = project().root
    (tmp_path / "outside.py").write_text("x\n")
    (root / "link.py").symlink_to(tmp_path / "outside.py")
    with pytest.raises(ToolError, match="outside the root"):
        Plan(root, "").add(
            read_workspace_edit({"changes": {(root / "link.py").as_uri(): [edit((0, 0), (0, 1), "y")]}}, "utf-16")
        )


@needs_links
def test_a_write_that_fails_half_way_is_undone(project, contents):
    agent = project(PYTHON.files)
    plan = Plan(agent.root, "")
    plan.move("attic.py", "a/attic.py")
    plan.move("keeper.py", "z/keeper.py")
    (agent.root / "z").symlink_to("z-is-nowhere")
    before = contents(agent)
    with pytest.raises(ToolError):
        transaction.apply(plan)
    assert contents(agent) == before


@pytest.mark.exhaustive
def test_a_crash_at_any_step_is_undone_when_the_workspace_next_opens(project, contents):
    agent = project(PYTHON.files)
    before, step, seen_half_done = contents(agent), 0, False
    while subprocess.run([sys.executable, "-c", DIES_AT_A_STEP, agent.root, str(step)]).returncode == 9:
        seen_half_done |= (agent.root / "warden.py").exists() and (agent.root / "zoo/feed.py").exists()
        agent.start(warm=False).close()
        assert contents(agent) == before
        step += 1
    assert seen_half_done
    assert (agent.root / "park/animals/feed.py").exists() and not (agent.root / "zoo").exists()
    assert not undo_record(agent.root).exists()


@pytest.mark.real
def test_a_file_that_another_program_has_open_is_changed(zoo, contents):
    before = contents(zoo)
    with (zoo.root / "keeper.py").open("rb"):
        zoo.chat.tools.rename("keeper.py:3:LUNCH", "TEA", apply=True)
    assert (zoo.root / "keeper.py").read_text() == PYTHON.files["keeper.py"].replace("LUNCH", "TEA")
    assert contents(zoo).keys() == before.keys()


@windows_only
@pytest.mark.parametrize(
    ("obstacle", "cause"), [("open", "keeper.py.*Nothing was changed"), ("read-only", "read-only")]
)
def test_a_file_that_windows_will_not_move_leaves_all_as_it_was(project, contents, obstacle, cause):
    agent = project(PYTHON.files)
    if obstacle == "read-only":
        (agent.root / "keeper.py").chmod(0o444)
    shorten = {"changes": {(agent.root / "attic.py").as_uri(): [edit((0, 0), (1, 0), "")]}}
    plan = Plan(agent.root, "").add(read_workspace_edit(shorten, "utf-16"))
    plan.move("keeper.py", "warden.py")
    before = contents(agent)
    with (agent.root / "attic.py").open(), (agent.root / "keeper.py").open(), pytest.raises(ToolError, match=cause):
        transaction.apply(plan)
    assert contents(agent) == before
    assert not undo_record(agent.root).exists()


@pytest.mark.real
def test_a_file_gets_a_name_that_differs_only_in_letter_case(zoo):
    zoo.chat.tools.rename_file("attic.py", "Attic.py", apply=True)
    assert [file.name for file in zoo.root.glob("?ttic.py")] == ["Attic.py"]
    assert (zoo.root / "Attic.py").read_text() == PYTHON.files["attic.py"]


@pytest.mark.parametrize(("old", "new"), [("attic.py", "Attic.py"), ("Attic.py", "attic.py")])
def test_such_a_rename_is_undone_too(project, monkeypatch, old, new):
    def fail(swap):
        raise OSError("the disk has gone")

    root = project({old: "text"}, git=False).root
    plan = Plan(root, "")
    plan.move(old, new)
    monkeypatch.setattr(FileSwap, "finish", fail)
    with pytest.raises(ToolError, match="Nothing was changed"):
        transaction.apply(plan)
    assert sorted(file.name for file in root.iterdir()) == [".gitignore", old]


@ignoring_case
@pytest.mark.parametrize(("old", "new", "cause"), [("zoo", "Zoo", "third name"), ("attic.py", "KEEPER.py", "free")])
def test_a_name_that_the_disk_counts_as_taken_is_refused(zoo, contents, old, new, cause):
    before = contents(zoo)
    with pytest.raises(ToolError, match=cause):
        zoo.chat.tools.rename_file(old, new, apply=True)
    assert contents(zoo) == before


def test_new_lines_take_the_files_line_end_even_if_the_server_replaces_it_all():
    whole = edit((0, 0), (9, 0), "a\nnew\nb\nc\n")
    assert apply_edits(b"a\r\nb\r\nc\n", read_text_edits([whole], "utf-16")) == b"a\r\nnew\r\nb\r\nc\n"


def test_a_byte_that_is_not_utf8_stays():
    assert (
        apply_edits(b"old = 1  # caf\xe9\n", read_text_edits([edit((0, 0), (0, 3), "new")], "utf-16"))
        == b"new = 1  # caf\xe9\n"
    )


def test_overlapping_edits_are_refused():
    with pytest.raises(BadEdit, match="overlap"):
        apply_edits(b"abcd", read_text_edits([edit((0, 0), (0, 3), "x"), edit((0, 2), (0, 4), "y")], "utf-16"))


@given(
    st.lists(st.tuples(st.text("ab😀é\x0c", min_size=1), st.sampled_from(["\n", "\r\n", "\r"])), min_size=1), st.data()
)
def test_an_insertion_changes_nothing_else(lines, data):
    number = data.draw(st.integers(0, len(lines) - 1))
    column = data.draw(st.integers(0, len(lines[number][0])))
    texts = [code + end for code, end in lines]
    at = number, len(texts[number][:column].encode("utf-16-le")) // 2
    edited = apply_edits("".join(texts).encode(), read_text_edits([edit(at, at, "X")], "utf-16"))
    texts[number] = f"{texts[number][:column]}X{texts[number][column:]}"
    assert edited == "".join(texts).encode()


def test_columns_are_counted_in_the_text_that_earlier_operations_left(tmp_path):
    old, new = (tmp_path / "old.py").as_uri(), (tmp_path / "new.py").as_uri()
    changes = [
        {"kind": "create", "uri": old},
        {"textDocument": {"uri": old}, "edits": [edit((0, 0), (0, 0), "😀 = a")]},
        {"kind": "rename", "oldUri": old, "newUri": new},
        {"textDocument": {"uri": new}, "edits": [edit((0, 5), (0, 6), "b")]},
    ]
    plan = Plan(tmp_path.resolve(), "").add(read_workspace_edit({"documentChanges": changes}, "utf-16"))
    assert plan.after["new.py"].content.decode() == "😀 = b"


def test_an_edit_of_something_that_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(ToolError, match="untitled:1: outside the root"):
        Plan(tmp_path, "").add(read_workspace_edit({"changes": {"untitled:1": []}}, "utf-16"))
