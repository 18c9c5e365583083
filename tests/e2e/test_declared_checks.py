"""A stop passes exactly when the checks that the project declares find nothing new."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from passive_lsp import SettingsError
from passive_lsp.cli import main
from tests.support.agent import SERVERS, eventually, places
from tests.support.declared import hooks, manifest, with_packages, workflow

pytestmark = pytest.mark.usefixtures("declared_tools")

LIB, USE = "def total(net: int) -> int:\n    return net\n", "from lib import total\n\ntotal(1)\n"
BLACK = workflow("black --check .")


def counting(agent, tool):
    """Puts a script before the tool that logs each run. Returns the function that gives their arguments."""
    log, script = agent.root.with_name("runs"), agent.root / "node_modules/.bin" / tool
    agent.write(script, f'#!/bin/sh\necho "$@" >> {log}\nexec {SERVERS}/python_checks/bin/{tool} "$@"\n')
    script.chmod(0o755)
    return lambda: log.read_text().splitlines() if log.exists() else []


class TestFlagsAndScope:
    def test_three_type_checkers_all_run_and_one_mistake_is_heard_once(self, project):
        agent = project(workflow("mypy .", "pyright", "ty check") | {"lib.py": LIB, "use.py": USE}).start().warmed()
        agent.replace("lib.py", "net: int", "net: int, tax: int")
        assert places(agent.turn()) == ["use.py:3"]
        assert places(agent.stop()) == ["use.py:3"]

    @pytest.mark.parametrize("tool", ["mypy", "pyright", "ty"])
    def test_each_of_three_type_checkers_holds_the_stop_alone(self, project, tool):
        silencers = {"mypy": "# mypy: ignore-errors\n", "pyright": "# pyright: reportCallIssue=false\n"}
        use = "".join(text for name, text in silencers.items() if name != tool) + USE
        files = {"lib.py": LIB, "use.py": use, "ty.toml": "rules.missing-argument = 'ignore'\n" * (tool != "ty")}
        agent = project(workflow("mypy .", "pyright", "ty check") | files).start()
        agent.replace("lib.py", "net: int", "net: int, tax: int")
        assert [d.source for d in agent.stop().diagnostics] == [tool]

    @pytest.mark.parametrize("command", ["ty check src", "ruff check src", "flake8 src", "mypy src"])
    def test_a_file_outside_the_scope_costs_no_tokens(self, project, command):
        agent = project(workflow(command) | {"src/a.py": "", "tools/b.py": ""}).start().warmed()
        mistake = "import os\n" if command.startswith(("ruff", "flake8")) else "a: int = ''\n"
        agent.write("tools/b.py", mistake)
        assert (agent.turn(), agent.stop()) == (None, None)
        agent.write("src/a.py", mistake)
        assert places(agent.stop()) == ["src/a.py:1"]

    def test_the_flags_overrule_the_servers_defaults(self, project):
        agent = project(workflow("ruff check --ignore F821") | {"a.py": ""}).start(use=["ruff"]).warmed()
        agent.write("a.py", "print(nowhere)\n")
        assert (agent.turn(), agent.stop()) == (None, None)

    def test_a_file_that_the_tools_settings_exclude_is_left_out_though_it_is_named(self, project):
        agent = project(BLACK | {"pyproject.toml": "[tool.black]\nextend-exclude = 'made'\n"}).start()
        agent.write("made/a.py", "a = [ 1 ]\n")
        assert agent.stop() is None
        agent.write("b.py", "a = [ 1 ]\n")
        assert places(agent.stop()) == ["b.py:1"]

    @pytest.mark.parametrize("command", ["ty check", "flake8"])
    def test_a_step_that_may_fail_is_heard_but_holds_no_stop(self, project, command):
        files = workflow(command, **{"continue-on-error": True}) | {"a.py": ""}
        agent = project(files).start(use=[command.split()[0]]).warmed()
        agent.write("a.py", "print(nowhere)\n")
        assert places(agent.turn()) == ["a.py:1"]
        assert agent.stop() is None

    def test_the_settings_of_a_workspaces_member_count(self, project):
        files = {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['app']\n", "app/a.py": ""}
        agent = project(files | {"app/pyproject.toml": "[tool.pyright]\ntypeCheckingMode = 'strict'\n"}).start()
        agent.write("app/a.py", "def twice(net):\n    return 2\n")
        assert set(places(agent.stop())) == {"app/a.py:1"}

    def test_a_declaration_that_comes_later_is_followed(self, project):
        agent = project({"a.py": ""}).start().warmed()
        agent.write("a.py", "a = [ 1 ]\n")
        assert agent.stop() is None
        agent.write(*next(iter(BLACK.items())))
        assert places(agent.stop()) == ["a.py:1"]

    def test_a_declaration_that_the_agent_breaks_stays_in_force(self, project):
        agent = project(BLACK | {"a.py": ""}).start(use=["black"])
        agent.append(next(iter(BLACK)), "]")
        agent.write("a.py", "a = [ 1 ]\n")
        assert places(agent.stop()) == ["a.py:1"]

    def test_the_program_that_pre_commit_has_installed_is_preferred(self, project, tmp_path, monkeypatch):
        (folder := tmp_path / "cache/repo1/py_env-python3/bin").mkdir(parents=True)
        (folder / "flake8").write_text(f'#!/bin/sh\nexec {SERVERS}/python_checks/bin/flake8 --max-line-length=9 "$@"\n')
        (folder / "flake8").chmod(0o755)
        with closing(sqlite3.connect(tmp_path / "cache/db.db")) as store, store:
            store.execute("CREATE TABLE repos (repo, ref, path)")
            store.execute("INSERT INTO repos VALUES ('flake8', 'v1', ?)", [str(tmp_path / "cache/repo1")])
        monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
        agent = project(hooks({"id": "flake8"}, repo="flake8")).start()
        agent.write("a.py", "print(1234567)\n")
        assert places(agent.stop()) == ["a.py:1"]


class TestFailingCommands:
    @pytest.mark.parametrize(
        ("command", "file", "broken"),
        [
            ("ruff check", "ruff.toml", "line-length = 'long'\n"),
            ("black --check .", "pyproject.toml", "[tool.black]\nline-length = 'long'\n"),
            ("mypy .", "mypy.ini", "[mypy]\nenable_error_code = nowhere\n"),
        ],
    )
    def test_settings_that_the_agent_broke_hold_the_stop(self, project, command, file, broken):
        agent = project(workflow(command) | {"a.py": "", file: "[mypy]\n" * ("ini" in file)}).start().warmed()
        sound = (agent.root / file).read_text()
        agent.write(file, broken)
        assert f"`{command}` fails with code" in agent.stop().text
        agent.write(file, sound)
        assert (agent.stop(), agent.chat.unchecked()) == (None, [])

    def test_a_check_that_failed_before_holds_no_stop_and_is_named(self, project):
        agent = project(BLACK | {"pyproject.toml": "[tool.black]\nline-length = 'long'\n"}).start()
        agent.write("a.py", "a = 1\n")
        assert agent.stop() is None
        assert [(one.path, "black exited with code" in one.reason) for one in agent.chat.unchecked()] == [
            ("a.py", True)
        ]

    def test_the_servers_word_stands_if_its_command_cannot_run(self, project):
        agent = project(workflow("ty check --no-such-flag") | {"a.py": ""}).start().warmed()
        agent.write("a.py", "a: int = ''\n")
        assert places(agent.stop()) == ["a.py:1"]

    def test_other_settings_are_judged_on_every_file(self, project):
        agent = project(BLACK | {"a.py": 'a = "text"\nb = [1, 2, 3, 4, 5]\n', "pyproject.toml": ""}).start()
        agent.write("pyproject.toml", "[tool.black]\nline-length = 12\n")
        assert places(agent.stop()) == ["a.py:2"]

    def test_a_file_that_only_the_formatter_parses(self, project):
        agent = with_packages(project(workflow("prettier --check .") | manifest() | {"a.yaml": "a: 1\n"})).start()
        agent.write("a.yaml", "a: [1\n")
        assert "a.yaml" in agent.stop().text

    def test_settings_that_a_flag_names_are_followed(self, project):
        agent = project(workflow("flake8 --config ci/lint.cfg") | {"ci/lint.cfg": "[flake8]\n", "a.py": ""}).start()
        agent.append("ci/lint.cfg", "max-line-length = long\n")
        assert "fails with code" in agent.stop().text

    def test_a_target_that_the_agent_deletes(self, project):
        agent = project(workflow("black --check a.py b.py") | {"a.py": "", "b.py": ""}).start()
        agent.remove("b.py")
        assert "b.py" in agent.stop().text

    def test_the_diff_of_an_ignored_file_is_not_quoted(self, project):
        files = {"pyproject.toml": "[tool.black]\nexclude = 'made'\n", "ignored.py": "private = [ 1 ]\n"}
        agent = project(BLACK | files).start(use=["black"])
        agent.write("a.py", "a = (\n")
        assert "a.py" in (text := agent.stop().text) and "private" not in text

    def test_an_old_finding_about_the_whole_project_stays_old_when_it_moves(self, project):
        files = {"shop/__init__.py": "", "shop/a.py": "import shop.b\n", "shop/b.py": "import shop.a\n"}
        agent = project(workflow("pylint -d all -e cyclic-import shop") | files).start(use=["pylint"])
        for name in "cxyz":
            agent.write(f"shop/{name}.py", "")
        assert agent.stop() is None
        agent.write("shop/c.py", "import shop.x\n")
        agent.write("shop/x.py", "import shop.c\n")
        assert "shop.c -> shop.x" in agent.stop().text

    def test_a_tool_that_is_missing_is_named_once(self, project):
        agent = project(workflow("knip") | {"a.js": ""}).start(use=["knip"])
        agent.write("a.js", "1;\n")
        advice = "Install the project's packages, or add it with `npm install -D knip`"
        assert f"`knip` is not run: knip was not found. {advice}" in agent.turn().text
        agent.write("a.js", "2;\n")
        assert agent.turn() is None


class TestFormat:
    def test_each_formatter_runs_on_the_conversations_files_and_the_servers_follow(self, project):
        files = workflow("isort --check .", "black --check .") | {"a.py": "", "old.py": "a = [ 1 ]\n"}
        agent = project(files).start(format=True).warmed()
        agent.write("a.py", "import sys, os\nprint( os, sys, nowhere )\n")
        assert places(agent.stop()) == ["a.py:4"]
        assert (agent.root / "a.py").read_text() == "import os\nimport sys\n\nprint(os, sys, nowhere)\n"
        assert (agent.root / "old.py").read_text() == "a = [ 1 ]\n"

    def test_a_formatter_that_would_change_other_files_too_is_not_run(self, project):
        crate = '[package]\nname = "shop"\nversion = "0.1.0"\n'
        files = {"Cargo.toml": crate, "src/lib.rs": "mod old;\n", "src/old.rs": "const A:u8=1;\n"}
        agent = project(workflow("cargo fmt --check") | files).start(format=True, use=["cargo-fmt"])
        agent.append("src/lib.rs", "const B:u8=1;\n")
        assert places(agent.stop()) == ["src/lib.rs:2"]
        assert (agent.root / "src/old.rs").read_text() == files["src/old.rs"]

    def test_a_file_that_was_formatted_counts_even_on_lines_that_the_agent_did_not_write(self, project):
        agent = project(BLACK | {"a.py": "a = 1\n\n\ndef b(): ...\n\n\nc = 2\n"}).start()
        agent.replace("a.py", "\n\nc", "c")
        assert [d.path for d in agent.stop().diagnostics] == ["a.py"]


class TestCost:
    def test_only_changed_files_are_checked_and_a_stop_after_no_change_runs_nothing(self, project):
        agent = project(BLACK | {"a.py": "", "b.py": ""})
        runs = counting(agent, "black")
        agent.start(warm=False)
        assert (agent.stop(), runs()) == (None, [])
        agent.write("notes.txt", "")
        agent.write("a.py", "a = 1\n")
        assert (agent.turn(), runs()) == (None, [])
        assert (agent.stop(), agent.stop()) == (None, None)
        assert runs() == ["--diff --check --quiet a.py"]

    def test_a_slow_check_begins_once_the_quick_ones_are_clean(self, project):
        agent = project(workflow("pylint --errors-only a.py") | {"a.py": ""})
        runs = counting(agent, "pylint")
        agent.start().write("a.py", "print(nowhere)\n")
        assert places(agent.turn()) == ["a.py:1"]
        assert (agent.turn(), runs()) == (None, [])
        agent.write("a.py", "print(1)\n")
        eventually(lambda: agent.turn() is None and runs())
        assert (agent.stop(), len(runs())) == (None, 1)


class TestSettings:
    @pytest.mark.parametrize("config", [{"skip_checks": ["black"]}, {"use": ["ty"]}])
    def test_a_check_can_be_turned_off(self, project, config):
        agent = project(BLACK).start(**config)
        agent.write("a.py", "a = [ 1 ]\n")
        assert agent.stop() is None

    def test_an_unknown_tool_is_named(self, project):
        with pytest.raises(SettingsError, match=r"skip_checks names 'blak'\. Known tools: .*black"):
            project().start(skip_checks=["blak"])

    def test_nothing_declared_runs_in_a_folder_that_is_not_trusted(self, project, untrusted):
        agent = project(BLACK | {"a.py": ""})
        runs = counting(agent, "black")
        agent.start().write("a.py", "a = [ 1 ]\n")
        assert "the project's declared checks are not run. That waits for the user's trust" in agent.turn().text
        assert (agent.stop(), runs()) == (None, [])


def test_check_since_runs_the_declared_checks(project):
    agent = project(BLACK | {"a.py": "", "old.py": "a = [ 1 ]\n"})
    agent.write("a.py", "a = [ 1 ]\n")
    answer = agent.start().chat.tools.check(since="HEAD")
    assert ([d["path"] for d in answer.data["diagnostics"]], answer.status) == (["a.py"], 1)


def test_doctor_opens_with_each_check_and_what_becomes_of_it(project, capsys, monkeypatch):
    commands = ("flake8", "black --check .", "isort .", "knip", "pylint $TARGETS", "./verify-schema")
    agent = project(workflow(*commands) | {"a.py": "", ".gitlab-ci.yml": "a: [\n"})
    monkeypatch.chdir(agent.root)
    main(["doctor", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert {check["tool"]: check["runs"] or check["why"].partition(".")[0] for check in report["checks"]} == {
        "flake8": "in the turn",
        "black": "at the stop",
        "isort": "it changes files, and nothing fails on that",
        "knip": "knip was not found",
        "pylint": "it has a value that only a run would give",
    }
    main(["doctor"])
    table, _, unread, unknown = capsys.readouterr().out.split("\n\n")[1:5]
    assert "black --check ." in table and ".github/workflows/ci.yml: lint" in table
    assert "./verify-schema" in unknown
    assert ".gitlab-ci.yml could not be read" in unread


class TestStopChecks:
    FILES = {"lib.py": LIB, "check.py": "import sys, lib\nsys.exit('the total is off' if lib.total(1) != 1 else 0)\n"}  # noqa: RUF012
    COMMAND = f"{sys.executable} -B check.py"

    def test_a_command_that_newly_fails_holds_the_stop_with_the_end_of_its_output(self, project):
        agent = project(self.FILES).start(stop_checks=[self.COMMAND]).warmed()
        agent.replace("lib.py", "return net", "return net + 1")
        assert agent.turn() is None
        assert agent.stop().text.splitlines() == [
            "Diagnostics: 1 error still standing in 1 check",
            f"`{self.COMMAND}` fails with code 1.",
            "  | the total is off",
        ]
        assert agent.stop() is None
        agent.replace("lib.py", " + 1", " + 0")
        assert (agent.turn(), agent.stop(), agent.chat.unchecked()) == (None, None, [])

    def test_any_file_counts(self, project):
        agent = project({"stock.csv": "1\n"}).start(stop_checks=["grep -q 1 stock.csv"])
        agent.write("stock.csv", "2\n")
        assert "fails with code 1" in agent.stop().text

    def test_if_it_failed_before_only_a_new_place_holds_the_stop(self, project):
        agent = project({"a.txt": "TODO: old\n", "check": "! grep -Hn TODO a.txt | sed 's/TODO:/ TODO/' | grep .\n"})
        agent.start(stop_checks=["sh check"]).append("a.txt", "fine\n")
        assert agent.stop() is None
        agent.append("a.txt", "TODO: new\n")
        assert places(agent.stop()) == ["a.txt:3"]

    def test_it_runs_once_though_it_writes_files_and_never_before_a_change(self, project, tmp_path):
        command = f"sh -c 'echo >> {tmp_path}/runs; date +%N > report.txt; date +%N > ignored.py'"
        agent = project({"a.py": ""}).start(stop_checks=[command]).warmed()
        assert (agent.stop(), (tmp_path / "runs").exists()) == (None, False)
        agent.write("a.py", "a = 1\n")
        assert (agent.turn(), agent.turn(), (tmp_path / "runs").exists()) == (None, None, False)
        assert (agent.stop(), agent.stop(), (tmp_path / "runs").read_text()) == (None, None, "\n")

    def test_a_command_that_rewrites_a_file_at_every_run_still_holds_the_stop(self, project, tmp_path):
        command = f"sh -c 'echo >> {tmp_path}/runs; date +%N > report.txt; grep -q 1 a.txt'"
        agent = project({"a.txt": "1", "report.txt": ""}).start(stop_checks=[command])
        agent.write("a.txt", "2")
        assert "fails with code 1" in agent.stop().text
        assert len((tmp_path / "runs").read_text()) <= 4

    def test_the_past_of_an_editable_package_is_its_earlier_text(self, project):
        agent = project({"src/lib.py": LIB, "tests/check.py": self.FILES["check.py"]})
        (agent.make_venv() / "shop.pth").write_text(f"{agent.root / 'src'}\n")
        agent.start(stop_checks=["python -B tests/check.py"]).replace("src/lib.py", "return net", "return 2")
        assert "the total is off" in agent.stop().text

    def test_the_projects_own_wait_for_approval(self, project, monkeypatch):
        agent = project({"passive-lsp.toml": "stop_checks = ['grep -q 1 a.txt']\n", "a.txt": "1\n"}).start()
        agent.write("a.txt", "2\n")
        assert agent.stop() is None
        monkeypatch.chdir(agent.root)
        assert main(["trust", "--yes"]) == 0
        assert "fails with code 1" in agent.stop().text

    @pytest.mark.parametrize("command", ["a && b", "a | b", "A=1 b", "a > log", "'open", ""])
    def test_what_needs_a_shell_is_refused(self, project, command):
        with pytest.raises(SettingsError, match="stop_checks"):
            project().start(stop_checks=[command])
