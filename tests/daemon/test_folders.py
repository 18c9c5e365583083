"""A conversation that spans several roots, through the real command, daemons and server."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from passive_lsp.daemon.stop import stop
from passive_lsp.system.state_dir import user_state_folder
from tests.support.agent import eventually
from tests.support.harness import write_user_settings
from tests.support.platforms import WINDOWS
from tests.support.samples import PYTHON

CALLER, WIDEN = PYTHON.caller, PYTHON.widen
SED = f"sed -i.orig 's/{WIDEN[0]}/{WIDEN[1]}/'"
FILES = {**PYTHON.files, "passive-lsp.toml": "wait = 20\n"}
MAYBE_OLD = "(may be older than these edits)"


class Session:
    """Carries out tool calls, and reports each as Claude Code would."""

    def __init__(self, host, **identity):
        self.host, self.identity = host, identity
        self.cwd = host.agent.root

    def hook(self, event, **fields):
        return self.host.hook(event, cwd=str(self.cwd), **self.identity, **fields)

    def told(self, event, **fields):
        return self.hook(event, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self):
        assert self.hook("SubagentStart" if "agent_id" in self.identity else "SessionStart", source="startup") == {}
        return self

    def ran(self, tool, **arguments):
        return self.told("PostToolBatch", tool_calls=[{"tool_name": tool, "tool_input": arguments}])

    def shell(self, command, *, stays=False):
        """With *stays*, the host keeps the shell's folder after the command."""
        if WINDOWS:
            pytest.skip("the test runs a POSIX shell command")
        script = f"({command}) >&2 && true" if not stays else f"{command} >&2 && pwd"
        done = subprocess.run(script, shell=True, cwd=self.cwd, check=True, capture_output=True, text=True)
        self.cwd = Path(done.stdout.strip()) if stays else self.cwd
        return self.ran("Bash", command=command)

    def edit(self, file, old, new):
        file = Path(os.path.normpath(self.cwd / file))
        file.write_bytes(file.read_bytes().replace(old.encode(), new.encode(), 1))
        return self.ran("Edit", file_path=str(file), old_string=old, new_string=new)

    def write(self, file, text):
        (self.cwd / file).write_text(text)
        return self.ran("Write", file_path=str(self.cwd / file), content=text)

    def stop(self):
        return self.told("Stop")

    def status(self, root):
        return json.loads(self.host.run("status", "--json", "--root", str(self.host.agent.root / root)).stdout)


@pytest.fixture
def session(host, tmp_path):
    yield Session(host)
    for folder in {*tmp_path.iterdir(), *(link.parent for link in tmp_path.rglob(".git"))}:
        stop(folder)


@pytest.fixture
def other(project, session):
    """A repository that is older than the session. Its path from the session's is ../project1."""
    return project(FILES)


def places(text):
    return re.findall(r"(\S+\.py:\d+):\d+", text)


def test_one_text_and_one_stop_cover_a_worktree_and_the_home(session):
    session.start().shell("git worktree add -q ../feature")
    text = session.shell(f"{SED} zoo/feed.py ../feature/zoo/feed.py")
    assert text.startswith("Diagnostics: 2 new errors in 2 files\n")
    assert places(text) == [CALLER, f"../feature/{CALLER}"]
    assert session.shell("true") == ""
    assert places(session.stop()) == [CALLER, f"../feature/{CALLER}"]
    assert "Fixed 1; 1 remains in 1 file." in session.edit("../feature/zoo/feed.py", *WIDEN[::-1])


def test_the_roots_share_the_caps_and_what_is_held_back_comes_later(session):
    write_user_settings("max_total = 4\n")
    session.start().shell("git worktree add -q ../feature")
    first = session.shell("printf 'a\\nb\\nc\\nd\\ne\\n' | tee many.py ../feature/many.py")
    assert "(4 of 10 listed, 6 held back)" in first
    assert sum(place.startswith("../feature/") for place in places(first)) == 2
    later = [place for text in iter(lambda: session.shell("true"), "") for place in places(text)]
    assert len(later) == 6 and len({*places(first), *later}) == 10


@pytest.mark.parametrize("folder", ["zoo", "../feature", "../feature/zoo", ".."])
def test_each_path_opens_from_where_the_shell_is(session, folder):
    home = session.cwd
    session.start().shell("git worktree add -q ../feature")
    session.shell(f"cd {folder}", stays=True)
    text = session.shell(f"{SED} {home}/zoo/feed.py {home}/../feature/zoo/feed.py")
    files = {(session.cwd / place.partition(":")[0]).resolve() for place in places(text)}
    assert files == {home / "keeper.py", home.parent / "feature/keeper.py"}


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ("git clone -q . ../copy && cd ../copy && {sed} zoo/feed.py", f"../copy/{CALLER}"),
        ("cd .. && mkdir in && cd in && git clone -q ../project && {sed} project/zoo/*.py", f"../in/project/{CALLER}"),
        ("git worktree add -qd '../a b' && cd '../a b' && {sed} zoo/feed.py && git commit -qam x", f"../a b/{CALLER}"),
        ("git init -q ../new && echo nowhere > ../new/app.py", "../new/app.py:1"),
    ],
)
def test_a_repository_that_is_made_and_broken_in_one_command(session, command, place):
    write_user_settings("wait = 20\n")
    text = session.start().shell(command.format(sed=SED))
    assert f"\n{place}" in text and "attic.py:" not in text and MAYBE_OLD not in text
    assert place in session.stop()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_is_undone_to_tell_it_from_a_persons_work_in_the_same_file(session, other, line_end):
    text = PYTHON.files["zoo/feed.py"] + "persons = unfinished\n"
    (other.root / "zoo/feed.py").write_bytes(text.replace("\n", line_end).encode())
    other.write("theirs.py", "also_unfinished\n")
    text = session.start().edit("../project1/zoo/feed.py", *WIDEN)
    assert places(text) == places(session.stop()) == [f"../project1/{CALLER}"]
    assert MAYBE_OLD not in text


def test_a_patch_is_undone_too(session, other):
    session.host.name = "codex"
    other.append("zoo/feed.py", "persons = unfinished\n")
    session.start()
    other.replace("zoo/feed.py", *WIDEN)
    old = PYTHON.files["zoo/feed.py"].splitlines()
    hunk = f"@@\n-{old[0]}\n+{old[0].replace(*WIDEN)}\n {old[1]}"
    patch = f"*** Begin Patch\n*** Update File: ../project1/zoo/feed.py\n{hunk}\n*** End Patch\n"
    text = session.told("PostToolUse", tool_name="apply_patch", tool_input={"command": patch})
    assert places(text) == [f"../project1/{CALLER}"] and MAYBE_OLD not in text


def test_after_a_command_an_unknown_past_is_told_as_such_and_holds_no_stop(session, other):
    other.append("zoo/feed.py", "persons = unfinished\n")
    other.write("theirs.py", "also_unfinished\n")
    text = session.start().shell(f"{SED} ../project1/zoo/feed.py")
    assert sorted(places(text)) == [f"../project1/{CALLER}", "../project1/zoo/feed.py:3"]
    assert text.count(MAYBE_OLD) == 2
    assert session.stop() == ""


def test_a_command_that_is_given_its_own_folder(session, other):
    session.start()
    other.sh(f"{SED} zoo/feed.py")
    assert places(session.ran("bash", command="./codemod", workdir="../project1")) == [f"../project1/{CALLER}"]


def test_a_project_without_git(session, project):
    project({name: text for name, text in FILES.items() if name != "passive-lsp.toml"}, git=False)
    write_user_settings("wait = 20\n")
    text = session.start().write("../project1/zoo/feed.py", PYTHON.files["zoo/feed.py"].replace(*WIDEN))
    assert places(text) == [f"../project1/{CALLER}"] and MAYBE_OLD in text
    assert session.stop() == ""


def test_a_missed_start(session):
    session.host.agent.write("theirs.py", "unfinished\n")
    assert places(session.edit("zoo/feed.py", *WIDEN)) == places(session.stop()) == [CALLER]


def test_a_missed_start_and_a_command(session):
    text = session.shell(f"{SED} zoo/feed.py")
    assert places(text) == [CALLER] and MAYBE_OLD in text


def test_a_visit_starts_no_server_but_gives_a_later_command_its_baseline(session, other):
    other.append("zoo/feed.py", "persons = unfinished\n")
    assert session.start().shell("cd ../project1", stays=True) == session.stop() == ""
    assert session.status("../project1")["servers"] == []
    assert places(session.shell(f"{SED} zoo/feed.py")) == places(session.stop()) == [CALLER]


def test_what_happens_in_a_root_after_a_visit_is_not_the_agents(session, other):
    session.start().shell("ls ../project1")
    other.replace("zoo/feed.py", *WIDEN)
    assert session.shell("true") == session.shell("ls ../project1") == session.stop() == ""


def test_scratch_files_are_named_and_start_no_daemon(session, tmp_path):
    (tmp_path / "home").mkdir()
    session.start()
    for file in (tmp_path / "x.py", tmp_path / "home/x.py"):
        assert session.write(file, "nowhere\n") == f"Diagnostics: Not checked: {file} (it is outside the project)."
    assert session.write(tmp_path / "notes.txt", "text\n") == session.shell(f"cd {tmp_path}", stays=True) == ""
    assert len(list(user_state_folder().glob("*/daemon.log"))) == 1


def test_a_session_that_began_in_the_home_folder(session, other, tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE" if WINDOWS else "HOME", str(tmp_path))
    session.cwd = tmp_path
    session.hook("SessionStart", source="startup")
    assert places(session.edit("project1/zoo/feed.py", *WIDEN)) == [f"project1/{CALLER}"]


@pytest.mark.parametrize("starts_there", [True, False])
def test_a_parent_hears_what_a_subagent_broke_in_its_worktree(session, starts_there):
    session.start()
    session.host.agent.sh("git worktree add -q ../one && git worktree add -q ../two")
    one, two = (Session(session.host, agent_id=name) for name in ("one", "two"))
    for child in (one, two):
        if not starts_there:
            child.start()
        child.cwd = child.cwd.parent / child.identity["agent_id"]
        if starts_there:
            child.start()
    assert places(one.shell(f"{SED} zoo/feed.py")) == [CALLER]
    assert two.shell("true") == ""
    assert places(session.ran("Agent")) == places(session.stop()) == [f"../one/{CALLER}"]


def test_a_removed_worktree_is_forgotten_and_one_in_its_place_begins_anew(session):
    session.start().shell("git worktree add -q ../feature")
    assert CALLER in session.edit("../feature/zoo/feed.py", *WIDEN)
    assert session.shell("git worktree remove --force ../feature") == ""
    assert session.hook("Stop") == {}
    session.edit("attic.py", "# top", "# the top")
    assert session.shell("git commit -qam more && git worktree add -q ../feature -b again") == ""
    assert places(session.edit("../feature/zoo/feed.py", *WIDEN)) == [f"../feature/{CALLER}"]


def test_the_worktree_in_which_the_session_began_is_removed(session):
    main = session.cwd
    session.host.agent.sh("git worktree add -q ../feature")
    session.cwd = main.parent / "feature"
    session.start().shell(f"cd {main} && git worktree remove ../feature", stays=True)
    assert places(session.edit("zoo/feed.py", *WIDEN)) == [CALLER]


def test_a_root_that_fails_is_named_and_costs_the_others_nothing(session, other):
    other.write("passive-lsp.toml", "wiat = 1\n")
    text = session.start().shell(f"{SED} zoo/feed.py ../project1/zoo/feed.py")
    assert places(text) == [CALLER] and "Not checked: ../project1 (" in text and "wiat" in text
    assert "wiat" in session.hook("Stop")["systemMessage"]
    assert session.shell("true") == "" and "wiat" in session.hook("Stop")["systemMessage"]


def test_the_person_hears_of_unchecked_files_in_every_root(session):
    session.start().shell("git worktree add -q ../feature")
    session.shell("head -c 9 /dev/zero | tee bad.py ../feature/bad.py > /dev/null")
    for _ in range(2):
        assert "Not checked: bad.py, ../feature/bad.py" in session.hook("Stop")["systemMessage"]


def test_overlapping_hooks_deliver_each_roots_text_once(session):
    session.start().shell("git worktree add -q ../feature")
    session.host.agent.sh(f"{SED} zoo/feed.py ../feature/zoo/feed.py")
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: session.ran("Bash"), range(4)))
    assert places("\n".join(texts)) == [CALLER, f"../feature/{CALLER}"]


def test_text_that_the_host_did_not_get_stays_pending_in_every_root(session):
    session.start().shell("git worktree add -q ../feature")
    session.host.agent.sh(f"{SED} zoo/feed.py ../feature/zoo/feed.py")
    reader, writer = os.pipe()
    os.close(reader)
    session.host.run("hook", "claude", stdin=session.host.payload("PostToolBatch"), stdout=writer)
    os.close(writer)
    assert places(session.shell("true")) == [CALLER, f"../feature/{CALLER}"]


def test_overlapping_hooks_deliver_what_edit_tools_broke_in_two_roots_once(session, other):
    session.start().write("../project1/new.py", "")
    for agent in (session.host.agent, other):
        agent.replace("zoo/feed.py", *WIDEN)
    with ThreadPoolExecutor(3) as pool:
        texts = list(pool.map(lambda _: session.ran("Bash"), range(3)))
    assert places("\n".join(texts)) == [CALLER, f"../project1/{CALLER}"]


def test_a_damaged_list_of_roots_keeps_its_other_lines(session):
    session.start().shell("git worktree add -q ../feature")
    [file] = user_state_folder().glob("roots/*.jsonl")
    file.write_bytes(file.read_bytes() + b'\n[]\n{"version": 1, "ro')
    session.host.agent.sh(f"{SED} ../feature/zoo/feed.py")
    assert places(session.shell("true")) == [f"../feature/{CALLER}"]


@pytest.mark.parametrize("setting", ["max_user_servers", "max_servers"])
def test_worktrees_take_turns_with_the_users_servers(session, setting):
    write_user_settings(f"{setting} = 2\n")
    names = ["../a", "../b", "../c"]
    session.start().shell(" && ".join(f"git worktree add -q {name}" for name in names))
    text = session.shell(" && ".join(f"{SED} {name}/zoo/feed.py" for name in names))
    assert places(text) == places(session.stop()) == [f"{name}/{CALLER}" for name in names]
    assert 1 <= sum(bool(server["pid"]) for name in (".", *names) for server in session.status(name)["servers"]) <= 2


def test_the_daemon_used_longest_ago_exits_and_loses_nothing(session, other):
    write_user_settings("max_daemons = 1\n")
    session.start().edit("zoo/feed.py", *WIDEN)
    later = Session(session.host, session_id="later")
    later.cwd = other.root
    later.start()
    eventually(lambda: not session.status(".").get("pid"))
    assert session.status("../project1")["pid"]
    assert places(session.stop()) == [CALLER]
