"""An error that edits fail to remove is explained once, and then given up."""

import pytest

from tests.support.samples import BY_SERVER, PYTHON

pytestmark = pytest.mark.real


def futile_edit(agent, place="keeper.py:3", comment=PYTHON.comment):
    """Change the faulty line without mending it."""
    path, number = place.split(":")
    lines = (agent.root / path).read_text().split("\n")
    lines[int(number) - 1] += f"  {comment.strip()}"
    agent.write(path, "\n".join(lines))
    return agent.turn()


@pytest.mark.parametrize("server", ["ty", "pyright", "tsc", "gopls", "rust-analyzer"])
def test_after_two_edits_the_signature_and_its_place_come_once(project, server):
    sample = BY_SERVER[server]
    agent = project(sample.files).use(server).warmed()
    agent.replace(sample.library, *sample.widen)
    assert agent.sees() == [sample.caller]
    first, second, third = (futile_edit(agent, sample.caller, sample.comment) for _ in range(3))
    assert f"defined at {sample.library}:" in second.text
    assert "age" in second.text
    assert first.text == third.text == f"Diagnostics: Still there: {sample.caller} ({first.diagnostics[0].code})"


def test_quick_fixes_are_named_but_not_those_that_silence(zoo):
    zoo.write("keeper.py", "LUNCH = ration(80)\n")
    assert zoo.sees() == ["keeper.py:1"]
    futile_edit(zoo, "keeper.py:1")
    text = futile_edit(zoo, "keeper.py:1").text
    assert "quick fixes: import zoo" in text
    assert "ignore" not in text.lower()


def test_the_breaker_trips_once_and_then_holds_no_stop(project):
    agent = project(PYTHON.files).use("ty", max_tries=3)
    agent.replace(PYTHON.library, *PYTHON.widen)
    assert agent.sees() == [PYTHON.caller]
    turns = [futile_edit(agent) for _ in range(4)]
    assert [[d.line for d in turn.stuck] for turn in turns[:3]] == [[], [], [3]]
    assert "Unfixed after 3 edits" in turns[2].text
    assert turns[3] is None
    assert agent.stop() is None
    assert [d.path for d in agent.chat.standing()] == ["keeper.py"]
    agent.replace("keeper.py", "80", "80, 2")
    assert agent.turn().fixed == 1


def test_edits_to_other_lines_are_no_failed_tries(project):
    agent = project(PYTHON.files).use("ty", max_tries=1)
    agent.replace(PYTHON.library, *PYTHON.widen)
    assert agent.sees() == [PYTHON.caller]
    for _ in range(3):
        agent.append("keeper.py", PYTHON.comment)
        assert agent.turn().stuck == ()
    assert agent.stop() is not None


def test_fixing_a_files_errors_one_by_one_is_no_failure(project):
    agent = project({"a.x": ""}).script("pull", max_tries=2)
    agent.write("a.x", "".join(f"error: e{n}\n" for n in range(6)))
    agent.turn()
    for n in range(5):
        agent.replace("a.x", f"error: e{n}", "fine")
        assert agent.turn().stuck == ()


def test_advice_stays_within_the_caps(project):
    agent = project(PYTHON.files).use("ty", max_chars=100)
    agent.replace(PYTHON.library, "weight: int", "weight: int, " + ", ".join(f"part{n}: int" for n in range(20)))
    assert all(len(turn.text) <= 100 for turn in (agent.turn(), futile_edit(agent), futile_edit(agent)))
