"""State that a release wrote opens whole. Only commands are used, so these tests outlast changes to the internals."""

import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from tests.support.agent import PATIENCE, SCRIPTED_SERVER
from tests.support.notebooks import notebook

pytestmark = pytest.mark.real

RELEASED = Path(__file__).parents[1] / "fixtures/state/v1"
SETTINGS_FILES = {
    "claude": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}


def read_json(file):
    return json.loads(file.read_bytes())


def state_folder(path):
    """Worked out here, since the place is as much a part of the format as the content."""
    return Path(os.environ["XDG_STATE_HOME"], "passive-lsp", sha256(bytes(path)).hexdigest()[:16])


class Restored:
    """A project as the release left it."""

    def __init__(self, agent, name, released=RELEASED):
        self.agent, self.root, self.state = agent, agent.root, state_folder(agent.root)
        described = read_json(released / f"{name}.json")
        self.first_commit = described["commits"][0]
        agent.sh("git init -q -b main")
        for files in described["commits"]:
            self._set_files(files)
            agent.sh("git add -A && git commit -qm step")
        self._set_files(described["files"])
        # Copies get the present time, so that they have not expired.
        shutil.copytree(released / name, self.state, copy_function=shutil.copyfile)

    def _set_files(self, files):
        for path in self.files():
            (self.root / path).unlink()
        for path, text in files.items():
            self.agent.write(path, text)

    def files(self):
        paths = (file.relative_to(self.root) for file in self.root.rglob("*") if file.is_file())
        return {path.as_posix(): (self.root / path).read_text() for path in paths if ".git" not in path.parts}

    def run(self, *arguments, stdin="", status=0):
        command = [sys.executable, "-m", "passive_lsp", *arguments]
        done = subprocess.run(command, cwd=self.root, input=stdin, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == status, done
        return done.stdout + done.stderr

    def hook(self, event="PostToolBatch", **fields):
        payload = {"session_id": "s", "cwd": str(self.root), "hook_event_name": event, **fields}
        output = self.run("hook", "claude", stdin=json.dumps(payload))
        return json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.fixture
def restore(project, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    made = []

    def make(name, released=RELEASED):
        made.append(Restored(project(git=False), name, released))
        return made[-1]

    yield make
    for restored in made:
        restored.run("stop")


@pytest.fixture
def conversation(restore, tmp_path):
    settings = Path(os.environ["XDG_CONFIG_HOME"], "passive-lsp/config.toml")
    settings.parent.mkdir(parents=True)
    command = json.dumps([sys.executable, str(SCRIPTED_SERVER), str(tmp_path), "pull"])
    settings.write_text(f"{(RELEASED / 'conversation.toml').read_text()}command = {command}\n")
    return restore("conversation")


def with_parts(value, state):
    """Puts each part in place of its name, which also depends on the order of its keys."""
    if isinstance(value, dict):
        return {key: with_parts(item, state) for key, item in value.items()}
    if isinstance(value, list):
        return [with_parts(item, state) for item in value]
    if isinstance(value, str) and value.endswith((".txt", ".json")):
        part = state / "parts" / value
        return with_parts(read_json(part), state) if part.suffix == ".json" else part.read_text()
    return value


def shape(value):
    """The keys of a journal's turn at every depth, apart from those that a server chooses."""
    if isinstance(value, dict):
        return {key: key == "capabilities" or shape(item) for key, item in value.items()}
    return shape(value[0]) if isinstance(value, list) and value else None


def test_a_conversation_goes_on_where_it_was(conversation):
    conversation.agent.write("unseen.ipynb", notebook("print(never_defined)"))  # The release recorded no notebooks.
    told = conversation.hook()
    assert "1 new error in 1 file\nchild.py:1:7" in told
    assert told.splitlines()[2:] == ["Not listed while the syntax error stands: 1 more."], "nothing is repeated"
    assert conversation.hook(agent_id="child") == ""

    conversation.agent.replace("notes/draft.x", "error: bad syntax", "mended")
    told = conversation.hook()
    assert "1 new error" in told and "notes/draft.x:5:1" in told
    assert "Fixed 2" in told, "the syntax error, and the fix that waited behind it"
    assert "stuck.x" not in told

    conversation.agent.replace("caller.py", "area(1)", "area(1, 2)")
    conversation.agent.append("legacy.py", "print(just_added)\n")
    conversation.agent.append("after.py", "THREE = 3\n")
    told = conversation.hook()
    assert "1 new error in 1 file\nlegacy.py:2:7" in told and "Fixed 1" in told
    assert "never_defined" not in told and "long_gone" not in told
    assert not list(conversation.state.rglob("*.damaged"))


def test_errors_that_held_a_stop_do_not_hold_another(conversation):
    (conversation.root / "child.py").unlink()
    conversation.agent.write("notes/draft.x", "title\nerror: soon fixed\nwarning: never used\ndef helper():\n")
    conversation.hook()
    assert conversation.hook("Stop") == ""
    conversation.agent.append("caller.py", "print(just_added)\n")
    conversation.hook()
    told = conversation.hook("Stop")
    assert "caller.py:3:1" in told and "caller.py:4:7" in told


@pytest.mark.parametrize(("name", "fields"), [("claude:s", {}), ("claude:s/child", {"agent_id": "child"})])
def test_a_conversation_is_written_back_as_it_was_read(conversation, name, fields):
    [file] = (file for file in conversation.state.glob("conversations/*") if read_json(file)["name"] == name)
    released = with_parts(read_json(file), conversation.state)
    # The release writes one line, so a record that was never written back cannot pass for one that was.
    indented = json.dumps(read_json(file), indent=7)
    file.write_text(indented)

    # The parent starts both servers. A baseline is learnt again if its server is not running.
    assert conversation.hook("SessionStart", source="resume") == ""
    if fields:
        assert conversation.hook("SessionStart", source="resume", **fields) == ""

    assert file.read_text() != indented
    written = with_parts(read_json(file), conversation.state)
    # A new daemon takes its own snapshot, which divides the same files differently between `base` and `since`.
    tree, released_tree = written.pop("tree"), released.pop("tree")
    assert tree.pop("git_marks").keys() == {""}, "a key that the release did not write"
    assert (
        tree.keys() - {"unkept", "ignored", "packages"} == released_tree.keys()
        and tree["git_steps"] == released_tree["git_steps"]
    )
    for path in ("legacy.py", "untracked.py"):
        assert tree["base"][path] == released_tree["base"][path]
    for record in (written, released):
        record["remembered"].sort()
    assert (released.pop("version"), written.pop("version")) == (1, 3)
    assert released.pop("recent") == [pending for *_, pending in written.pop("attribution")["steps"]]
    assert written.pop("activity") == [False, []]
    assert written.pop("holds") == 0
    written["environments"] = {key: value for key, value in written["environments"].items() if "\0" not in key}
    assert written.pop("other_sides") == {}
    assert [written["baseline"].pop(key) for key in ("unknown", "assumed", "fixed", "removed")] == [[]] * 4
    del released["baseline"]["masked"]  # It served a guess that is no longer made.
    assert written.pop("editor") == ["", {}]
    for problem in (*written["gone"], *(one for *_, problems in written["standing"] for one in problems)):
        assert problem.pop("blame")[2:] == ["own", False]
    text = json.dumps(written)
    for effect, kind in {"UNSURE": "DOUBTFUL", "REPLACED": "NO_ENVIRONMENT"}.items():  # Doubts were kinds then.
        text = text.replace(f'"PLAIN", {{"doubts": ["{effect}"]}}', f'"{kind}"')
    assert json.loads(text) == released


@pytest.mark.parametrize("key", ["zq81-2", "zq81-changed-since"])
def test_what_was_stored_of_ignored_files_is_cleared_and_the_conversations_go_on(restore, key):
    project = restore("secrets", RELEASED.with_name("v2"))
    project.agent.replace("local_settings.py", "zq81-2", key)

    def leaks():
        files = (file for file in project.state.rglob("*") if file.is_file())
        return {file.parent.name for file in files if b"MARK" in file.read_bytes() or b"zq81" in file.read_bytes()}

    assert leaks() == {project.state.name, "conversations", "parts"}
    project.hook("SessionStart", session_id="another", source="startup")
    project.run("stop")
    assert leaks() == set(), "though neither conversation has been resumed"
    assert 'Literal["<hidden>"]' in project.run("log", "app.py")

    assert project.hook("SessionStart", session_id="a", source="resume") == ""
    assert "new error" not in project.hook("UserPromptSubmit", session_id="a")
    held = project.hook("Stop", session_id="a")
    assert "app.py:7" in held and "mine.py:1" in held and "old.py" not in held
    assert project.hook("UserPromptSubmit", session_id="b") + project.hook("Stop", session_id="b") == ""
    project.run("stop")
    assert leaks() == set() and not list(project.state.rglob("*.damaged"))


def test_a_conversation_still_knows_who_made_each_change(restore):
    project = restore("authors", RELEASED.with_name("v3"))
    assert project.hook("SessionStart", source="resume") == ""
    assert project.hook() == "", "nothing is repeated"
    held = project.hook("Stop")
    assert "caller.py:3:1" in held and "theirs.py" not in held and "old.py" not in held
    assert not list(project.state.rglob("*.damaged"))


def test_an_approval_holds(restore):
    project = restore("trust")
    assert "You have approved this already." in project.run("trust")


def test_the_journal_is_read_and_continued_in_the_same_form(restore):
    project = restore("journal")
    released = read_json(RELEASED / "journal/journal.jsonl")
    assert json.loads(project.run("log", "--export"))["turns"] == [released]
    explained = project.run("log")
    assert all(problem["text"] in explained and problem["fate"] in explained for problem in released["problems"])
    assert "not checked: data.py" in explained

    left = project.files()
    project.agent.sh("git checkout -q .")
    project.hook("SessionStart", source="startup")
    project.hook("Stop")
    for path in released["changed"]:
        project.agent.write(path, left[path])
    project.hook()
    first, *_, last = json.loads(project.run("log", "--export"))["turns"]
    assert first == released and shape(last) == shape(released)
    assert (last["changed"], last["unchecked"]) == (released["changed"], released["unchecked"])


def test_a_preview_still_guards_and_allows_its_change(restore):
    project = restore("preview")
    rename = ("rename", "lib.py:1:area", "surface")
    project.agent.append("caller.py", "area(2)\n")
    assert "caller.py changed since the preview" in project.run(*rename, "--apply", status=2)
    project.agent.write("caller.py", project.first_commit["caller.py"])
    project.run(*rename, "--apply")
    assert project.files() == {path: text.replace("area", "surface") for path, text in project.first_commit.items()}


def test_a_preview_is_written_as_the_release_wrote_it(restore):
    project = restore("preview")
    [file] = project.state.glob("previews/*")
    released = read_json(file)
    file.unlink()
    project.run("rename", "lib.py:1:area", "surface")
    assert read_json(file) == released


def test_a_change_that_was_cut_off_is_undone(restore):
    project = restore("undo")
    assert "shapes/lib.py" in project.files()
    project.run("check", "caller.py")
    assert project.files() == project.first_commit
    assert not (project.root / "shapes").exists() and not (project.state / "undo.json").exists()


def test_receipts_let_uninstall_put_back_what_was_there_and_are_written_alike(restore):
    project = restore("receipts")
    receipts = {host: state_folder(project.root / file) / "install.json" for host, file in SETTINGS_FILES.items()}
    for host, receipt in receipts.items():
        receipt.parent.mkdir()
        shutil.copyfile(RELEASED / f"receipts/{host}.json", receipt)

    project.run("uninstall", *receipts)
    assert project.files() == project.first_commit and not (project.root / ".claude").exists()
    assert not any(receipt.exists() for receipt in receipts.values())

    project.run("install", *receipts)
    for host, receipt in receipts.items():
        assert read_json(receipt) == read_json(RELEASED / f"receipts/{host}.json")
