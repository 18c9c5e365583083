"""Cases in which a declared check's output is not simply what CI would say of the agent's change."""

import json

import pytest

from tests.support.agent import places
from tests.support.declared import CRATE, GO_MOD, workflow

pytestmark = pytest.mark.usefixtures("declared_tools")

UNUSED = "import os\n"


def test_a_crate_that_is_not_downloaded_holds_no_stop(project):
    agent = project({**CRATE, **workflow("cargo clippy"), "src/lib.rs": ""}).start(use=["clippy"]).warmed()
    agent.append("Cargo.toml", '[dependencies]\nnot-downloaded-here = "1"\n')
    agent.append("src/lib.rs", "pub use not_downloaded_here::*;\n")
    assert agent.stop() is None
    assert "has not been downloaded" in agent.chat.unchecked()[0].reason


def test_old_lints_that_a_compile_error_hid_hold_no_stop(project):
    lint = 'package shop\n\nimport "fmt"\n\nvar A = fmt.Sprintf("%s %s", "a")\n'
    files = {**GO_MOD, **workflow("go vet ./..."), "a.go": lint, "b.go": 'package shop\n\nvar B int = ""\n'}
    agent = project(files).start(use=["go-vet"]).warmed()
    agent.replace("b.go", '""', "1")
    assert agent.stop() is None and not agent.chat.unchecked()
    agent.append("a.go", 'var C = fmt.Sprintf("%d")\n')
    assert places(agent.stop()) == ["a.go:6"]


def notebook(source):
    cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": [], "execution_count": None}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("cd src && ruff check .", "scripts/a.py", UNUSED),
        ("ruff check src", "notes/a.ipynb", notebook(UNUSED)),
        ("ruff check .", "bin/deploy", f"#!/usr/bin/env python3\n{UNUSED}"),
    ],
    ids=["another folder", "a notebook", "a script without a suffix"],
)
def test_a_file_that_the_command_does_not_reach_holds_no_stop(project, command, path, text):
    agent = project({**workflow(command), "src/a.py": "", "scripts/b.py": ""}).start().warmed()
    agent.write(path, text)
    agent.write("src/a.py", UNUSED)
    assert places(agent.stop()) == ["src/a.py:1"]


def test_a_syntax_error_outside_the_checked_folders_is_told_but_holds_no_stop(project):
    agent = project({**workflow("pyright src"), "src/a.py": "", "tests/a.py": ""}).start().warmed()
    agent.write("tests/a.py", "print(1\n")
    assert "tests/a.py:1" in places(agent.turn())
    assert agent.stop() is None


def test_a_finding_about_the_whole_project_passes_if_the_command_does(project):
    files = {**workflow("pylint --exit-zero shop"), "shop/__init__.py": "", "shop/b.py": ""}
    agent = project(files | {"shop/a.py": "from shop import b\n"}).start().warmed()
    agent.write("shop/b.py", "from shop import a\n")
    assert agent.stop() is None and not agent.chat.unchecked()


def test_mypy_in_a_folder_reads_the_settings_above_it(project):
    files = {**workflow("cd src && mypy ."), "mypy.ini": "[mypy]\ndisable_error_code = assignment\n", "src/a.py": ""}
    agent = project(files).start().warmed()
    agent.write("src/a.py", "a: int = ''\nlen(1)\n")
    assert places(agent.stop()) == ["src/a.py:2"]


def test_a_stop_check_runs_beside_a_declared_check_by_the_same_program(project):
    agent = project({**workflow("mypy a.py"), "a.py": "", "b.py": ""}).start(stop_checks=["mypy --strict b.py"])
    agent.warmed().write("b.py", "def untyped(): ...\n")
    agent.append("a.py", "a = 1\n")
    assert "b.py:1" in agent.stop().text


def test_a_tightened_check_does_not_make_an_edited_files_old_lines_new(project):
    agent = project({**workflow("mypy a.py"), "a.py": "def old(): ...\n"}).start().warmed()
    agent.append("a.py", "def new(): ...\n")
    assert agent.stop() is None
    agent.replace(".github/workflows/ci.yml", "mypy", "mypy --strict")
    assert places(agent.stop()) == ["a.py:2"]


def test_a_scripts_own_dependency_fails_a_declared_mypy(project):
    agent = project({**workflow("mypy ."), "a.py": ""})
    agent.make_venv()
    agent.start().warmed().write("run.py", '# /// script\n# dependencies = ["absent"]\n# ///\nimport absent\n')
    assert places(agent.stop()) == ["run.py:4"]


def test_a_file_that_one_type_checker_leaves_to_another_is_not_called_unchecked(project):
    files = {"pyrefly.toml": 'project-includes = ["b.py"]\n', "a.py": "", "b.py": ""}
    agent = project(files | workflow("pyrefly check", "mypy a.py")).start().warmed()
    agent.append("a.py", "a = 1\n")
    assert agent.turn() is None


def test_a_mistake_that_the_server_and_the_compiler_put_on_different_lines_is_told_once(project):
    files = {
        "a.go": "package shop\n\nfunc Run(job func()) {}\n",
        "b.go": "package shop\n\nfunc init() {\n\tRun(func() {\n\t})\n}\n",
    }
    agent = project({**GO_MOD, **workflow("go build ./..."), **files}).start().warmed()
    agent.replace("a.go", "job func()", "job func(), times int")
    assert len(agent.turn().diagnostics) == len(agent.stop().diagnostics) == 1


def test_settings_that_a_check_names_in_a_sibling_folder_are_followed(project):
    files = {"app/a.py": "print(1)\n", "rules/lint.toml": 'lint.select = ["F"]\n'}
    agent = project(files | workflow("cd app && ruff check --config ../rules/lint.toml")).start().warmed()
    agent.write("rules/lint.toml", "lint.select = [\n")
    assert "ruff check" in agent.stop().text


def test_golangci_lint_tells_a_compile_error_only_where_it_is(project):
    files = {**GO_MOD, **workflow("golangci-lint run"), "a.go": "package shop\n", "b.go": "package shop\n"}
    agent = project(files).start(use=["golangci-lint"]).warmed()
    agent.append("b.go", "\nvar B = nowhere\n")
    assert places(agent.stop()) == ["b.go:3"]
