"""Settings that their tool cannot read are the agent's error if it broke them, and otherwise are named."""

import json

import pytest

from tests.support.agent import places
from tests.support.declared import CRATE, manifest, passes, tsconfig, with_packages, workflow

PYPROJECT = '[project]\nname = "zoo"\n\n[tool.ruff.lint]\nselect = ["E711"]\n\n[tool.ty.rules]\n'
PYTHON = {"pyproject.toml": PYPROJECT, "zoo.py": ""}
WEB = {**manifest(), **tsconfig(), "src/zoo.ts": "export const a = 1;\n"}
ESLINT = {**manifest(), "eslint.config.js": 'export default [{ rules: { "no-debugger": "error" } }];\n'}

# For each: the project, the edit to its settings, the line and the words that are told, and the command that fails.
BREAKS = {
    "toml": (PYTHON, "pyproject.toml", '"zoo"', '"zoo', 2, "Illegal character", "ruff check -n"),
    "ruff's key": (PYTHON, "pyproject.toml", "select", "selects", 5, "unknown field `selects`", "ruff check -n"),
    "ruff's rule": (PYTHON, "pyproject.toml", "E711", "E7111", 1, "E7111", "ruff check -n"),
    "json": (WEB, "package.json", "}", ",\n}", None, "", "npm ls"),
    "tsc's option": (WEB, "tsconfig.json", '"strict"', '\n"strikt"', 2, "strikt", "tsc --noEmit"),
    "tsc's types": (WEB, "tsconfig.json", '"types": []', '"types": ["lion"]', 1, "lion", "tsc --noEmit"),
    "cargo": ({**CRATE, "src/lib.rs": ""}, "Cargo.toml", "2021", "2022", 1, "`2022` is unknown", "cargo check"),
}


@pytest.mark.parametrize(("files", "path", "old", "new", "line", "words", "command"), BREAKS.values(), ids=BREAKS)
def test_an_edit_that_breaks_settings_is_told_in_the_turn_and_holds_the_stop(
    project, files, path, old, new, line, words, command
):
    agent = project(files)
    if "package.json" in files:
        agent.install_typescript("typescript-language-server")
    agent.start().warmed().replace(path, old, new)
    assert not passes(agent, command)
    [told] = agent.turn().diagnostics
    assert (told.path, told.line) == (path, line or told.line)
    assert words in told.message
    assert places(agent.stop()) == [f"{path}:{told.line}"]
    agent.write(path, files[path])
    assert agent.turn().fixed == 1
    assert agent.stop() is None


def test_an_unknown_key_of_ty(project):
    agent = project(PYTHON).start().warmed()
    agent.replace("pyproject.toml", "[tool.ty.rules]", "[tool.ty.rule]")
    assert "unknown field `rule`" in agent.turn().text
    assert places(agent.stop()) == ["pyproject.toml:7"]


@pytest.mark.parametrize(
    ("files", "part", "path", "old", "new"),
    [
        (ESLINT, "node_checks", "eslint.config.js", "no-debugger", "no-debuger"),
        ({**manifest(), "biome.json": '{"linter": {"enabled": true}}'}, "node_checks", "biome.json", "enabled", "on"),
        ({".oxlintrc.json": '{"rules": {"no-debugger": "warn"}}'}, "linters", ".oxlintrc.json", "warn", "worn"),
    ],
    ids=["eslint", "biome", "oxlint"],
)
def test_a_linters_settings(project, files, part, path, old, new):
    agent = with_packages(project({**files, "a.js": "export const a = 1;\n"}), part).start().warmed()
    agent.replace(path, old, new)
    assert any(d.path == path and new in d.message for d in agent.turn().diagnostics)
    assert agent.stop()


@pytest.mark.parametrize(
    ("broken", "words"),
    [(PYPROJECT.replace('"zoo"', '"zoo'), "pyproject.toml:2"), (PYPROJECT.replace("select", "selects"), "settings")],
    ids=["toml", "key"],
)
def test_settings_that_were_broken_before_are_named_and_are_not_new(project, broken, words):
    agent = project({**PYTHON, "pyproject.toml": broken}).start()
    agent.turn()
    agent.write("zoo.py", "print(id == None)\n")
    assert any(item.path == "zoo.py" and words in item.reason for item in agent.turn().unchecked)
    agent.write("pyproject.toml", f"# The zoo.\n{broken}")
    assert places(agent.turn()) == []
    assert agent.stop() is None
    assert any(words in item.reason.replace(":3", ":2") for item in agent.chat.unchecked())


def test_a_broken_sample_holds_no_stop(project):
    agent = project(PYTHON).start().warmed()
    agent.write("tests/samples/pyproject.toml", "[project\n")
    assert places(agent.turn()) == ["tests/samples/pyproject.toml:1"]
    assert agent.stop() is None


def test_a_file_that_the_settings_name_may_come_later(project):
    agent = project({**WEB, "tsconfig.json": json.dumps({"files": ["src/zoo.ts"]})}).use("tsc").warmed()
    agent.replace("tsconfig.json", '"src/zoo.ts"', '"src/zoo.ts", "src/cage.ts"')
    assert "cage.ts" in agent.turn().text
    agent.write("src/cage.ts", "export {};\n")
    assert agent.stop() is None


def test_a_declared_check_decides_whether_settings_matter(project):
    files = {**WEB, **tsconfig("app/"), "app/src/a.ts": "export {};\n", **workflow("tsc --noEmit -p app")}
    agent = with_packages(project(files), "ts5").start().warmed()
    agent.replace("tsconfig.json", '"types": []', '"types": ["lion"]')
    assert passes(agent, "tsc --noEmit -p app")
    assert agent.stop() is None


@pytest.mark.parametrize("text", ["", "// Nothing yet.\n", '{\n  // Why.\n  "include": ["src",],\n}\n'])
def test_what_the_compiler_accepts_is_no_error(project, text):
    agent = project(WEB).use("tsc").warmed()
    agent.write("tsconfig.json", text)
    assert passes(agent, "tsc --noEmit")
    assert agent.turn() is None
