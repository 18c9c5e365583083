"""What shell commands and unknown tools are taken to have done."""

import os
from pathlib import Path

import pytest

from passive_lsp.hosts.effects import Effects, named_folders

FILES = ["a.py", "b.py", "my file.py", "zoo/feed.py", "zoo/a.py", "app/[id].ts", "script.sed"]
COMMIT = "\"$(cat <<'EOF'\nDon't say \"rm a.py > b.py\nEOF\n)\""


@pytest.fixture
def project(tmp_path):
    for path in FILES:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).touch()
    return tmp_path


def run(project, text, **options):
    effects = Effects(str(project))
    effects.add_command(text, **{"is_background": False} | options)
    return effects


def inside(project, paths):
    return sorted(Path(os.path.relpath(path, project)).as_posix() for path in paths)


@pytest.mark.parametrize(
    "text",
    [
        "ls -la",
        "grep -i -w write a.py",
        "grep '>' a.py | wc -l",
        'echo "a > b.py; rm a.py" # > a.py',
        "git -C zoo status --short && git diff -w a.py 2>&1 | head -20",
        "git stash list; gh pr view 3",
        "sed -n '1,9p' a.py >/dev/null 2>&-",
        "find . -name '*.py' -exec grep -l x {} \\;",
        "find . -name '*.py' | xargs -n 1 wc -l",
        'for f in *.py; do cat "$f"; done',
        "if [ -f a.py ]; then echo yes; fi",
        'cat $(git ls-files) a.py; echo "$(pwd)"',
        "cd zoo && CI=1 timeout 60 uv run --with x python3.12 -m pytest -q \\\n  a.py",
        ".venv/bin/pytest -x",
        "python manage.py test",
        "npm test -- a.js; pnpm run test:unit; npx vitest run; make lint test",
        "cargo test && go vet ./... && npx tsc --noEmit",
        "ruff format --check . && black --diff a.py && ruff check a.py",
        "bash -lc 'rg -i total a.py'",
        "command -v ruff",
        "cat <<EOF\nrm a.py\nEOF",
        f"echo {COMMIT}",
        r"Get-Content zoo\feed.py 2>$null | Select-String write",
        r"type zoo\feed.py >NUL",
        "",
    ],
)
def test_a_command_that_only_reads_or_runs_tests(project, text):
    effects = run(project, text)
    assert (effects.may_write, effects.targets, effects.detaches) == (False, [], False)


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("sed -i 's/b.py/$x/' a.py", ["a.py"]),
        ("sed -i '' -e s/a/b/ a.py b.py", ["a.py", "b.py"]),
        ("sed -Ei.bak -f script.sed a.py", ["a.py"]),
        ("perl -0pi -e 's/a/b/' a.py", ["a.py"]),
        ("cat a.py>b.py", ["b.py"]),
        ("echo 1 2>> 'my file.py'", ["my file.py"]),
        ("echo > 'app/[id].ts'", ["app/[id].ts"]),
        ("cat > a.py <<-'END'\n\tit's > b.py\n\tEND\nls", ["a.py"]),
        ("cat <<END | tee -a a.py\r\nrm b.py\r\nEND\r\n", ["a.py"]),
        ("cp a.py b.py", ["b.py"]),
        ("cp a.py zoo", ["zoo/a.py"]),
        ("git mv gone.py b.py", ["b.py", "gone.py"]),
        ("rm -f gone.py", ["gone.py"]),
        ("cd zoo && sed -i s/a/b/ a.py", ["zoo/a.py"]),
        ("(cd zoo && ls); sed -i s/a/b/ a.py", ["a.py"]),
        ("uv run ruff check --fix --config b.py a.py", ["a.py"]),
        ("npx prettier --write a.py", ["a.py"]),
        ("sh -c 'echo > a.py'", ["a.py"]),
        ("pytest > report.txt", ["report.txt"]),
        (r"(Get-Content zoo\feed.py) -replace 'a', 'b' | Set-Content .\zoo\feed.py", ["zoo/feed.py"]),
        ("Set-Content -Encoding utf8 a.py @'\nit's b.py\n'@", ["a.py"]),
        (r"remove-item -Force zoo\gone.py", ["zoo/gone.py"]),
    ],
)
def test_a_command_that_writes_only_the_files_that_it_names(project, text, targets):
    effects = run(project, text)
    assert (effects.may_write, inside(project, effects.targets)) == (False, targets)


@pytest.mark.parametrize(
    "text",
    [
        "python codemod.py a.py && pytest",
        "python - <<EOF\nprint(1)\nEOF",
        "ls; ./generate",
        'echo "$(./generate)"',
        "echo `./generate`",
        "make",
        "make generate test",
        "npm run lint:fix",
        "npx jest -u",
        "pytest --snapshot-update",
        "ruff format",
        "ruff check --fix zoo",
        "cargo fmt",
        "sed -i s/a/b/ *.py",
        'sed -i s/a/b/ "$f"',
        "sed -i s/a/b/ $(git ls-files)",
        "grep -l x . | xargs sed -i s/a/b/",
        "find . -exec sed -i s/a/b/ {} +",
        "find . -delete",
        "git checkout main",
        f"git commit -m {COMMIT}",
        "./one & ./other & wait",
        "echo 'never closed > a.py",
        "echo (((",
        pytest.param("echo " + "a " * 500_000, id="very long"),
        pytest.param("cat <<A\n" * 100_000, id="here-documents that never end"),
        pytest.param('echo "' + "$(" * 5000 + ")" * 5000 + '"', id="deep nesting"),
    ],
)
def test_a_command_that_may_write_any_file(project, text):
    effects = run(project, text)
    assert (effects.may_write, effects.targets, effects.detaches) == (True, [], False)


def test_a_target_that_is_not_where_it_should_be_may_be_any_file(project):
    """The host may give the folder in which the shell ended."""
    assert run(project / "zoo", "echo > b.py && cd zoo").may_write
    assert run(project, "sed -i s/a/b/ feed.py").may_write


def test_a_long_here_document_does_not_hide_the_command_after_it(project):
    effects = run(project, "cat > a.py <<EOF\n" + "x = 'y\n" * 200_000 + "EOF\ntouch b.py")
    assert (effects.may_write, inside(project, effects.targets)) == (False, ["a.py", "b.py"])


@pytest.mark.parametrize("text", ["./generate b.py --output=a.py", "./generate b.py > a.py", "rm -rf a.py"])
def test_a_command_that_may_write_more_than_it_names(project, text):
    effects = run(project, text)
    assert (effects.may_write, inside(project, effects.targets)) == (True, ["a.py"])


@pytest.mark.parametrize(
    "text", ["python a.py &", "cd zoo && nohup ./serve &\nsleep 1", "(./serve &); ls", "Start-Process node"]
)
def test_a_detached_command_claims_no_file(project, text):
    effects = run(project, text)
    assert (effects.detaches, effects.may_write, effects.targets) == (True, False, [])


def test_the_targets_of_a_background_command_are_kept_apart(project):
    effects = run(project, "./generate b.py > a.py", is_background=True)
    assert (effects.may_write, effects.targets, inside(project, effects.background_targets)) == (False, [], ["a.py"])


def test_powershells_call_operator_detaches_nothing(project):
    effects = run(project, r"& .venv\Scripts\pytest.exe -q", is_powershell=True)
    assert (effects.detaches, effects.may_write) == (False, False)


def test_the_files_that_a_command_shows(project):
    assert inside(project, run(project, "cat a.py | head; nl feed.py", folder="zoo").read) == [
        "zoo/a.py",
        "zoo/feed.py",
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "targets"),
    [
        ("mcp__files__write_file", {"path": "a.py", "content": "b.py"}, ["a.py"]),
        ("mcp__code__find_and_replace", {"edits": [{"relative_path": "a.py"}]}, ["a.py"]),
        ("mcp__files__move_file", {"source": "a.py", "destination": "b.py"}, ["a.py", "b.py"]),
        ("mcp__api__regenerate", {"outputFile": "a.py"}, ["a.py"]),
        ("mcp__terminal__run", {"command": "./generate > a.py"}, ["a.py"]),
        ("mcp__editor__read_file", {"path": "a.py"}, []),
        ("mcp__ide__getDiagnostics", {"uri": "file://a.py"}, []),
        ("editor", {"command": "view", "path": "a.py"}, []),
        ("mcp__tracker__comment", {"body": "a.py"}, []),
    ],
)
def test_the_files_that_an_unknown_tool_names(project, tool, arguments, targets):
    effects = Effects(str(project))
    effects.add_unknown_tool(tool, arguments)
    assert (effects.may_write, inside(project, effects.likely_targets)) == (False, targets)


@pytest.mark.parametrize(
    "text", ["git -C zoo pull", "make --directory=zoo", "python - <<E\nopen('zoo/a.py')\nE", "echo 'it; ls zoo"]
)
def test_the_folders_that_a_command_names(project, text):
    assert os.path.realpath(project / "zoo") in named_folders(run(project, text).words, [str(project)], 0)
