"""The releases of checkers that projects lock give the same answers as their commands."""

import json
import os
import subprocess

import pytest

from tests.support.agent import SERVERS, places


def test_a_ty_that_answers_only_for_open_files(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{SERVERS / 'old_ty/bin'}{os.pathsep}{os.environ['PATH']}")
    keepers = {f"keeper{number}.py": "from zoo import feed\n\nfeed(80)\n" for number in range(6)}
    agent = project({"ty.toml": "", "zoo.py": "def feed(weight: int) -> None:\n    ...\n", **keepers}).start().warmed()
    assert "0.0.51" in subprocess.check_output(["ty", "--version"], text=True)
    for edit in (("...", "print(1)"), ("def feed", "import math\n\n\ndef wash() -> None: ...\n\n\ndef feed")):
        agent.replace("zoo.py", *edit)
        assert agent.turn() is None
    agent.replace("zoo.py", "weight: int", "weight: int, age: int")
    told = agent.turn()
    assert not told.unchecked
    assert sorted(d.path for d in agent.chat.standing()) == sorted(keepers)


@pytest.mark.parametrize(("settings", "fails"), [("", False), ("terminal.error-on-warning = true\n", True)])
def test_a_ty_that_passes_with_warnings(project, monkeypatch, settings, fails):
    monkeypatch.setenv("PATH", f"{SERVERS / 'old_ty/bin'}{os.pathsep}{os.environ['PATH']}")
    agent = project({"ty.toml": f"{settings}rules.unresolved-reference = 'warn'\n", "zoo.py": ""}).start().warmed()
    agent.write("zoo.py", "print(nowhere)\n")
    assert subprocess.run(["ty", "check"], cwd=agent.root, check=False).returncode == fails
    assert agent.sees() == ["zoo.py:1"]
    assert places(agent.stop()) == ["zoo.py:1"] * fails


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
def test_the_compiler_s_checks_of_style_hold_a_stop_where_they_are_on(project, server):
    options = {"compilerOptions": {"noUnusedParameters": True, "noImplicitReturns": True}}
    agent = project({"package.json": "{}", "tsconfig.json": json.dumps(options), "zoo.ts": "\n"}).use(server).warmed()
    agent.write("zoo.ts", "export const feed = (hay: number) => 1;\n")
    agent.append("zoo.ts", "export function wash(a: 0 | 1) { if (a) return 1; }\n")
    assert places(agent.stop()) == ["zoo.ts:1", "zoo.ts:2"]
