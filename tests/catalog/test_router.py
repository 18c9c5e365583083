"""Which server checks a file, at which root, with which program."""

import json
import sys

import pytest

from passive_lsp.catalog.router import Router
from passive_lsp.system.paths import SCRIPTS

PYTHON_SERVERS = ("pyright-langserver", "basedpyright-langserver", "pyrefly", "ruff", "pylsp")


def plugin(command, *args, suffix=".py", **fields):
    entry = {"command": command, "args": args, "extensionToLanguage": {suffix: "python"}, **fields}
    return {"../plugin/.lsp.json": json.dumps({"mine": entry})}


@pytest.mark.parametrize(
    ("files", "servers"),
    [
        ({}, ["ty"]),
        ({"pyrightconfig.json": "{}"}, ["pyright"]),
        ({"pyproject.toml": "[tool.basedpyright]"}, ["basedpyright"]),
        ({"pyproject.toml": "\ufeff[tool.pyrefly]\r\n[tool.ruff.lint]"}, ["pyrefly", "ruff"]),
        ({"pyproject.toml": '[tool.ruff]\nlint = {\n  select = ["F"],\n}\n'}, ["ty", "ruff"]),
        ({"pyproject.toml": "[tool.pyright"}, ["ty"]),
    ],
)
def test_a_project_gets_the_checker_that_it_configured(machine, files, servers):
    machine.install(*PYTHON_SERVERS).write(files).check_servers("src/a.py", *servers)


def test_use_runs_exactly_the_named_servers(machine):
    machine.install(*PYTHON_SERVERS).write({"ruff.toml": ""})
    machine.check_servers("a.py", "ty", "pylsp", use=["ty", "pylsp"])
    machine.check_servers("a.py", use=[])


def test_ty_steps_in_for_a_missing_checker_with_a_note(machine):
    route = machine.write({"pyrightconfig.json": "{}"}).check_servers("a.py", "ty")
    assert "npm install -g pyright" in route.notes[0]
    assert not route.resolved_servers[0].chosen


def test_a_missing_server_is_named_only_in_its_kind_of_project_and_is_found_once_installed(machine):
    assert machine.check_servers("stray.go").obstacles == []
    router = Router(machine.write({"go.mod": ""}).catalog())
    assert "go install" in router.route("main.go").obstacles[0]
    assert not router.refresh([])
    machine.install("gopls")
    assert router.refresh([])
    assert [resolved.key for resolved in router.route("main.go").resolved_servers] == ["gopls"]


def test_the_nearest_root_wins_unless_an_outer_one_spans_it(machine):
    machine.write({"pyproject.toml": "", "libs/a/pyproject.toml": ""}).check_servers("libs/a/src/x.py", "ty@libs/a")
    machine.check_servers("libs/x.py", "ty")
    machine.check_servers("libs/a/x.py", "ty@libs", servers={"ty": {"workspace_folder": "libs"}})
    machine.write({"pyproject.toml": "[tool.uv.workspace]"}).check_servers("libs/a/src/x.py", "ty")


def test_a_checker_s_own_include_and_exclude_are_honoured(machine):
    machine.install("pyright-langserver")
    machine.write({"pyrightconfig.json": '{"include": ["./src"], /* generated */ "exclude": ["**/gen"],}'})
    machine.check_servers("src/deep/a.py", "pyright")
    machine.check_servers("src/gen/a.py")
    machine.check_servers("scripts/a.py")


def test_programs_are_sought_in_the_project_then_on_path_then_beside_the_package(machine, monkeypatch):
    machine.check_program("a.py", "../beside/ty")
    machine.install("ty").check_program("a.py", "../path/ty")
    monkeypatch.setenv("VIRTUAL_ENV", str(machine.root.parent / "active"))
    machine.install("ty", folder=f"../active/{SCRIPTS}").check_program("a.py", f"../active/{SCRIPTS}/ty")
    machine.write({".venv/pyvenv.cfg": ""}).install("ty", folder=f".venv/{SCRIPTS}")
    machine.check_program("a.py", f".venv/{SCRIPTS}/ty")


def test_a_relative_entry_of_path_is_not_searched(machine, monkeypatch):
    monkeypatch.chdir(machine.install("ty", folder=".").root)
    monkeypatch.setenv("PATH", ".:")
    machine.check_program("a.py", "../beside/ty")


def test_a_server_is_pointed_at_its_root_s_environment(machine):
    assert machine.resolved("a.py").server.env == {}
    machine.write({"api/.venv/pyvenv.cfg": "", "api/.venv/lib/python3.12/site-packages/x.py": ""})
    resolved, environment = machine.resolved("api/a.py"), machine.root / "api/.venv"
    assert resolved.server.env == {"VIRTUAL_ENV": str(environment)}
    assert resolved.packages == (environment / "lib/python3.12/site-packages",)


def test_typescript_is_checked_by_the_project_s_own_compiler(machine):
    machine.install("typescript-language-server", "tsc").write({"node_modules/typescript/package.json": "{}"})
    machine.check_servers("a.ts", "tsc")
    tsserver = "node_modules/typescript/lib/tsserver.js"
    options = machine.write({tsserver: ""}).resolved("a.tsx").server.initialization_options
    assert options["tsserver"]["path"] == str(machine.root / tsserver)


def test_a_compiler_that_cannot_serve_is_passed_over_behind_a_launcher_script(machine):
    files = ["package.json", "bin/tsc", "lib/tsserver.js"]
    machine.write({f"node_modules/typescript/{name}": "{}" for name in files})
    machine.install("tsc", folder="node_modules/.bin").check_servers("a.ts")
    (machine.root / "node_modules/typescript/lib/tsserver.js").unlink()
    machine.check_servers("a.ts", "tsc")


@pytest.mark.parametrize(
    ("path", "language"),
    [("a.c", "c"), ("a.C", "cpp"), ("A.TS", "ts"), ("a.d.ts", "types"), ("x/Dockerfile", "docker"), ("a.ts/b", None)],
)
def test_the_whole_name_or_the_longest_suffix_gives_the_language(machine, path, language):
    languages = {".c": "c", ".C": "cpp", ".ts": "ts", ".d.ts": "types", "Dockerfile": "docker"}
    route = machine.route(path, servers={"mine": {"command": ["ty"], "languages": languages}})
    assert [resolved.server.language_of(path) for resolved in route.resolved_servers] == [language] * bool(language)


def test_a_plugin_s_server_replaces_the_built_in_choice_for_its_files_only(machine):
    machine.install("mine").write(plugin("mine"))
    machine.check_servers("a.py", "mine", plugins=["../plugin"])
    machine.check_servers("a.pyi", "ty", plugins=["../plugin"])


@pytest.mark.parametrize(
    ("command", "proof"),
    [(["ty", "server"], "pull"), (["uvx", "ty@1.5", "server"], "pull"), (["mine", "ty"], "auto")],
)
def test_a_plugin_that_runs_a_known_program_inherits_its_proof(machine, command, proof):
    machine.install(command[0]).write(plugin(*command, settings={"ty": {"own": 1}}))
    server = machine.resolved("a.py", plugins=["../plugin"]).server
    assert (server.proof, server.command[1:]) == (proof, tuple(command[1:]))
    assert server.settings["ty"] == {"own": 1} | ({"diagnosticMode": "workspace"} if proof == "pull" else {})


def test_a_checkers_exclude_list_may_be_of_any_length(machine):
    entries = [*(f"old/m{n}.py" for n in range(1500)), *(f"**/gen{n}_*" for n in range(1500)), "./vendor/"]
    machine.write({"pyrightconfig.json": json.dumps({"exclude": entries})})
    config = {"use": ["pyright"], "servers": {"pyright": {"command": [sys.executable]}}}
    router = Router(machine.catalog(**config))
    paths = ["old/m7.py", "a/gen1499_x/b.py", "vendor/a/b.py", "old/new.py", "vendors.py"]
    assert [path for path in paths if router.route(path).resolved_servers] == paths[3:]


def test_a_located_server_is_no_more_rooted_than_its_entry(machine):
    resolved = machine.install("vscode-css-language-server").resolved("look.css")
    assert not Router(machine.catalog()).is_rooted(resolved.server, machine.root)


@pytest.mark.parametrize(("path", "language"), [("tsconfig.vitest.json", "jsonc"), ("tsconfig/prices.json", "json")])
def test_any_of_the_compiler_s_configurations_may_hold_comments(machine, path, language):
    servers = [one.server for one in machine.install("vscode-json-language-server").route(path).resolved_servers]
    assert [server.language_of(path) for server in servers if not server.settings_of] == [language]


def test_a_json_file_concerns_only_the_servers_of_its_importers(machine):
    files = {"shop/package.json": "{}", "shop/app.ts": 'import "../limits.json";\n', "blog/package.json": "{}"}
    files |= {"blog/app.ts": "", "limits.json": "{}", "sample.json": "{}"}
    router = Router(machine.install("tsc").write(files).catalog())
    assert [one.key for one in router.linked_to("limits.json", files)] == ["tsc@shop"]
    assert router.linked_to("sample.json", files) == []
