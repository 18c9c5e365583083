"""A warning holds the stop exactly if the tool's own command fails on it."""

import os
import subprocess
import sysconfig

import pytest

from passive_lsp import SettingsError
from tests.support.agent import places

TY = "[rules]\nunresolved-reference = 'warn'\n"
PYREFLY = "[errors]\nunknown-name = 'warn'\n"
BASED = "[tool.basedpyright]\nreportUndefinedVariable = 'warning'\n"


@pytest.mark.parametrize(
    ("command", "file", "settings", "fails"),
    [
        ("ruff check --no-cache", "ruff.toml", "lint.select = ['F822']\n", True),
        ("ty check", "ty.toml", TY, True),
        ("ty check", "ty.toml", TY + "[terminal]\nerror-on-warning = false\n", False),
        ("pyrefly check", "pyrefly.toml", PYREFLY, False),
        ("pyrefly check", "pyrefly.toml", "min-severity = 'warn'\n" + PYREFLY, True),
        ("basedpyright", "pyproject.toml", BASED, True),
        ("basedpyright", "pyproject.toml", BASED + "typeCheckingMode = 'standard'\n", False),
    ],
)
def test_the_stop_agrees_with_the_command(project, command, file, settings, fails):
    agent = project({file: settings, "a.py": ""}).use(tool := command.split()[0]).warmed()
    agent.write("a.py", "__all__ = ['nowhere']\n" if tool == "ruff" else "if nowhere:\n    pass\n")
    with_ty = os.environ | {"PATH": os.pathsep.join([os.environ["PATH"], sysconfig.get_path("scripts")])}
    assert subprocess.run(command.split(), cwd=agent.root, env=with_ty, check=False).returncode == fails
    assert {d.severity for d in agent.turn().diagnostics} == {"warning"}
    assert places(agent.stop()) == ["a.py:1"] * fails


def test_a_failing_warning_that_edits_do_not_mend_is_given_up_like_an_error(project):
    agent = project({"ty.toml": TY, "a.py": ""}).start(max_tries=1).warmed()
    agent.write("a.py", "print(nowhere)\n")
    agent.turn()
    agent.write("a.py", "print(nowhere, 1)\n")
    assert len(agent.turn().stuck) == 1
    assert agent.stop() is None


def test_a_warning_of_a_server_that_nobody_chose_holds_no_stop(project):
    agent = project({"a.py": ""}).start().warmed()
    agent.write("a.py", "reveal_type(1)\n")
    assert [d.severity for d in agent.turn().diagnostics] == ["warning"]
    assert agent.stop() is None


@pytest.mark.parametrize("condition", [{"a.toml#b=(": "warning"}, {"=b": "warning"}, {"a.toml": "grave"}])
def test_a_bad_condition_is_named(project, condition):
    with pytest.raises(SettingsError, match=r"servers\.ty\.fails_on_if"):
        project({}).start(servers={"ty": {"fails_on_if": condition}})
