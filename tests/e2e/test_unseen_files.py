"""Files that the usual server does not see are checked in another way, or are named."""

import json

import pytest

from passive_lsp.languages.go.other_builds import holds
from tests.support.agent import places
from tests.support.declared import GO_MOD, manifest, passes, tsconfig, with_packages, workflow

CARD = """import { Component } from "@angular/core";
@Component({ templateUrl: "./a.html" })
export class A { label = 1; }
"""
OPTIONS = json.loads(tsconfig(lib=["es2022", "dom"], target="es2022", skipLibCheck=True)["tsconfig.json"])
APP = {**manifest(), "tsconfig.json": json.dumps(OPTIONS), "src/a.ts": CARD, "src/a.html": "{{ label }}\n"}
BUILD = {"projects": {"zoo": {"architect": {"build": {"options": {"tsConfig": "tsconfig.app.json"}}}}}}
GATES = {
    **GO_MOD,
    "bins.go": "package shop\n\nfunc count() int {\n\treturn 1\n}\n",
    "gate_windows.go": "package shop\n\nfunc Open() int { return count() }\n",
}


@pytest.mark.parametrize("edit", [("src/a.ts", "label", "title"), ("src/a.html", "label", "lable")])
@pytest.mark.parametrize("ci", [{}, workflow("npx ng build zoo")], ids=["by settings", "in CI"])
def test_an_angular_template_holds_the_stop(project, ci, edit):
    app = json.dumps({"extends": "./tsconfig.json", "angularCompilerOptions": {"strictTemplates": True}})
    agent = with_packages(project({**APP, **ci, "angular.json": json.dumps(BUILD), "tsconfig.app.json": app}))
    agent.start().warmed().replace(*edit)
    assert not passes(agent, "ngc -p tsconfig.app.json --noEmit")
    assert places(agent.stop()) == ["src/a.html:1"]


def test_angular_templates_that_nothing_checks_are_named(project):
    agent = with_packages(project(APP)).start().warmed()
    agent.replace("src/a.ts", "label", "title")
    assert "Angular templates are not checked" in agent.turn().text


def test_a_go_file_for_another_system_is_named_if_it_names_what_changed(project):
    agent = project(GATES).use("gopls").warmed()
    agent.replace("bins.go", "return 1", "return 2")
    assert agent.turn() is None
    agent.replace("bins.go", "count()", "count(bin int)")
    assert "gate_windows.go" in agent.turn().text


def test_a_declared_build_for_that_system_checks_it_instead(project):
    agent = project({**GATES, **workflow("GOOS=windows go build ./...")}).start().warmed()
    agent.replace("bins.go", "count()", "count(bin int)")
    assert agent.turn() is None
    assert places(agent.stop()) == ["gate_windows.go:3"]


@pytest.mark.parametrize(
    ("condition", "is_built"),
    [
        ("linux", True),
        ("!linux", False),
        ("windows || linux && amd64", True),
        ("(windows || linux) && arm64", False),
        ("!(js || plan9) && go1.21", True),
        ("linux && integration", False),
    ],
)
def test_build_constraints(condition, is_built):
    assert holds(condition, {"linux", "amd64"}) is is_built


@pytest.mark.parametrize("name", ["view.m", "view.mm"])
def test_objective_c_is_checked_against_its_header(project, name):
    view = '#import "cage.h"\n@interface View\n@end\nint size(void) { return area(1); }\n'
    agent = project({"cage.h": "int area(int side);\n", name: view})
    commands = [{"directory": str(agent.root), "file": name, "arguments": ["clang", "-c", name]}]
    agent.write("compile_commands.json", json.dumps(commands))
    agent.use("clangd").warmed().replace("cage.h", "int side", "int side, int other")
    assert agent.sees() == [f"{name}:4"]


def test_matlab_is_not_taken_for_objective_c(project):
    agent = project({"area.m": "function a = area(s)\n  a = s;\nend\n"}).use("clangd").warmed()
    agent.append("area.m", "% The area.\nb = [1, 2]';\n")
    assert agent.turn() is None
    assert agent.stop() is None
