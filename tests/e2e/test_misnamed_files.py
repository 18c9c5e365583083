"""A file whose path is not UTF-8 is named as not checked, and costs no other file its check."""

import os

import pytest

from tests.support.agent import places
from tests.support.samples import BY_SERVER, PYTHON

CAFE, FOLDER = os.fsdecode(b"caf\xe9"), os.fsdecode(b"d\xe9j\xe0")


@pytest.mark.parametrize("server", ["ty", "pyright", "tsc", "gopls"])
def test_a_new_one_is_named_and_the_rest_is_checked(project, server):
    sample = BY_SERVER[server]
    suffix = sample.library.rpartition(".")[2]
    agent = project(sample.files | {f"{FOLDER}/old.{suffix}": sample.comment}).use(server)
    agent.write(path := f"{FOLDER}/{CAFE}.{suffix}", sample.syntax_error)
    agent.replace(sample.library, *sample.widen)
    told = agent.turn()
    assert places(told) == [sample.caller]
    assert [item.path for item in told.unchecked] == [path]
    assert rf"Not checked: d\udce9j\udce0/caf\udce9.{suffix} (its path is not valid UTF-8" in told.text
    agent.replace(sample.library, *reversed(sample.widen))
    assert agent.turn().fixed == 1


def test_a_command_goes_on_too(project):
    agent = project(PYTHON.files | {"mypy.ini": "[mypy]\n"}).use("mypy").warmed()
    agent.write(f"{CAFE}.py", PYTHON.syntax_error)
    agent.replace(PYTHON.library, *PYTHON.widen)
    told = agent.turn()
    assert places(told) == [PYTHON.caller]
    assert [item.path for item in told.unchecked] == [f"{CAFE}.py"]


def test_an_old_one_is_named_only_when_an_edit_may_have_broken_it(project):
    files = {f"{CAFE}.py": PYTHON.files["keeper.py"], f"{FOLDER}/apart.py": "print(1)\n"}
    agent = project(PYTHON.files | files).use("ty").warmed()
    agent.append(PYTHON.legacy, PYTHON.twin)
    assert agent.sees() == ["attic.py:3"]
    agent.replace(PYTHON.library, *PYTHON.widen)
    assert [item.path for item in agent.turn().unchecked] == [f"{CAFE}.py"]


def test_giving_it_a_proper_name_holds_no_stop_for_its_errors(project):
    agent = project(PYTHON.files | {f"{CAFE}.py": "print(gone)\n"}).use("ty").warmed()
    (agent.root / f"{CAFE}.py").rename(agent.root / "cafe.py")
    assert [(d.path, d.maybe_old) for d in agent.turn().diagnostics] == [("cafe.py", True)]
    assert agent.stop() is None


def test_the_check_tool_names_it_and_checks_the_rest(project):
    answer = project(PYTHON.files | {f"{CAFE}.py": ""}).use("ty").chat.tools.check(".")
    assert "attic.py:2" in answer.text
    assert r"caf\udce9.py" in answer.text
    assert "not valid UTF-8" in answer.text
