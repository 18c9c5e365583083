"""A colleague's errors are not the agent's, however git brings them, and the agent's own stay its own."""

import pytest

from tests.support.agent import places

PADDING = "".join(f"pad_{number} = {number}\n" for number in range(6))


@pytest.fixture
def diverged(project):
    """The branch `theirs` has an error in `theirs.py`, and conflicts with `main` in `shared.py`."""
    agent = project({"ty.toml": "", "theirs.py": PADDING, "mine.py": PADDING, "shared.py": "size = 1\n"})
    agent.sh("git switch -qc theirs; echo colleague >> theirs.py; echo 'size = 2' > shared.py; git commit -qam theirs")
    agent.sh(
        "git switch -q main; echo 'size = 3' > shared.py; GIT_COMMITTER_DATE=2019-05-05T00:00 git commit -qam ours"
    )
    return agent.use("ty").warmed()


def standing(agent):
    assert not (attachment := agent.turn()) or not attachment.unchecked
    return sorted(f"{d.path}:{d.line}" for d in agent.chat.standing())


@pytest.mark.parametrize(
    "command",
    [
        "git gc -q; git switch -q theirs",
        "git switch -q theirs; git reflog expire --expire=now --all",
        "git cherry-pick theirs; echo 'size = 4' > shared.py; git commit -qa --no-edit",
    ],
)
def test_a_colleagues_error_comes_within_one_turn(diverged, command):
    diverged.sh(f"echo own >> mine.py; {command}")
    assert standing(diverged) == ["mine.py:7"]


def test_a_commit_stays_the_agents_when_the_reflog_is_emptied(diverged):
    diverged.sh("echo own >> mine.py; git commit -qam own; git reflog expire --expire=now --all")
    assert diverged.sees() == ["mine.py:7"]


@pytest.mark.parametrize("is_seen", [True, False], ids=["after a turn", "within the turn"])
def test_a_commit_that_is_left_at_once_is_the_agents_when_it_comes_back(diverged, is_seen):
    diverged.append("mine.py", "own\n")
    if is_seen:
        assert diverged.sees() == ["mine.py:7"]
    diverged.sh("git commit -qam own; git switch -q theirs")
    assert standing(diverged) == []
    diverged.sh("git switch -q main")
    assert standing(diverged) == ["mine.py:7"]


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
@pytest.mark.parametrize("ending", ["--continue", "--abort"])
def test_a_stop_on_a_conflict(diverged, command, ending):
    diverged.sh("echo own >> mine.py; git commit -qam own")
    assert diverged.sees() == ["mine.py:7"]
    diverged.sh(f"! git {command} theirs")
    [conflict] = diverged.turn().diagnostics
    assert (conflict.path, conflict.line, conflict.code) == ("shared.py", 1, "conflict")
    diverged.sh(f"echo 'size = 4' > shared.py; git add -A; GIT_EDITOR=true git {command} {ending}")
    assert standing(diverged) == ["mine.py:7"]


def test_markers_in_a_string_are_no_conflict(diverged):
    diverged.write("mine.py", 'HELP = """\n<<<<<<< a\n=======\n>>>>>>> b\n"""\nown\n')
    assert diverged.sees() == ["mine.py:6"]


def test_a_merge_that_breaks_the_agents_file_is_told_as_that(project):
    agent = project({"ty.toml": "", "lib.py": "def load(): ...\n"})
    agent.sh("git switch -qc theirs; echo 'def read(): ...' > lib.py; git commit -qam rename; git switch -q main")
    agent.use("ty").warmed().write("mine.py", "from lib import load\n\nload()\n")
    assert agent.sees() == []
    agent.sh("git merge -q theirs")
    told = agent.turn()
    assert places(told) == ["mine.py:1"] and "Git brought changes to lib.py" in told.text


def test_a_sparse_checkout(project):
    agent = project({"ty.toml": "", "near/a.py": "", "far/b.py": "colleague\n"})
    agent.sh("git sparse-checkout set near")
    agent.use("ty").warmed()
    for command in ("add far", "set near", "disable"):
        agent.sh(f"git sparse-checkout {command}")
        assert agent.sees() == []
    agent.append("far/b.py", "own\n")
    assert agent.sees() == ["far/b.py:2"]


def test_a_submodule(project):
    library = project({"part.py": "old\n"})
    library.sh("git switch -qc theirs; echo colleague >> part.py; git commit -qam theirs; git switch -q main")
    agent = project({"ty.toml": "", "mine.py": ""})
    submodule = "git -c protocol.file.allow=always submodule -q"
    agent.sh(f"{submodule} add {library.root} part; git commit -qm part")
    agent.use("ty").warmed()
    for command in ("git -C part switch -q theirs", *(f"{submodule} {s}" for s in ("update", "deinit part"))):
        agent.sh(command)
        assert agent.sees() == []
    agent.sh(f"{submodule} update --init")
    assert agent.sees() == []
    agent.sh("cd part; echo own >> part.py; git commit -qam own")
    assert agent.sees() == ["part/part.py:2"]


def test_a_deletion_that_another_branch_has_made_too_is_the_agents_only_on_its_own_branch(project):
    agent = project({"ty.toml": "", "hay.py": "bales = 1\n", "barn.py": "from hay import bales\n"})
    agent.sh("git switch -qc theirs; git rm -q hay.py; git mv barn.py loft.py; git commit -qm theirs")
    agent.sh("git switch -q main")
    agent.use("ty").warmed().sh("git rm -q hay.py; git commit -qm own")
    assert standing(agent) == ["barn.py:1"]
    for branch, expected in [("theirs", []), ("main", ["barn.py:1"])]:
        agent.sh(f"git switch -q {branch}")
        assert standing(agent) == expected


def test_a_deletion_that_the_agent_makes_on_two_branches_is_its_own_on_both(project):
    agent = project({"ty.toml": "", "hay.py": "bales = 1\n", "barn.py": "from hay import bales\n"})
    agent.sh("git switch -qc side; git mv barn.py loft.py; git commit -qm side; git switch -q main")
    agent.use("ty").warmed()
    for command, expected in [
        ("git rm -q hay.py; git commit -qm first", ["barn.py:1"]),
        ("git switch -q side", []),
        ("git rm -q hay.py; git commit -qm second", ["loft.py:1"]),
        ("git switch -q main", ["barn.py:1"]),
    ]:
        agent.sh(command)
        assert standing(agent) == expected
