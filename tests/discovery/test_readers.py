"""Each form in which a project declares a check, and what is read from it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp.discovery.checks import discover
from tests.support.declared import hooks, manifest, workflow

CI = ".github/workflows/ci.yml"


def job(text, on="push"):
    return {CI: f"on: {on}\njobs:\n  lint:\n" + "".join(f"    {line}\n" for line in text.splitlines())}


def members(**scripts):
    files = manifest(workspaces=["packages/*"])
    files |= manifest("packages/a/", name="@shop/a", scripts=scripts, dependencies={"@shop/b": "*"})
    return files | manifest("packages/b/", name="@shop/b", scripts=scripts)


@pytest.fixture
def read(tmp_path):
    def read(files):
        for name, text in {"src/a.py": "", "web/a.js": "", **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return discover(tmp_path, tmp_path)

    return read


def told(declarations):
    """Each check as `FOLDER: COMMAND`, with a question mark if it may fail."""
    checks = (entry.declared for entry in declarations.entries)
    return [f"{one.scope.folder and one.scope.folder + ': '}{one.text}{'?' * one.may_fail}" for one in checks]


FORMS = {
    "launchers": (
        workflow(
            "uv run --frozen --group dev mypy src", "python3.12 -m flake8", "npx -y eslint@9 .", "uvx ruff@0.5 check"
        ),
        ["mypy src", "flake8", "eslint .", "ruff check"],
    ),
    "a Go tool by its import path": (
        workflow("go run honnef.co/go/tools/cmd/staticcheck@latest ./..."),
        ["staticcheck ./..."],
    ),
    "folders": (
        workflow("(cd web && eslint .)\nflake8\ncd src; pylint a"),
        ["web/: eslint .", "flake8", "src/: pylint a"],
    ),
    "variables": (
        workflow('FILES="src web"\nflake8 $FILES --max-line-length "${N:-9}"'),
        ["flake8 src web --max-line-length 9"],
    ),
    "a loop": (workflow("for d in src web; do (cd $d && flake8); done"), ["src/: flake8", "web/: flake8"]),
    "forgiven failures": (workflow("flake8 || true", "pylint a || { echo no; exit 1; }"), ["flake8?", "pylint a"]),
    "a fix that nothing checks": (workflow("black .", "eslint --fix .", "git commit -am fix"), []),
    "a fix before a diff": (workflow("black .", "git diff --exit-code"), ["black ."]),
    "a fix before the check": (workflow("ruff check --fix", "ruff check", "mypy a"), ["ruff check?", "mypy a"]),
    "more forgiven failures": (
        workflow("flake8 || exit 0", "set +e; typos; exit 0", "knip | tee log", "if tsc; then :; fi", "gofmt -l ."),
        ["flake8?", "typos?", "knip?", "tsc?", "gofmt -l .?"],
    ),
    "failures that count after all": (
        workflow("set +e; typos; exit $?", "set -o pipefail; knip | tee log", "if ! tsc; then exit 1; fi")
        | manifest(scripts={"lint": 'eslint . && test -z "$(gofmt -l .)"'}),
        ["typos", "knip", "tsc", "eslint .", "gofmt -l ."],
    ),
    "a script that goes on after a failure": (
        workflow("sh lint") | {"lint": "flake8\ntypos\n"},
        ["flake8?", "typos"],
    ),
    "a step for another event": (job("steps: [{run: flake8, if: github.event_name == 'schedule'}]"), []),
    "settings that write": (workflow("codespell") | {".codespellrc": "[codespell]\nwrite-changes =\n"}, []),
    "a version": (workflow("black --version"), []),
    "a job's folder": (job("defaults: {run: {working-directory: web}}\nsteps: [{run: eslint .}]"), ["web/: eslint ."]),
    "a matrix": (
        job(
            "strategy: {matrix: {v: ['3.10', '3.11'], exclude: [{v: '3.11'}], include: [{v: '3.9'}]}}\nsteps:\n"
            "- run: mypy --python-version ${{ matrix.v }}"
        ),
        ["mypy --python-version 3.10", "mypy --python-version 3.9"],
    ),
    "a condition on the matrix": (
        job("strategy: {matrix: {d: [src, web]}}\nsteps:\n- run: flake8 ${{ matrix.d }}\n  if: matrix.d == 'src'"),
        ["flake8 src"],
    ),
    "a job that may fail": (job("continue-on-error: true\nsteps: [{run: flake8}]"), ["flake8?"]),
    "one that may fail and one that may not": (workflow("flake8 || true", "flake8"), ["flake8"]),
    "parallel steps": (job("steps:\n- parallel: [{run: flake8}]"), ["flake8"]),
    "a workflow for releases": (job("steps: [{run: flake8}]", "{push: {tags: ['v*']}, schedule: []}"), []),
    "a called workflow": (
        job("uses: ./.github/workflows/b.yml\nwith: {dir: src}")
        | {".github/workflows/b.yml": "on: workflow_call\njobs: {a: {steps: [{run: 'flake8 ${{ inputs.dir }}'}]}}"},
        ["flake8 src"],
    ),
    "a local action": (
        job("steps: [{uses: ./lint}]")
        | {"lint/action.yml": "inputs: {d: {default: src}}\nruns: {steps: [{run: 'flake8 ${{ inputs.d }}'}]}"},
        ["flake8 src"],
    ),
    "tools' own actions": (
        job(
            "steps:\n- {uses: astral-sh/ruff-action@v3, with: {args: format --check, src: src}}\n"
            "- uses: psf/black@stable\n"
            "- {uses: golangci/golangci-lint-action@v9, with: {working-directory: web}}\n"
            "- uses: zizmorcore/zizmor-action@v0"
        ),
        ["ruff format --check src", "black --check --diff .", "web/: golangci-lint run", "zizmor .?"],
    ),
    "GitLab": (
        {
            ".gitlab-ci.yml": "include: [{local: /more.yml}]\nvariables: {D: src}\n"
            ".base: &base {before_script: [cd web]}\n"
            ".lines: {script: [flake8 $D]}\na: {<<: *base, script: eslint ., allow_failure: true}\n"
            "b: {script: [!reference [.lines, script]]}\nc: {extends: .base, script: [tsc]}\n"
            "d: {script: pylint a, when: manual}\ne: {script: pylint b, rules: [{if: $CI_COMMIT_TAG}]}\n",
            "more.yml": "f: {script: typos}\n",
        },
        ["typos", "web/: eslint .?", "flake8 src", "web/: tsc"],
    ),
    "pre-commit": (
        hooks(
            {"id": "ruff", "args": ["--fix"]}, {"id": "black"}, {"id": "pylint", "stages": ["manual"]}, repo="https://a"
        ),
        ["ruff check --force-exclude --fix", "black"],
    ),
    "a stage that CI asks for": (
        hooks({"id": "pylint", "stages": ["manual"]}, repo="https://a")
        | workflow("pre-commit run --hook-stage manual"),
        ["pylint"],
    ),
    "a local hook that calls make": (
        hooks({"id": "a", "entry": "make a", "language": "system", "pass_filenames": False})
        | {"Makefile": "a:\n\tflake8\n"},
        ["flake8"],
    ),
    "package scripts": (
        workflow("npm run all", "yarn fmt --check")
        | manifest(
            scripts={
                "all": "run-p l:*",
                "l:a": "eslint .",
                "prel:a": "knip",
                "l:b": "npm run t -- -p web",
                "t": "tsc",
                "fmt": "prettier .",
            }
        ),
        ["knip", "eslint .", "tsc -p web", "prettier . --check"],
    ),
    "concurrently": (
        workflow("npx concurrently -n a,b 'npm:l:*' knip") | manifest(scripts={"l:a": "eslint ."}),
        ["eslint .", "knip"],
    ),
    "every member": (workflow("pnpm -r run a") | members(a="tsc"), ["packages/b/: tsc", "packages/a/: tsc"]),
    "one member": (
        workflow("pnpm --filter @shop/a a", "yarn workspace @shop/b exec knip") | members(a="tsc"),
        ["packages/a/: tsc", "packages/b/: knip"],
    ),
    "turbo": (
        workflow("npx turbo run a --filter=./packages/a")
        | members(a="eslint .", b="tsc")
        | {"turbo.json": '{"tasks": {"a": {"dependsOn": ["^b"]}}}'},
        ["packages/b/: tsc", "packages/a/: eslint ."],
    ),
    "make": (
        workflow("make -j2 all V=web")
        | {
            "Makefile": "include v.mk\nV = src\nifeq ($(V),web)\nF += -q\nelse\nF += -v\nendif\nall: a # b\n"
            "\t-$(MAKE) b\n"
            "a:\n\t@$(RUN) flake8 $(F) \\\n\t  $(V)\nb: ; pylint a\nc:\n\ttypos\n",
            "v.mk": "RUN ?= uv run\n",
        },
        ["flake8 -q web", "pylint a?"],
    ),
    "make's pattern rules": (
        workflow("make lint-a style")
        | {"Makefile": "D_a = src\nlint-%:\n\tflake8 $(D_${@:lint-%=%})\n%: any-% ;\nany-style:\n\ttypos\n"},
        ["flake8 src", "typos"],
    ),
    "make's chain of conditions": (
        workflow("make") | {"Makefile": "ifdef A\nT = a\nelse ifndef A\nT = typos\nelse\nT = b\nendif\nall:\n\t$(T)\n"},
        ["typos"],
    ),
    "just": (
        workflow("just all")
        | {
            "justfile": "d := 'src'\n\nall: (a '-q') b\n\n# Lint\na *flags='':\n    @flake8 {{ flags }} {{d}}\n"
            "\n[working-directory: 'web']\nb:\n    -eslint .\n\nc:\n    typos\n"
        },
        ["flake8 -q src", "web/: eslint .?"],
    ),
    "tox.ini": (
        workflow("tox")
        | {
            "tox.ini": "[tox]\nenvlist = py{39,310}-test,lint\n[vars]\nd = src\n[testenv]\ncommands =\n"
            "  test: pytest\n  lint: flake8 {posargs:{[vars]d}}\n[testenv:b]\ncommands = typos\n"
        },
        ["flake8 src"],
    ),
    "tox in TOML": (
        workflow("tox run -e types")
        | {"pyproject.toml": "[tool.tox.env.types]\ncommands = [['mypy', {replace = 'posargs', default = ['src']}]]\n"},
        ["mypy src"],
    ),
    "nox": (
        workflow("nox -s lint")
        | {
            "noxfile.py": "D = ['src']\n@nox.session\ndef lint(s):\n    s.run('flake8', *D, *s.posargs)\n"
            "@nox.session\ndef b(s):\n    s.run('typos')\n"
        },
        ["flake8 src"],
    ),
    "Task": (
        workflow("task a")
        | {
            "Taskfile.yml": "vars: {D: src}\n"
            "tasks: {a: {deps: [b], cmds: ['flake8 {{.D}}']}, b: {dir: web, cmds: [{cmd: knip}]}}"
        },
        ["web/: knip", "flake8 src"],
    ),
    "Hatch and PDM": (
        workflow("hatch run lint:all", "pdm run a", "pdm run typos")
        | {
            "pyproject.toml": "[tool.hatch.envs.lint.scripts]\nall = ['b', 'flake8']\nb = 'mypy {args:src}'\n"
            "[tool.pdm.scripts]\na.cmd = ['pylint', 'src']\n"
        },
        ["mypy src", "flake8", "pylint src", "typos"],
    ),
    "a script": (
        workflow("cd web && ../bin/lint src")
        | {
            "bin/lint": '#!/usr/bin/env bash\r\nset -e\r\ncd "$(dirname "$0")/.."\r\n'
            'if ! flake8 "$@"; then exit 1; fi\r\n'
        },
        ["flake8 src"],
    ),
    "scripts, where CI says nothing of that kind of tool": (
        workflow("ruff check", "eslint src")
        | manifest(
            scripts={"lint": "eslint .", "typecheck": "tsc", "format": "prettier -w .", "lint:fix": "oxlint --fix"}
        ),
        ["ruff check", "eslint src", "tsc"],
    ),
    "settings": (
        {".flake8": "", "web/.golangci.yml": "", ".prettierrc": "{}"},
        ["flake8", "prettier --check .", "web/: golangci-lint run"],
    ),
    "settings beside CI": (
        workflow("ruff check") | {".flake8": "", ".prettierrc": "{}", "typos.toml": ""},
        ["ruff check", "typos"],
    ),
    "a script that calls itself": (
        workflow("npm run a") | manifest(scripts={"a": "knip && npm run a && npm run a"}),
        ["knip"],
    ),
}


@pytest.mark.parametrize(("files", "expected"), FORMS.values(), ids=FORMS)
def test_a_form(read, files, expected):
    found = read(files)
    assert (told(found), found.faults) == (expected, ())


@pytest.mark.parametrize(
    ("files", "inside", "outside"),
    [
        (workflow("flake8 --max-line-length 9 src"), "src/b/c.py", "web/a.py"),
        (workflow("flake8 --config web/a.js src"), "src/a.py", "web/a.js"),
        (workflow("cd web && prettier -c '**/*.{js,ts}'"), "web/b/a.ts", "src/a.ts"),
        (workflow("git ls-files '*.sh' | xargs -r shellcheck"), "b/a.sh", "a.bash"),
        (workflow("find src -name '*.c' -exec clang-format -n -Werror {} +"), "src/b/a.c", "a.c"),
        (hooks({"id": "black", "files": "^src/", "exclude": "made"}, repo="a"), "src/a.py", "src/made.py"),
        (hooks({"id": "prettier", "types_or": ["yaml", "css"]}, repo="a"), "a.yml", "a.js"),
        (hooks({"id": "codespell", "types": ["python"]}, repo="a"), "a.py", "Makefile"),
        (hooks({"id": "black"}, repo="a", exclude="^web/"), "a.py", "web/a.py"),
    ],
)
def test_a_scope(read, files, inside, outside):
    [entry] = read(files).entries
    assert (entry.declared.scope.admits(inside), entry.declared.scope.admits(outside)) == (True, False)


def test_a_path_after_an_unknown_flag_leaves_the_command_as_it_is(read):
    [entry] = read(workflow("flake8 --plugin-folder web src")).entries
    assert (entry.command[-3:], entry.reach, entry.runs_at_stop) == (("--plugin-folder", "web", "src"), "project", True)


def test_flags_that_fix_or_write_are_taken_out(read):
    command = "eslint --fix --cache --cache-location .c -o report -f junit --max-warnings 0 web && git diff --quiet"
    [entry] = read(workflow(command)).entries
    assert (entry.command, entry.fails_on) == (("eslint", "--format=json", "--max-warnings", "0", "web"), "warning")


def test_joined_flags_are_taken_apart(read):
    entries = read(workflow("codespell -wq3 && ruff check -oreport.txt")).entries
    assert [word for entry in entries for word in entry.command if word[:2] in ("-w", "-q", "-o")] == ["-q3"]


def test_only_the_variables_that_a_tool_reads_are_taken(read):
    [entry] = read(workflow("go vet ./...", env={"GOOS": "darwin", "TOKEN": "x", "GOARCH": "${{ secrets.A }}"})).entries
    assert entry.env == {"GOPROXY": "off", "GOOS": "darwin"}


@pytest.mark.parametrize(("script", "builds"), [("rimraf dist && tsup", ["tsup"]), ("tsup && node types.js", [])])
def test_a_build_runs_only_if_all_of_it_is_known(read, script, builds):
    files = members(typecheck="tsc --noEmit")
    files |= manifest("packages/b/", name="@shop/b", main="dist/a.js", scripts={"build": script})
    [entry] = read(files).entries
    assert [build.name for build in entry.declared.builds] == builds


@pytest.mark.parametrize(
    "files",
    [
        {CI: "on: push\njobs: [\n"},
        {CI: "on: push\njobs: " + "[" * 100_000},
        workflow("tox") | {"tox.ini": "commands\n"},
        hooks({"id": "black", "files": "("}, repo="a"),
        {"package.json": "{"},
    ],
    ids=["YAML", "nesting", "tox", "a pattern", "JSON"],
)
def test_a_file_that_cannot_be_read_is_named(read, files):
    [fault] = read(files).faults
    assert fault.startswith(f"{list(files)[-1]} could not be read for its checks: ")


def test_a_key_that_is_a_list_is_passed_over(read):
    [entry] = read({".gitlab-ci.yml": "[a]: b\nlint:\n  script: flake8\n"}).entries
    assert entry.name == "flake8"


WORDS = (
    "flake8 black tsc npm run pnpm -r --filter make just tox cd xargs find -exec uv env sh -c turbo yarn workspace a "
    "src .. $A ${{ }} $( ) ( ' \" ` * -- && || | ; \n -p --manifest-path cargo clippy pre-commit = / \0 [ { for in do "
    "done nox task"
)
TEXT = st.lists(st.sampled_from(WORDS.split(" ")), max_size=9).map(" ".join)
NAMES = "jobs steps run uses with env strategy matrix include repos hooks id entry args script extends cmd a"
KEYS = st.sampled_from(NAMES.split())
DATA = st.recursive(
    TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=8
)


@pytest.mark.exhaustive
@given(TEXT, TEXT, DATA)
def test_nothing_that_a_project_writes_raises(tmp_path_factory, command, text, data):
    root = tmp_path_factory.mktemp("project")
    (root / ".github/workflows").mkdir(parents=True)
    files = workflow(command, "make a", "just a", "tox -e a", "npm run a") | manifest(
        scripts={"a": text}, workspaces=data
    )
    files |= {"Makefile": f"a:\n\t{text}\n{command}\n", "justfile": f"a:\n  {text}\n{command}\n"}
    files |= {"tox.ini": f"[testenv]\ncommands = {text}", ".gitlab-ci.yml": json.dumps({"a": data})}
    files |= hooks(data, {"id": "a", "entry": text}) | {
        ".github/workflows/b.yml": json.dumps({"on": "push", "jobs": {"a": data}})
    }
    files |= {"Taskfile.yml": json.dumps({"tasks": {"a": data}})}
    for name, content in files.items():
        (root / name).write_text(content)
    assert all(entry.command for entry in discover(root, root).entries)
