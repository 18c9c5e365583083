"""A command as a checker. The linter is a small script, so that it can fail in every way on demand."""

import json
import subprocess
import sys
import textwrap

import pytest

from passive_lsp import SettingsError
from passive_lsp.command.formats import read_json
from passive_lsp.command.process import Output
from tests.support.agent import eventually, is_gone, places
from tests.support.platforms import WINDOWS, windows_only

FORMAT = r"^(?P<path>[^:]+):(?P<line>\d+): (?P<severity>\w+): (?P<message>.*)$"
LINTER = """
import pathlib, sys
files = [pathlib.Path(name) for name in sys.argv[1:]] or sorted(pathlib.Path().rglob("*.x"))
found = [f"{f}:{n}: {line}" for f in files for n, line in enumerate(f.read_text().splitlines(), 1) if ": " in line]
print("Linting: 1: now", *found, sep="\\n")
sys.exit(any("error" in line or "strict" in line for line in found))
"""
CRASH = "os._exit(0xC0000005 - 2**32)" if WINDOWS else "os.kill(os.getpid(), 9)"
CRASHED = "lint crashed with status 0xc0000005" if WINDOWS else "lint was ended by signal 9"


@pytest.fixture
def linted(project, tmp_path):
    def start(files, script=LINTER, *arguments, warm=False, **fields):
        (tmp_path / "lint.py").write_text(textwrap.dedent(script))
        command = [sys.executable, str(tmp_path / "lint.py"), *arguments]
        entry = {"command": command, "languages": {".x": "x"}, "output": FORMAT} | fields
        return project(files).start(servers={"lint": entry}, warm=warm).warmed()

    return start


def cause_of_silence(agent):
    attachment = agent.turn()
    assert not attachment.diagnostics
    assert not attachment.fixed
    assert agent.stop() is None
    [item] = attachment.unchecked
    assert not item.pending
    return item.reason


@pytest.mark.parametrize("warm", [True, False], ids=["warm", "cold"])
@pytest.mark.parametrize("arguments", [(), ("${files}",)], ids=["project", "files"])
def test_only_new_findings_are_told(linted, arguments, warm):
    agent = linted({"a.x": "error: old\n", "-b c.x": "error: old too\n"}, LINTER, *arguments, warm=warm)
    agent.write("a.x", "fine\nerror: old \nerror: new\n")
    (agent.root / "-b c.x").rename(agent.root / "-d.x")
    assert agent.sees() == ["a.x:3"]
    assert places(agent.stop()) == ["a.x:3"]
    agent.write("a.x", "error: old\n")
    assert agent.turn().fixed == 1


def test_a_cache_folder_in_the_command_lies_outside_the_project(linted):
    caching = "import pathlib, sys; pathlib.Path(sys.argv.pop()).mkdir(parents=True, exist_ok=True)"
    agent = linted({"a.x": ""}, f"{caching}\n{LINTER}", "${cache}/results")
    agent.write("a.x", "error: new\n")
    assert agent.sees() == ["a.x:1"]
    assert [path.name for path in agent.root.glob("[!.]*")] == ["a.x"]


def test_names_beyond_the_code_page_are_read_back(linted):
    agent = linted({"a.x": ""})
    agent.write("café/漢.x", "error: new\n")
    assert agent.sees() == ["café/漢.x:1"]


@windows_only
def test_a_cmd_launcher_gets_many_files_and_may_print_in_the_code_page_and_another_case(project, tmp_path, monkeypatch):
    folder = tmp_path / "Zoë's tools (x86)"
    folder.mkdir()
    (folder / "lint").write_text("#!/bin/sh\n")
    (folder / "lint.cmd").write_text(f'@"{sys.executable}" "%~dp0lint.py" %*\n')
    (folder / "lint.py").write_text(
        f"import sys; sys.stdout.reconfigure(encoding='mbcs')\n{LINTER}".replace("{f}", "{str(f).upper()}")
    )
    monkeypatch.setenv("PATH", str(folder))
    entry = {"command": ["lint", "${files}"], "languages": {".x": "x"}, "output": FORMAT}
    agent = project().start(servers={"lint": entry}, warm=False)
    names = [f"café{' long' * 24}/{number:02}.x" for number in range(64)]
    for name in names:
        agent.write(name, "error: new\n" if name in (names[0], names[-1]) else "fine\n")
    assert agent.sees() == [f"{names[0]}:1", f"{names[-1]}:1"]


def test_the_exit_code_decides_what_holds_a_stop(linted):
    agent = linted({"a.x": ""})
    agent.write("a.x", "warning: mild\nfatal: tolerated\n")
    assert agent.sees() == ["a.x:1", "a.x:2"]
    assert agent.stop() is None
    agent.write("a.x", "warning: strict\n")
    assert places(agent.stop()) == ["a.x:1"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("raise SystemExit('the licence has lapsed')", "lint exited with code 1: the licence has lapsed"),
        ("print('gone.x:1: error: no such file'); raise SystemExit(3)", "lint exited with code 3: gone.x:1"),
        (f"import os; print('a.x:1: error: half', flush=True); {CRASH}", CRASHED),
        ("while True: print('x' * 2**20)", "lint printed more than the limit of 64 MB"),
        ("import os; os.utime('a.x')", "lint gave no result, since files changed while it ran"),
    ],
)
def test_a_run_that_fails_is_never_clean(linted, tmp_path, script, cause):
    agent = linted({"a.x": ""})
    agent.write("a.x", "error: new\n")
    assert agent.sees() == ["a.x:1"]
    (tmp_path / "lint.py").write_text(script)
    agent.write("a.x", "fine\n")
    assert cause_of_silence(agent).startswith(cause)
    (tmp_path / "lint.py").write_text(LINTER)
    agent.write("b.x" if "utime" in script else "a.x", "fine again\n")
    assert agent.turn().fixed == 1
    assert agent.chat.unchecked() == []


def test_a_run_that_hangs_is_ended_with_its_children(linted, tmp_path):
    script = f"""
        import pathlib, subprocess, sys
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
        pathlib.Path("{tmp_path.as_posix()}/pid").write_text(str(child.pid))
        print("waiting for a lock", file=sys.stderr, flush=True)
        child.wait()
    """
    agent = linted({"a.x": ""}, script, request_timeout=4)
    agent.write("a.x", "error: unseen\n")
    [item] = agent.turn().unchecked
    assert item.reason == "lint did not finish within 4 s: waiting for a lock"
    eventually(lambda: is_gone(int((tmp_path / "pid").read_text())))


def test_a_text_that_came_and_went_during_a_run_leaves_no_finding(linted, tmp_path):
    flicker = f"""
        import pathlib
        once, file = pathlib.Path("{tmp_path.as_posix()}/once"), pathlib.Path("a.x")
        if not once.exists():
            once.touch()
            text = file.read_text()
            file.write_text("error: passing")
            file.write_text(text)
            print("a.x:1: error: passing")
    """
    agent = linted({"a.x": ""}, flicker)
    agent.write("a.x", "fine\n")
    assert agent.turn() is None


@pytest.mark.real
def test_a_script_of_the_project_needs_trust_and_checks_the_copy_that_it_is_in(project):
    script = '#!/bin/sh\ncd "$(dirname "$(readlink -f "$0")")/.."\n! git ls-files "*.x" | xargs grep -Hn bad\n'
    settings = """[servers.lint]
        command = ["./scripts/lint"]
        languages = { ".x" = "x" }
        output = '^(?P<path>[^:]+):(?P<line>\\d+):(?P<message>.*)$'
    """
    agent = project({"passive-lsp.toml": settings, "scripts/lint": script, "a.x": "bad of old\n"})
    agent.sh("chmod +x scripts/lint && git commit -qam executable")
    agent.start(warm=False).write("a.x", "bad of old\nbad and new\n")
    assert "not approved" in cause_of_silence(agent)
    subprocess.run(
        [sys.executable, "-m", "passive_lsp", "trust", "--yes"], cwd=agent.root, check=True, stdin=subprocess.DEVNULL
    )
    assert agent.sees() == ["a.x:2"]


def test_a_command_that_ignores_the_copy_calls_nothing_old(linted, tmp_path):
    agent = linted(
        {"a.x": "fine\n", "b.x": ""}, LINTER.replace("pathlib.Path()", f"pathlib.Path('{tmp_path.as_posix()}/project')")
    )
    agent.write("a.x", "error: new\n")
    assert places(agent.turn()) == ["a.x:1"]


@pytest.mark.real
def test_ruff_as_a_command_that_prints_sarif_beside_the_type_checker(project):
    command = ["ruff", "check", "--no-cache", "--select=B006", "--output-format=sarif", "${files}"]
    entry = {"command": command, "languages": {".py": "python"}, "output": "sarif"}
    agent = project({"the zoo.py": "def old(cages=[]): ...\n"}).start(servers={"bugs": entry})
    agent.append("the zoo.py", "def new(cages={}): ...\nprint(nowhere)\n")
    told = agent.turn().diagnostics
    assert [(d.source, d.code, d.line, d.column) for d in told] == [
        ("bugs", "B006", 2, 15),
        ("ty", "unresolved-reference", 3, 7),
    ]
    assert "the zoo.py:1" in agent.chat.tools.symbols("the zoo.py").text


def test_sarif_with_bases_rule_defaults_and_suppressions(linted):
    def result(line, **more):
        place = {"artifactLocation": {"uri": "a%20b.x", "uriBaseId": "SRC"}, "region": {"startLine": line}}
        return {
            "ruleIndex": 0,
            "message": {"id": "m", "arguments": ["lion"]},
            "locations": [{"physicalLocation": place}],
        } | more

    rule = {"id": "R1", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "Feed the {0}"}}}
    results = [result(1), result(2, suppressions=[{"kind": "inSource"}]), result(3, kind="pass")]
    run = {"tool": {"driver": {"rules": [rule]}}, "originalUriBaseIds": {"SRC": {"uri": "src/"}}, "results": results}
    agent = linted({"a.x": ""}, f"print('> npm run lint'); print({json.dumps({'runs': [run]})!r})", output="sarif")
    agent.write("src/a b.x", "one\ntwo\nthree\n")
    assert "src/a b.x:1:1 error lint(R1): Feed the lion" in agent.turn().text
    assert len(agent.chat.standing()) == 1


def sarif_result(path, **more):
    return {
        "message": {"text": "Hungry"},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": path}}}],
    } | more


def printing(run):
    return f"print({json.dumps({'runs': [run]})!r})"


def test_sarif_with_an_extension_s_rules_and_a_lowered_level(linted):
    rules = [{"id": name, "defaultConfiguration": {"level": "error"}} for name in ("E1", "E2")]
    first, second = ({"index": index, "toolComponent": {"index": 0}} for index in (0, 1))
    message = {"text": "Write {{{0}}}", "arguments": ["lion"]}
    run = {
        "tool": {"driver": {}, "extensions": [{"rules": rules}]},
        "invocations": [{"ruleConfigurationOverrides": [{"descriptor": second, "configuration": {"level": "note"}}]}],
        "results": [sarif_result("b.x", rule=first, message=message), sarif_result("b.x", rule=second)],
    }
    agent = linted({"a.x": ""}, printing(run), output="sarif")
    agent.write("b.x", "new\n")
    assert [(d.code, d.message) for d in agent.turn().diagnostics] == [("E1", "Write {lion}")]


@pytest.mark.parametrize("results", [[], [sarif_result("b.x", level="error")]], ids=["no results", "a result"])
@pytest.mark.parametrize(
    "invocation",
    [
        {"executionSuccessful": False},
        {"toolExecutionNotifications": [{"level": "error", "message": {"text": "cannot parse a.x"}}]},
    ],
)
def test_a_sarif_log_that_says_it_is_incomplete_calls_no_file_clean(linted, invocation, results):
    agent = linted({"a.x": ""}, printing({"invocations": [invocation], "results": results}), output="sarif")
    agent.write("a.x", "new\n")
    agent.write("b.x", "new\n")
    told = agent.turn()
    assert [d.path for d in told.diagnostics] == ["b.x"] * len(results)
    assert "says in its SARIF log that it failed" in told.text
    assert "a.x" in [item.path for item in told.unchecked]


def test_output_that_is_no_sarif_is_not_clean(linted):
    agent = linted({"a.x": ""}, "print('usage: lint FILE')", output="sarif")
    agent.write("a.x", "new\n")
    assert cause_of_silence(agent).endswith("exited with code 0: usage: lint FILE")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"output": "json"}, "must be one of sarif, .* It lacks"),
        ({"output": "(?P<path>"}, "regular expression: missing"),
        ({"output": "sarif", "rewind": "project"}, "reads only the disk"),
    ],
)
def test_a_faulty_entry_is_refused(project, fields, message):
    with pytest.raises(SettingsError, match=message):
        project().start(servers={"lint": {"command": ["lint"], "languages": {".x": "x"}} | fields})


@pytest.mark.parametrize("report", [[], [{"a": 1}], {"a": 1}])
def test_a_banner_in_brackets_may_precede_json(report):
    printed = f"[dotenv@17] injecting env\n[ ] lint\n{json.dumps(report, indent=2)}"
    assert read_json(Output(0, printed, ""), lambda data: [data]) == [report]
