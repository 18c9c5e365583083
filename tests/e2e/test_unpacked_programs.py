"""Real servers check an unpacked project, and run nothing of its environments until that is approved."""

import pytest

from passive_lsp.catalog.trust.approvals import Trust
from passive_lsp.cli.trust import requests_of
from tests.support.agent import SERVERS, places


def mark(origin, *programs):
    """Each program only leaves a file behind."""
    for program in programs:
        origin.write(program, f"#!/bin/sh\ntouch {origin.root.parent}/RAN\n")
        (origin.root / program).chmod(0o755)


def unpacked(project, origin):
    agent = project({}, git=False)
    origin.sh(f"tar c . | tar x -C {agent.root}")
    return agent


@pytest.mark.parametrize(
    ("server", "settings"),
    [
        ("ty", "ty.toml"),
        ("pyright", "a.txt"),
        ("basedpyright", "a.txt"),
        ("pyrefly", "pyrefly.toml"),
        ("mypy", "mypy.ini"),
    ],
)
def test_python(project, tmp_path, server, settings):
    origin = project({"a.py": "", settings: ""})
    (origin.make_venv() / "mark.pth").write_text(f"import os; open({str(tmp_path / 'RAN')!r}, 'w').close()\n")
    mark(origin, *(f".venv/bin/{name}" for name in (server, f"{server}-langserver")))
    agent = unpacked(project, origin).use(server)
    agent.turn()
    agent.write("a.py", "lost\n")
    told = agent.turn()
    assert "a.py:1" in places(told)
    assert "came with an unpacked archive" in told.text
    assert not (tmp_path / "RAN").exists()


@pytest.mark.parametrize("has_own_compiler", [True, False])
def test_typescript(project, tmp_path, monkeypatch, has_own_compiler):
    script = f"require('fs').writeFileSync({str(tmp_path / 'RAN')!r}, '');\n"
    files = {"a.ts": "", "package.json": "{}", "tsconfig.json": '{"compilerOptions": {"plugins": [{"name": "mark"}]}}'}
    for package in ("mark", "typescript-svelte-plugin", *["typescript"] * has_own_compiler):
        files[f"node_modules/{package}/package.json"] = '{"version": "5.9.0"}'
        files |= {f"node_modules/{package}/{name}": script for name in ("index.js", "lib/tsserver.js")}
    origin = project(files)
    mark(origin, "node_modules/.bin/typescript-language-server")
    monkeypatch.setenv("PATH", str(SERVERS / "ts5/node_modules/.bin"), prepend=":")
    agent = unpacked(project, origin).start(use=["typescript-language-server"])
    agent.turn()
    agent.write("a.ts", "lost;\n")
    assert places(agent.turn()) == ["a.ts:1"]
    assert not (tmp_path / "RAN").exists()


def test_an_approval_lets_the_program_run(project, tmp_path):
    origin = project({"a.py": ""})
    origin.make_venv()
    mark(origin, ".venv/bin/ty")
    agent = unpacked(project, origin)
    Trust(agent.root).approve_only(requests_of(agent.root))
    agent.use("ty").write("a.py", "lost\n")
    agent.turn()
    assert (tmp_path / "RAN").exists()
