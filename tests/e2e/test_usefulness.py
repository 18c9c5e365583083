"""What is true is not always worth saying, or worth a held stop."""

import pytest

from tests.support.agent import places
from tests.support.samples import GO, PYTHON


def test_news_comes_in_full_and_repeats_as_one_line(project):
    agent = project({"app.py": ""}).start()
    agent.write("app.py", "print(one)\nprint(two)\n")
    agent.turn()
    agent.write("app.py", "print(three)\nprint(one)\nprint(two)\nprint(three)\n")
    assert agent.turn().text.splitlines() == [
        "Diagnostics: 2 new errors in 1 file",
        "app.py:1:7 error ty(unresolved-reference): Name `three` used when not defined",
        "  also at app.py:4:7",
        "Still there: app.py:2,3 (unresolved-reference)",
    ]


def test_a_count_of_fixes_comes_with_what_remains(project):
    callers = {f"use{n}.py": PYTHON.files["keeper.py"] for n in range(3)}
    agent = project({**PYTHON.files, **callers}).start().warmed()
    agent.replace(PYTHON.library, *PYTHON.widen)
    assert len(agent.sees()) == 4
    agent.replace("keeper.py", "80", "80, 3")
    assert agent.turn().text == "Diagnostics: Fixed 1; 3 remain in 3 files."


@pytest.mark.parametrize(
    ("files", "path", "addition", "line"),
    [
        ({"ruff.toml": 'lint.select = ["F"]', "app.py": ""}, "app.py", "import os\n", 1),
        ({"go.mod": GO.files["go.mod"], "a.go": "package zoo\n"}, "a.go", 'import "os"\n', 2),
    ],
)
def test_an_unused_import_waits_for_the_stop(project, files, path, addition, line):
    agent = project(files).start()
    agent.append(path, addition)
    assert agent.turn() is None
    assert places(agent.stop()) == [f"{path}:{line}"]
    assert agent.stop() is None


@pytest.mark.parametrize(("table", "holds"), [("", False), ("[tool.ty]", True)])
def test_a_doubtful_finding_holds_a_stop_only_if_the_project_chose_the_checker(project, table, holds):
    agent = project({"pyproject.toml": table, "app.py": "class Model: ...\n"}).start()
    agent.append("app.py", "Model().objects\n")
    assert agent.sees() == ["app.py:2"]
    assert (agent.stop() is not None) == holds


def test_what_is_nearly_always_real_holds_a_stop_anyway(project):
    files = {"lib.py": "class Model:\n    name = ''\n", "user.py": "from lib import Model\n\nModel().name\n"}
    agent = project(files).start().warmed()
    agent.replace("lib.py", "name", "title")
    agent.write("app.py", "import lib.absent\nprint(nowhere)\nlen()\nint().dynamic\n")
    assert places(agent.stop()) == ["app.py:1", "app.py:2", "app.py:3", "user.py:3"]


def test_severity_ignore_and_keep(project):
    rules = [{"source": "ty", "code": "invalid-assignment", "paths": ["tests/"]}]
    agent = project({}).start(ignore=rules, servers={"ty": {"severity": "error"}})
    picky = agent.workspace.conversation(keep=lambda d: d.path != "app.py")
    code = "a: int = ''\nb = 1  # ty: ignore[invalid-assignment]\nprint(nowhere)\n"
    agent.write("app.py", code)
    agent.write("tests/test_app.py", code)
    assert agent.sees() == ["app.py:1", "app.py:3", "tests/test_app.py:3"]
    assert places(picky.before_turn(wait=60)) == ["tests/test_app.py:3"]


def test_dismiss_forget_and_standing(project):
    agent = project({}).start()
    agent.write("app.py", "print(one)\nprint(two)\n")
    first, second = agent.turn().diagnostics
    agent.chat.dismiss(first)
    assert agent.chat.standing() == [second]
    agent.write("app.py", "\nprint(one)\nprint(two)\n")
    assert agent.sees() == ["app.py:3"]
    agent.chat.forget()
    assert "Name `two`" in agent.turn().text
    assert places(agent.stop()) == ["app.py:3"]


def test_a_read_only_conversation_is_told_nothing_and_takes_nothing(project):
    agent = project({}).start()
    reader = agent.workspace.conversation(read_only=True)
    agent.write("app.py", "print(nowhere)\n")
    assert (reader.before_turn(wait=60), reader.before_stop(), reader.standing()) == (None, None, [])
    assert agent.sees() == ["app.py:1"]


def test_an_edit_whose_news_waits_behind_a_syntax_error_is_not_met_with_silence(project):
    agent = project({"a.py": "", "b.py": ""}).start()
    agent.write("a.py", "print(1\n")
    assert agent.sees()
    agent.write("b.py", "print(nowhere)\n")
    assert "Not listed while the syntax error stands: 1 more." in agent.turn().text
    assert agent.turn() is None


def test_the_first_doubtful_finding_says_that_it_can_be_wrong(project):
    agent = project({"app.py": "class Model: ...\n"}).start()
    agent.append("app.py", "Model().objects\n")
    assert "can be wrong" in agent.turn().text
    agent.append("app.py", "Model().others\n")
    assert "can be wrong" not in agent.turn().text
