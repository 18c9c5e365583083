import os

import pytest

from passive_lsp import ToolError
from tests.support.platforms import needs_git, not_on_windows
from tests.support.samples import GO, PYTHON

pytestmark = pytest.mark.real


def found(answer):
    return [f"{d['path']}:{d['line']}" for d in answer.data["diagnostics"]]


def test_a_folder_lists_old_problems_too_and_drains_nothing(zoo):
    zoo.replace(PYTHON.library, *PYTHON.widen)
    answer = zoo.chat.tools.check(".")
    assert (answer.status, found(answer)) == (1, ["attic.py:2", PYTHON.caller])
    assert "Checked 5 files with syntax-settings, ty" in answer.text
    assert zoo.sees() == [PYTHON.caller]


def test_without_a_path_it_takes_the_edited_files(zoo):
    assert zoo.chat.tools.check().status == 2
    zoo.append("attic.py", "# more\n")
    answer = zoo.chat.tools.check()
    assert (answer.data["checked"], found(answer)) == (["attic.py"], ["attic.py:2"])


@not_on_windows("it makes a FIFO and a symbolic link")
def test_each_skipped_path_has_its_reason(project):
    agent = project(PYTHON.files | GO.files | {"notes.unknown": "", "blob.py": b"\0"})
    agent.start(servers={"gopls": {"command": ["no-such-gopls"]}, "go": {"diagnostics": False}})
    os.mkfifo(agent.root / "pipe.py")
    (agent.root / "away.py").symlink_to(__file__)
    reasons = {
        "notes.unknown": "no server is known",
        "../other.py": "outside the root",
        "away.py": "outside the root",
        "missing.py": "no such file",
        "pipe.py": "not a regular file",
        "blob.py": "binary",
        "nul\0.py": "not a possible file name",
        GO.library: "go install",
    }
    answer = agent.chat.tools.check([*reasons, "keeper.py"])
    skipped = {entry["path"]: entry["reason"] for entry in answer.data["skipped"]}
    assert skipped.keys() == reasons.keys()
    assert all(reason in skipped[path] for path, reason in reasons.items()), skipped
    assert (answer.status, answer.data["checked"]) == (0, ["keeper.py"])
    assert agent.chat.tools.check(list(reasons)).status == 2


def test_the_limit_keeps_errors_and_counts_the_rest(project):
    agent = project({"a.x": "".join(f"warning: w{n}\n" for n in range(120)), "z.x": "error: last\n"}).script("pull")
    answer = agent.chat.tools.check(".")
    assert (found(answer)[0], len(found(answer)), answer.data["cut"]) == ("z.x:1", 100, 21)
    assert "(100 listed, 21 cut)" in answer.text
    assert agent.chat.tools.check("a.x").status == 0


def test_an_ignored_file_is_checked_as_it_is_now(zoo):
    zoo.write("ignored.py", "x = nowhere\n")
    assert zoo.chat.tools.check("ignored.py").status == 1
    zoo.write("ignored.py", "x = 1\n")
    assert zoo.chat.tools.check("ignored.py").status == 0


def test_since_lists_what_commits_and_edits_broke_and_nothing_older(project):
    agent = project(PYTHON.files)
    agent.replace(PYTHON.library, *PYTHON.widen)
    agent.sh("git commit -qam widen")
    agent.write("attic.py", "\n\n" + PYTHON.files["attic.py"] + PYTHON.twin)
    tools = agent.use("ty").chat.tools
    assert found(tools.check(since="HEAD")) == ["attic.py:5"]
    assert found(tools.check(since="HEAD~1")) == ["attic.py:5", PYTHON.caller]
    assert found(tools.check("keeper.py", since="HEAD~1")) == [PYTHON.caller]
    assert agent.turn() is None


@needs_git
def test_since_passes_a_change_to_prose_and_refuses_an_unknown_commit(zoo):
    zoo.write("notes.txt", "words\n")
    assert zoo.chat.tools.check(since="HEAD").status == 0
    with pytest.raises(ToolError, match="git knows no commit '--all'"):
        zoo.chat.tools.check(since="--all")


def test_a_server_that_crashes_leaves_the_file_skipped_not_clean(project):
    answer = project({"a.x": "crash\n"}).script("pull", warm=False).chat.tools.check("a.x")
    assert answer.status == 2
    assert "Skipped: a.x (scripted exited" in answer.text


@pytest.mark.parametrize("since", [None, pytest.param("HEAD", marks=needs_git)])
def test_one_failed_checker_makes_the_answer_incomplete(project, since):
    agent = project({"a.x": "", "a.py": ""}).script("pull", warm=False)
    agent.write("a.x", "crash\n")
    agent.write("a.py", "print(1)\n")
    answer = agent.chat.tools.check(["a.py", "a.x"], since=since)
    assert answer.text.startswith("Incomplete: 1 file could not be checked")
    assert (answer.data["checked"], answer.status) == (["a.py"], 2)


@needs_git
def test_since_sees_a_file_that_has_just_come_into_the_folder(zoo):
    zoo.write("zoo/new.py", "x = nowhere\n")
    assert found(zoo.chat.tools.check("zoo", since="HEAD")) == ["zoo/new.py:1"]
