"""A project that has only its own tools, on a machine with no language server for it."""

import os
import shutil

import pytest

from tests.support.agent import SERVERS, places
from tests.support.samples import GO, RUST, TYPESCRIPT

RULES = '{ "no-debugger": "error", "prefer-const": "error" }'
LINTED = {
    "node_checks": {"eslint.config.mjs": f"console.log('loading');\nexport default [{{ rules: {RULES} }}];\n"},
    "old_node_tools": {".eslintrc.json": f'{{"root": true, "env": {{"es6": true}}, "rules": {RULES}}}'},
}
each_release = pytest.mark.parametrize("tools", LINTED)


def web_project(project, tools, files=()):
    agent = project({**TYPESCRIPT.files, **LINTED[tools], "gate.js": "", **dict(files)})
    (agent.root / "node_modules").symlink_to(SERVERS / tools / "node_modules")
    return agent.start(skip_checks=["eslint", "tsc"]).warmed()


@each_release
def test_types_and_lint_come_in_the_turn(project, tools):
    agent = web_project(project, tools, {"tsconfig.json": '{"compilerOptions": {"allowJs": true, "types": []}}'})
    agent.replace(TYPESCRIPT.library, *TYPESCRIPT.widen)
    agent.append("gate.js", "debugger;\n")
    assert agent.sees() == places(agent.stop()) == ["gate.js:1", TYPESCRIPT.caller]
    agent.sh("git checkout -q .")
    assert agent.turn().fixed == 2


@each_release
def test_files_that_are_not_open_are_followed(project, tools):
    settings = '{"compilerOptions": {"resolveJsonModule": true, "moduleResolution": "node", "types": []}}'
    gate = 'import { most } from "./limits.json";\nexport const size: number = most;\n'
    agent = web_project(project, tools, {"tsconfig.json": settings, "limits.json": '{"most": 1}', "pen.ts": gate})
    agent.write("limits.json", '{"most": "one"}')
    assert places(agent.stop()) == ["pen.ts:2"]
    agent.write("limits.json", '{"most": 2}')
    agent.append("pen.ts", 'export * from "./later";\n')
    assert agent.sees() == ["pen.ts:3"]
    agent.write("later.ts", "export {};\n")
    assert agent.stop() is None


def test_tsserver_keeps_the_same_text_whatever_the_line_ends(project):
    agent = web_project(project, "node_checks")
    lines = ["export const a = 1;", "export const b = '\N{OTTER}';", "export const c = nowhere;"]
    texts = [end.join(order) + tail for end in ("\n", "\r\n") for order in (lines, lines[::-1]) for tail in ("", end)]
    for text in (*texts, "", *texts[::3], "/* \u2028 */", texts[0]):
        agent.write("pen.ts", text)
        found = agent.chat.tools.check(["pen.ts"]).data["diagnostics"]
        assert [d["line"] for d in found] == [at for at, one in enumerate(text.split("\n"), 1) if "nowhere" in one]


@each_release
def test_eslints_own_fix_is_offered(project, tools):
    agent = web_project(project, tools)
    agent.write("gate.js", "// \N{OTTER}\nlet open = 1;\nalert(open);\n")
    agent.chat.tools.actions("gate.js:2", pick="prefer-const", apply=True)
    assert (agent.root / "gate.js").read_text() == "// \N{OTTER}\nconst open = 1;\nalert(open);\n"


def test_a_configuration_that_eslint_cannot_load_is_never_clean(project):
    agent = project({"package.json": "{}", "eslint.config.mjs": 'import "missing-plugin";\n', "gate.js": ""})
    (agent.root / "node_modules").symlink_to(SERVERS / "node_checks/node_modules")
    agent.start(use=["eslint"]).write("gate.js", "debugger;\n")
    [gap] = agent.turn().unchecked
    assert gap.path == "gate.js" and "missing-plugin" in gap.reason


@pytest.fixture
def toolchains_only(tmp_path, monkeypatch):
    """rustup has a link for rust-analyzer even without that component."""
    (folder := tmp_path / "toolchains").mkdir()
    for name in ("go", "cargo", "git"):
        (folder / name).symlink_to(shutil.which(name))
    shutil.copy(SERVERS / "rustup/bin/rustup", folder)
    (folder / "rust-analyzer").symlink_to("rustup")
    monkeypatch.setenv("RUSTUP_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), "/usr/bin", "/bin"]))


@pytest.mark.parametrize(("sample", "tool"), [(GO, "go"), (RUST, "cargo")])
def test_the_toolchain_tells_a_broken_caller_and_no_old_error(project, toolchains_only, sample, tool):
    agent = project(sample.files).start()
    agent.replace(sample.library, *sample.widen)
    told = agent.turn()
    assert places(told) == places(agent.stop()) == [sample.caller]
    assert {d.source for d in told.diagnostics} == {tool}
    assert "not installed" not in told.text


def test_go_checks_each_module_of_a_workspace(project, toolchains_only):
    work = 'go 1.22\n\nuse . // the zoo\nuse (\n\t"./keeper"\n\t// ./gone\n)\n'
    agent = project(GO.files | {"go.work": work, "keeper/go.mod": "module keeper\n\ngo 1.22\n"}).start()
    agent.replace(GO.library, *GO.widen)
    assert places(agent.turn()) == [GO.caller]


def test_go_compiles_the_tests_and_does_not_blame_a_module_that_was_not_downloaded(project, toolchains_only):
    module = GO.files["go.mod"] + "\nrequire example.invalid/hay v1.0.0\n"
    digest = "h1:" + "A" * 43 + "="
    sums = f"example.invalid/hay v1.0.0 {digest}\nexample.invalid/hay v1.0.0/go.mod {digest}\n"
    agent = project(GO.files | {"go.mod": module, "go.sum": sums}).start()
    agent.write("feed/feed_test.go", "package feed\n\nvar _ = Ration()\n")
    assert places(agent.turn()) == ["feed/feed_test.go:3"]
    agent.write("feed/feed_test.go", 'package feed\n\nimport _ "example.invalid/hay"\n')
    assert "GOPROXY=off" in agent.turn().unchecked[0].reason
    assert agent.stop() is None
