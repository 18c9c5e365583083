import pytest

from passive_lsp.core.baseline import Baseline, RewindSupport
from passive_lsp.core.diagnostic import CLEAN
from passive_lsp.core.edits import Change
from passive_lsp.core.matching import pair
from passive_lsp.core.novelty import Novelty
from passive_lsp.core.registry import ResultKey

A, B = ResultKey("toy", "a.py"), ResultKey("toy", "b.py")


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        pytest.param("x  #E bad", "above\nx  #E bad", {2: 1}, id="shifted"),
        pytest.param("x  #E bad", "if y:\n    x  #E worded anew", {2: 1}, id="indented and reworded"),
        pytest.param("f( 'a' )  #E bad", 'g()  #E bad\nf("a")  #E bad', {2: 1}, id="reformatted, below a twin"),
        pytest.param("x  #E bad", "y  #E bad\nx  #E bad", {2: 1}, id="a second copy is left over"),
        pytest.param("x  #E bad\n1\n2\ny  #E bad", "y  #E bad\n1\n2\nx  #E bad", {1: 4, 4: 1}, id="swapped"),
        pytest.param("x  #E bad", "y  #E other", {}, id="another problem on a rewritten line"),
        pytest.param("x  #W bad", "x  #E bad", {}, id="more severe"),
    ],
)
def test_a_problem_is_recognised_after_an_edit(report, old, new, lines):
    assert {now.line: before.line for now, before in pair(report(old), report(new)).items()} == lines


@pytest.fixture
def check(start):
    def check(old, *edits, new):
        chat = start(old)
        for files in edits:
            chat.edit(**files).drain()
        assert [f"{d.path}:{d.line}" for d in chat.drafter.standing()] == new

    return check


def test_a_renamed_file_keeps_its_old_problems(check):
    check({"a": "x  #E bad"}, {"a": None, "b": "x  #E bad"}, new=[])


def test_moved_code_keeps_its_old_problems_but_only_once(check):
    check({"a": "stay\nx  #E bad", "b": "top"}, {"a": "stay", "b": "top\nx  #E bad\nx  #E bad"}, new=["b.py:3"])


def test_copied_code_is_new(check):
    check({"a": "x  #E bad"}, {"b": "x  #E bad"}, new=["b.py:1"])


def test_code_moved_to_two_files_is_old_in_one_of_them(check):
    check({"a": "stay\nx  #E bad"}, {"a": "stay", "b": "x  #E bad", "c": "x  #E bad"}, new=["c.py:1"])


def test_a_moved_problem_does_not_explain_a_new_one_in_the_file_that_it_left(check):
    check({"a": "x  #E bad", "b": "top"}, {"a": "y  #E bad", "b": "top\nx  #E bad"}, new=["a.py:1"])


def test_code_copied_from_a_renamed_file_is_new(check):
    check({"a": "x  #E bad", "c": "top"}, {"c": "top\nx  #E bad", "a": None, "b": "x  #E bad"}, new=["c.py:2"])


@pytest.mark.parametrize(("target", "new"), [("costs", []), ("other", ["till.py:1"])])
def test_a_broken_import_stays_old_if_it_only_follows_a_moved_module(check, target, new):
    old = {"fees": "one", "till": "from fees import x  #E fees has no x"}
    check(old, {"fees": None, "costs": "one", "till": f"from {target} import x  #E {target} has no x"}, new=new)


@pytest.mark.parametrize(("name", "new"), [("cost", []), ("other", ["till.py:1"])])
def test_a_broken_use_stays_old_if_it_only_follows_a_renamed_definition(check, name, new):
    old = {"fees": "def fee(): ...", "till": "fee()  #E fee is not imported"}
    check(old, {"fees": "def cost(): ...", "till": f"{name}()  #E {name} is not imported"}, new=new)


def test_a_moved_problem_that_reads_differently_is_in_doubt(start):
    chat = start({"a": "stay\nx  #E bad", "b": "top"}).edit(a="stay", b="top\nx  #E worse")
    chat.check_turn("1 new error in 1 file", "b.py:2:1 error: worse (may be older than these edits)")


def test_an_old_problem_stays_old_through_a_passing_syntax_error(check):
    check({"a": "x  #E bad"}, {"a": "x\n(  #S open"}, {"a": "x  #E bad\n()"}, new=[])


def test_old_problems_are_counted_once_and_only_beside_news(start):
    chat = start({"a": "x  #E old"})
    chat.edit(a="x  #E old\nfine").check_turn()
    chat.edit(a="x  #E old\ny  #E new")
    chat.check_turn("1 new error in 1 file", "a.py:2:1 error: new", "Older, not listed: 1 in a.py.")
    chat.edit(a="x  #E old").check_turn("Fixed 1; none remain.")


def test_what_cannot_be_known_is_listed_in_doubt_and_holds_no_stop(start):
    chat = start()
    chat.baseline.edits.record(Change("a.py", "", "x", known=False))
    chat.edit(a="x  #E bad").check_turn("1 new error in 1 file", "a.py:1:1 error: bad (may be older than these edits)")
    chat.check_stop()


def test_only_a_file_with_problems_needs_a_baseline(report):
    baseline = Baseline(servers={A.server: RewindSupport("none")})
    assert Novelty(baseline).lacking(A, CLEAN) == set()
    assert Novelty(baseline).lacking(A, report("x  #E bad")) == {"a.py"}


def test_a_new_file_needs_the_baseline_of_the_file_that_its_code_came_from(report):
    baseline = Baseline(servers={A.server: RewindSupport("none")})
    baseline.edits.record(Change("a.py", "x", None))
    baseline.edits.record(Change("b.py", None, "x"))
    assert Novelty(baseline).lacking(B, report("x  #E bad", "b.py")) == {"a.py"}


def test_the_baseline_grows_and_never_shrinks(report):
    baseline = Baseline()
    for marked in ("x  #E one\ny", "x\ny", "x\ny  #E two"):
        baseline.learn(A, report(marked))
    assert [d.message for d in baseline.of(A).diagnostics] == ["one", "two"]


def test_a_new_environment_renews_all_but_the_kept_files(report):
    baseline = Baseline(swept={"toy"})
    baseline.learn(B, report("x  #E bad", "b.py"))
    baseline.renew(["toy"], keep=["a.py"])
    assert (baseline.of(A), baseline.of(B)) == (CLEAN, None)
