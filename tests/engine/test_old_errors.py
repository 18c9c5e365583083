"""Which errors count as old."""

import pytest

from tests.support.agent import places

pytestmark = pytest.mark.real

OLD = "def price() -> int:\n    return gone\n"


def heard(agent):
    told = agent.turn()
    return [(d.path, d.line, d.maybe_old) for d in told.diagnostics] if told else []


def test_an_old_error_that_an_edit_hid_for_a_while_is_not_surely_new(project):
    agent = project({"lib.x": "has other\n", "user.x": "needs thing\n"}).script("pull").warmed()
    agent.append("lib.x", "has thing\n")
    assert agent.turn() is None
    agent.replace("lib.x", "has thing\n", "")
    assert heard(agent) == [("user.x", 1, True)]


def test_where_the_past_is_unknown_only_a_written_line_has_a_new_problem(project):
    files = {"a.x": "error: old\nfine\n", "b.x": "error: moves\n"}
    agent = project(files).script("pull", server={"rewind": "none"}, warm=False)
    agent.write("a.x", "error: old\nerror: written\nerror: moves\n")
    agent.write("b.x", "")
    assert heard(agent) == [("a.x", 2, False), ("a.x", 1, True), ("a.x", 3, True)]
    assert places(agent.stop()) == ["a.x:2"]


class TestAnOldErrorThatWasGone:
    @pytest.fixture
    def agent(self, project):
        return project({"ty.toml": "", "a.py": OLD, "b.py": "count = 1\n"}).start().warmed()

    def change(self, agent, text):
        agent.write("a.py", text)
        return heard(agent)

    @pytest.mark.parametrize("again", ["return gone", "print(gone)\n    return 1"])
    def test_it_is_new_when_it_was_fixed_and_is_made_again(self, agent, again):
        assert self.change(agent, OLD.replace("gone", "1")) == []
        agent.append("a.py", f"def cost() -> int:\n    {again}\n")
        assert places(agent.stop()) == ["a.py:4"]

    def test_it_is_new_when_a_committed_fix_is_undone(self, agent):
        self.change(agent, OLD.replace("gone", "1"))
        agent.sh("git commit -qam fix")
        agent.turn()
        assert self.change(agent, OLD) == [("a.py", 2, False)]

    def test_it_holds_no_stop_when_the_file_is_put_back(self, agent):
        self.change(agent, OLD.replace("gone", "1"))
        assert self.change(agent, OLD) == []
        agent.append("b.py", "more = 2\n")
        agent.turn()
        assert agent.stop() is None

    @pytest.mark.parametrize(
        "meanwhile", ["", "# def price() -> int:\n#     return gone\n", "def price(:\n    return 1\n"]
    )
    def test_it_stays_old_when_it_was_cut_out_commented_out_or_hidden(self, agent, meanwhile):
        self.change(agent, meanwhile)
        assert self.change(agent, f"size = 1\n{OLD}") == []

    def test_once_its_line_is_deleted_it_explains_no_error_in_other_code(self, agent):
        self.change(agent, "")
        assert self.change(agent, "print(gone)\n") == [("a.py", 1, False)]

    def test_a_deleted_line_that_came_back_beside_a_new_error_is_old_after_a_stop(self, agent):
        self.change(agent, "size = 1\n")
        assert self.change(agent, f"{OLD}print(fresh)\n") == [("a.py", 3, False)]
        assert places(agent.stop()) == ["a.py:3"]
        assert self.change(agent, f"size = 2\n{OLD}") == []

    def test_a_deleted_line_is_not_on_its_way_elsewhere_after_a_stop(self, agent):
        self.change(agent, "")
        assert agent.stop() is None
        assert self.change(agent, f"size = 1\n{OLD}") == [("a.py", 3, False)]


@pytest.mark.parametrize("is_warm", [True, False])
@pytest.mark.parametrize("kept", [["ours"], ["theirs"], ["theirs", "ours"]])
def test_old_errors_on_either_side_of_a_conflict_hold_no_stop(project, kept, is_warm):
    agent = project({"ty.toml": "", "m.py": "a = 1\n"})
    agent.sh("git checkout -qb side && echo 'print(theirs)' >> m.py && git commit -qam side")
    agent.sh("git checkout -q main && echo 'print(ours)' >> m.py && git commit -qam main")
    agent.start(warm=is_warm).warmed().sh("! git merge -q side")
    assert "git(conflict)" in agent.turn().text
    agent.write("m.py", "a = 1\n" + "".join(f"print({name})\n" for name in kept) + "print(fresh)\n")
    last = len(kept) + 2
    assert [line for _, line, maybe_old in heard(agent) if is_warm or not maybe_old] == [last]
    assert places(agent.stop()) == [f"m.py:{last}"]


def test_an_old_error_that_git_has_fixed_in_an_edited_file_is_told_when_the_agent_brings_it_back(project):
    agent = project({"ty.toml": "", "lib.py": "", "use.py": "from lib import rate\n"})
    agent.sh("git checkout -qb side && echo 'rate = 1' > lib.py && git commit -qam rate && git checkout -q main")
    agent.start().warmed().append("use.py", "print(fresh)\n")
    assert agent.sees() == ["use.py:2"]
    agent.sh("git checkout -q side")
    agent.turn()
    agent.write("lib.py", "")
    assert ("use.py", 1, True) in heard(agent)


@pytest.mark.parametrize("call", ["tax(1);", "tax(\n  1,\n);"])
def test_an_old_error_in_a_call_that_changes_its_place_and_wording_holds_no_stop(project, call):
    files = {"package.json": "{}", "tsconfig.json": "{}", "lib.ts": "export function tax(a: 1, b: 1) {}\n"}
    agent = project(files | {"use.ts": f'import {{ tax }} from "./lib";\n{call}\n'}).use("tsc").warmed()
    agent.replace("lib.ts", "a: 1, b: 1", "")
    assert [maybe_old for _, _, maybe_old in heard(agent)] == [True]


def test_a_moved_old_error_is_a_new_copy_once_its_first_home_has_it_again(project):
    agent = project({"ty.toml": "", "a.py": OLD}).start().warmed()
    agent.sh("mv a.py b.py")
    assert heard(agent) == []
    agent.write("a.py", OLD)
    assert heard(agent) == [("b.py", 2, False)]
