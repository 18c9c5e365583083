"""What was wrong before the conversation stays out, whatever happens to it."""

import pytest

from tests.support.agent import places
from tests.support.samples import PYTHON, TYPESCRIPT

both_ways = pytest.mark.parametrize(("server", "warm"), [("ty", True), ("ty", False), ("pyright", False)])


@both_ways
@pytest.mark.parametrize("git", [True, False])
def test_uncommitted_errors_are_old(project, server, warm, git):
    agent = project(PYTHON.files, git=git)
    agent.write("draft.py", "a = unfinished\n")
    agent.use(server, warm=warm)
    agent.write("draft.py", "import os\n\na = unfinished\nb = os.mine\n")
    assert agent.sees() == ["draft.py:4"]


@both_ways
def test_reformatting_renaming_and_moving(project, server, warm):
    code = "def f(a):\n    return dict(key='v',other=lost)\n\n\ndef g():\n    return missing\n"
    agent = project({"old.py": code}).use(server, warm=warm).warmed()
    agent.replace("old.py", "dict(key='v',other=lost)", 'dict(\n        key="v",\n        other=lost,\n    )')
    assert agent.turn() is None
    agent.sh("mv old.py new.py")
    assert agent.turn() is None
    agent.replace("new.py", "def g():\n    return missing\n", "")
    agent.write("split.py", "class C:\n    def g(self):\n        return missing\n\n\nprint(mine)\n")
    assert agent.sees() == ["split.py:6"]


@both_ways
def test_an_old_error_whose_wording_changes(project, server, warm):
    files = {"lib.py": "def make() -> int:\n    return 1\n", "app.py": "from lib import make\n\nx: str = make()\n"}
    agent = project(files).use(server, warm=warm).warmed()
    agent.write("lib.py", "def make() -> bytes:\n    return b''\n")
    assert agent.turn() is None


def test_an_old_error_in_a_file_that_the_sweep_passes_over(project):
    agent = project({**PYTHON.files, "dist/tool.py": "a = lost\n"}).use("ty").warmed()
    agent.append("dist/tool.py", "b = 1\n")
    attachment = agent.turn()
    assert (attachment.diagnostics, [item.path for item in attachment.unchecked]) == ((), ["dist/tool.py"])


def test_the_baseline_can_be_turned_off(project):
    agent = project(PYTHON.files).use("ty", baseline=False)
    assert agent.sees() == ["attic.py:2"]


@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_what_git_brings_is_old_and_what_the_agent_committed_is_not(project, server):
    agent = project({"app.py": "a = 1\n\n\n\nz = 1\n"})
    agent.sh("git switch -qc theirs && perl -pi -e 's/z = 1/z = their_slip/' app.py && git commit -qam z")
    agent.sh("git switch -qc mine main")
    agent.use(server).warmed()
    agent.sh("perl -pi -e 's/a = 1/a = my_slip/' app.py && git commit -qam a")
    assert agent.sees() == ["app.py:1"]
    agent.sh("git switch -q theirs")
    assert agent.sees() == []
    agent.sh("git switch -q mine")
    assert agent.sees() == ["app.py:1"]
    agent.sh("git rebase -q theirs")
    agent.turn()
    assert [d.line for d in agent.chat.standing()] == [1]


def test_a_stash_hides_nothing_for_good(project):
    agent = project(PYTHON.files).use("ty").warmed()
    agent.append("keeper.py", "print(mine)\n")
    assert agent.sees() == ["keeper.py:4"]
    agent.sh("git stash -q")
    assert agent.turn().fixed == 1
    agent.sh("git stash pop -q")
    assert agent.sees() == ["keeper.py:4"]


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
@pytest.mark.parametrize("warm", [True, False])
def test_a_stricter_configuration(project, server, warm):
    lax = TYPESCRIPT.files["tsconfig.json"].replace('"strict": true', '"strict": false')
    files = {**TYPESCRIPT.files, "tsconfig.json": lax, "loose.ts": "export const same = (a) => a;\n"}
    agent = project(files).use(server, warm=warm).warmed()
    agent.replace("tsconfig.json", '"strict": false', '"strict": true')
    assert agent.sees() == ["loose.ts:1"]
    assert places(agent.stop()) == ["loose.ts:1"]


def test_a_change_to_another_part_of_the_manifest_casts_no_doubt(project):
    agent = project(PYTHON.files).use("pyright", warm=False)
    agent.append("pyproject.toml", 'description = "animals"\n')
    agent.replace("attic.py", "# top\n", "")
    assert agent.turn() is None


def test_a_new_environment_renews_the_baseline_of_untouched_files(project):
    agent = project({"app.py": "import dep\n\ndep.run()\n", "mine.py": ""})
    packages = agent.make_venv()
    agent.use("ty").warmed()
    agent.write("mine.py", "import dep\n\ndep.run()\n")
    assert agent.sees() == ["mine.py:1"]
    (packages / "dep.py").write_text("def run(how): ...\n")
    assert agent.sees() == ["mine.py:3"]


def test_each_conversation_has_its_own_past(project):
    agent = project(PYTHON.files).use("ty").warmed()
    agent.write("first.py", "a = early\n")
    later = agent.workspace.conversation()
    agent.write("first.py", "a = early\nb = late\n")
    assert places(later.before_turn(wait=60)) == ["first.py:2"]
    later.close()
    assert agent.sees() == ["first.py:1", "first.py:2"]
    agent.write("first.py", "c = last\n")
    assert later.before_turn(wait=60) is None
    assert agent.sees() == ["first.py:1"]


def test_an_edit_that_one_conversation_claims_is_not_blamed_on_another(project):
    agent = project({"app.py": "a = 1\n\n\nz = 1\n"}).use("ty").warmed()
    other = agent.workspace.conversation()
    agent.replace("app.py", "a = 1", "a = mine")
    agent.chat.edited("app.py")
    assert agent.sees() == ["app.py:1"]
    agent.replace("app.py", "z = 1", "z = theirs")
    other.edited(agent.root / "app.py")
    assert places(other.before_turn(wait=60)) == ["app.py:4"]
    assert [d.line for d in agent.chat.standing()] == [1]


def test_an_old_error_stays_old_when_the_function_that_it_calls_is_renamed(project):
    agent = project({"app.py": "def old(x: int): ...\n\n\nold('text')\n"}).start().warmed()
    agent.sh("perl -pi -e s/old/newer/ app.py")
    assert agent.turn() is None


def test_an_old_warning_that_only_an_open_file_gets_is_old(project):
    old = 'from typing import cast\nimport first as first\nnumber = cast(int, len(""))\n'
    agent = project({"pyrefly.toml": "", "first.py": "", "old.py": old}).use("pyrefly").warmed()
    agent.append("first.py", "LIMIT = 1\n")
    agent.append("old.py", 'text = cast(str, repr(""))\n')
    assert agent.sees() == ["old.py:4"]


def test_an_old_warning_that_shows_only_in_an_open_file_is_old_after_a_cold_start(project):
    files = {"pyrefly.toml": "", "first.py": "", "second.py": "x: int = 'old'\ny = 1 / 0\n"}
    agent = project(files).use("pyrefly", warm=False)
    agent.append("first.py", "# one\n")
    assert agent.turn() is None
    agent.append("second.py", "# two\n")
    assert agent.turn() is None
    assert agent.chat.tools.check("second.py").data["total"] == 2
