"""Each known tool, for real: its new finding holds the stop, its old one does not, and it writes nothing."""

import re

import pytest

from passive_lsp.discovery.tools import known_tools
from tests.support.agent import places
from tests.support.declared import (
    CRATE,
    GO_MOD,
    changed_files,
    manifest,
    passes,
    tsconfig,
    with_packages,
    workflow,
)

pytestmark = pytest.mark.usefixtures("declared_tools")

GO = 'package shop\n\nimport "fmt"\n\nvar A = fmt.Sprintf("%s %s", "a")\n'
SAVE = "package shop\n\nfunc Save() error { return nil }\nfunc Old()        { Save() }\n"
JOB = "on: push\npermissions: {}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n"
JOB += "      - run: echo ${{ github.event.head_commit.message }}\n"
STEP = "      - run: echo ${{ github.event.head_commit.author.name }}\n"
WRONG, ALSO_WRONG = "export const a: number = '';\n", "export const b: string = 1;\n"
ESLINT = {"eslint.config.js": "export default [{ rules: { 'no-debugger': 'warn' } }];\n"}
ERRCHECK = {".golangci.yml": 'version: "2"\nlinters:\n  default: none\n  enable: [errcheck]\n'}
ANGULAR = {
    "tsconfig.json": '{"compilerOptions": {"target": "es2022", "moduleResolution": "bundler", "module": "es2022", '
    '"skipLibCheck": true, "types": []}, "angularCompilerOptions": {"strictTemplates": true}, "files": ["a.ts"]}',
    "a.ts": 'import { Component } from "@angular/core";\n@Component({ templateUrl: "./a.html" })\nexport class A {}\n',
}

# For each tool: its command, the project, and the line that is added to the last of its files.
LINTERS = {
    "ruff": ("ruff check --select E711", {"a.py": "print(id == None)\n"}, "print(len == None)\n"),
    "flake8": ("flake8 --max-line-length 20 .", {"a.py": "print('a long, old line')\n"}, "print('a long, new line')\n"),
    "pylint": ("pylint -d C0114 a.py", {"a.py": "import os\n"}, "import sys\n"),
    "mypy": ("mypy --strict a.py", {"a.py": "def old(): ...\n"}, "def new(): ...\n"),
    "pyright": ("pyright", {"a.py": "a: int = ''\n"}, "b: str = 1\n"),
    "basedpyright": ("basedpyright", {"a.py": "a: int = ''\n"}, "b: str = 1\n"),
    "ty": ("ty check", {"a.py": "a: int = ''\n"}, "b: str = 1\n"),
    "pyrefly": ("pyrefly check", {"pyrefly.toml": "", "a.py": "a: int = ''\n"}, "b: str = 1\n"),
    "tsc": ("tsc", {**manifest(), **tsconfig(), "src/a.ts": WRONG}, ALSO_WRONG),
    "vue-tsc": (
        "vue-tsc --noEmit",
        {
            **manifest(),
            **tsconfig(lib=["es2020", "dom"], skipLibCheck=True),
            "src/A.vue": '<script setup lang="ts">\nconst a: number = "";\n</script>\n',
        },
        "<template>{{ nowhere }}</template>\n",
    ),
    "svelte-check": (
        "svelte-check --fail-on-warnings",
        {**manifest(), "A.svelte": '<img src="a" />\n'},
        '<a href="#">b</a>\n',
    ),
    "ngc": ("ngc -p tsconfig.json", {**manifest(), **ANGULAR, "a.html": "{{ old }}\n"}, "{{ nowhere }}\n"),
    "eslint": (
        "eslint --cache --max-warnings 0 src",
        {**manifest(), **ESLINT, "src/a.js": "debugger;\n"},
        "debugger;\n",
    ),
    "biome": ("biome check src", {**manifest(), "src/a.js": "debugger;\n"}, "eval(a);\n"),
    "oxlint": ("oxlint --deny-warnings", {**manifest(), "a.js": "debugger;\n"}, "eval('a');\n"),
    "knip": (
        "knip",
        {
            **manifest(main="index.js"),
            "index.js": 'import { a } from "./a.js";\na();\n',
            "a.js": "export const a = 1, b = 2;\n",
        },
        "export const c = 3;\n",
    ),
    "go-vet": ("go vet ./...", {**GO_MOD, "a.go": GO}, 'var B = fmt.Sprintf("%d", "b")\n'),
    "go-build": (
        "GOOS=windows go build ./...",
        {**GO_MOD, "a.go": "package shop\n", "a_windows.go": "package shop\nvar A int = ``\n"},
        "var B = nowhere\n",
    ),
    "golangci-lint": (
        "golangci-lint run",
        {**GO_MOD, **ERRCHECK, "a.go": SAVE + "".join(f"func O{n}() {{ Save() }}\n" for n in range(60))},
        "func New() { Save() }\n",
    ),
    "staticcheck": ("staticcheck ./...", {**GO_MOD, "a.go": "package shop\n\nfunc old() {}\n"}, "func unused() {}\n"),
    "clippy": (
        "cargo clippy -- -D warnings",
        {**CRATE, "src/lib.rs": "pub fn a(v: &[u8]) -> bool { v.len() == 0 }\n"},
        "pub fn b() -> u8 { return 1; }\n",
    ),
    "cargo-check": (
        "cargo check --all-features",
        {"Cargo.toml": CRATE["Cargo.toml"] + "[features]\nb = []\n", "src/lib.rs": 'pub const A: u8 = "";\n'},
        '#[cfg(feature = "b")] pub const B: bool = 1;\n',
    ),
    "shellcheck": ("shellcheck bin/*", {"bin/run": "#!/bin/sh\necho $1\n"}, "cd /tmp\n"),
    "markdownlint": ("markdownlint --disable MD013 -- .", {**manifest(), "a.md": "# A\n\n#Old\n\n"}, "[empty]()\n"),
    "markdownlint-cli2": ("markdownlint-cli2 '*.md'", {**manifest(), "a.md": "# A\n\n#Old\n\n"}, "[empty]()\n"),
    "codespell": ("codespell", {"notes.txt": "Te" + "h stock.\n"}, "We rec" + "ieve it.\n"),
    "cspell": ("cspell --cache '*.txt'", {**manifest(), "notes.txt": "The stokk.\n"}, "We resseive it.\n"),
    "typos": ("typos", {"notes.txt": "Te" + "h stock.\n"}, "We rec" + "ieve it.\n"),
    "actionlint": ("actionlint", {".github/workflows/a.yml": JOB}, STEP),
    "zizmor": ("zizmor --offline .", {".github/workflows/a.yml": JOB}, STEP),
}
SPACE = "\n".join(f"// {n}" for n in range(9)) + "\n"
PYTHON = ({"a.py": "a = [ 1 ]\n" + "print(a)\n" * 9}, "b = [2]\n", "c = [ 3 ]\n")
SCRIPT = ({**manifest(), "a.js": "let a = [ 1 ];\n" + SPACE}, "let b = [2];\n", "let c = [ 3 ];\n")
GO_LAYOUT = ({**GO_MOD, "a.go": "package shop\n\nvar A   = 1\n\n" + SPACE}, "\nvar B = 2\n", "\nvar C   = 3\n")
RUST = ({**CRATE, "src/lib.rs": "pub const A:u8=1;\n" + SPACE}, "pub const B: u8 = 2;\n", "pub const C:u8=3;\n")
# For each tool: its command, a project whose last file is not formatted, and a line that is and one that is not.
FORMATTERS = {
    "ruff-format": ("ruff format -n --check", *PYTHON),
    "black": ("black --check .", *PYTHON),
    "isort": ("isort --check .", {"a.py": "import sys, os\n\n" + "print(os)\n" * 9}, "print(sys)\n", "import re, io\n"),
    "prettier": ("prettier --check a.js", *SCRIPT),
    "oxfmt": ("oxfmt --check a.js", *SCRIPT),
    "biome-format": ("biome format a.js", *SCRIPT),
    "gofmt": ('test -z "$(gofmt -l .)"', *GO_LAYOUT),
    "go-fmt": ("go fmt ./... && git diff --exit-code", *GO_LAYOUT),
    "gofumpt": ('test -z "$(gofumpt -l .)"', *GO_LAYOUT),
    "goimports": ('test -z "$(goimports -l .)"', *GO_LAYOUT),
    "golangci-lint-fmt": ("golangci-lint fmt --diff", *GO_LAYOUT),
    "cargo-fmt": ("cargo fmt --all -- --check", *RUST),
    "rustfmt": ("rustfmt --check --edition 2021 $(git ls-files '*.rs')", *RUST),
    "clang-format": ("clang-format --dry-run -Werror a.c", {"a.c": "int  a;\n" + SPACE}, "int b;\n", "int  c;\n"),
}


def started(project, tool, command, files):
    """No server runs, so that every finding is the command's."""
    agent = project(workflow(command) | files)
    if "package.json" in files:
        with_packages(agent, "linters" if tool == "oxlint" else "node_checks")
    return agent.start(use=[tool], warm=False), list(files)[-1]


def test_every_known_tool_has_a_case():
    assert {*LINTERS, *FORMATTERS, "stop_checks"} == known_tools().keys()


@pytest.mark.parametrize("tool", LINTERS)
def test_only_the_new_finding_holds_the_stop(project, tool):
    command, files, line = LINTERS[tool]
    agent, path = started(project, tool, command, files)
    agent.append(path, line)
    held = agent.stop()
    assert set(places(held)) == {f"{path}:{files[path].count(chr(10)) + 1}"}, held and held.text
    assert {d.source for d in held.diagnostics} == {tool}
    assert changed_files(agent) - {"Cargo.lock"} == {path}


@pytest.mark.parametrize("tool", FORMATTERS)
def test_a_formatter_holds_the_stop_only_for_the_agents_lines_and_its_command_mends_them(project, tool):
    command, files, formatted, unformatted = FORMATTERS[tool]
    agent, path = started(project, tool, command, files)
    agent.append(path, formatted)
    assert agent.stop() is None
    agent.append(path, unformatted)
    assert agent.turn() is None
    held = agent.stop()
    assert [d.path for d in held.diagnostics] == [path]
    assert changed_files(agent) - {"Cargo.lock"} == {path}
    agent.sh(re.search("`(.*)` formats them", held.text)[1] + " && git add -A")
    assert passes(agent, command)
    assert agent.stop() is None
