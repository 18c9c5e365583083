import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp.cli import main
from passive_lsp.hosts import NAMES, claude, load
from passive_lsp.hosts.install import advice, detected, faults, hook_files
from passive_lsp.hosts.install.command import hook_command
from passive_lsp.system.state_dir import user_state_folder
from tests.support.platforms import WINDOWS, not_on_windows

PROJECT_FILES = {
    "claude": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".opencode/plugins/passive-lsp.js",
    "copilot": ".github/hooks/passive-lsp.json",
    "qwen": ".qwen/settings.json",
    "pi": ".pi/extensions/passive-lsp.js",
    "cursor": ".cursor/hooks.json",
    "cline": ".cline/hooks/PostToolUse",
    "droid": ".factory/hooks.json",
}
USER_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/plugins/passive-lsp.js",
    "copilot": ".copilot/hooks/passive-lsp.json",
    "qwen": ".qwen/settings.json",
    "pi": ".pi/agent/extensions/passive-lsp.js",
    "cursor": ".cursor/hooks.json",
    "cline": ".cline/hooks/PostToolUse",
    "droid": ".factory/hooks.json",
}
HOME_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")
HOME_VARIABLES += ("COPILOT_HOME", "QWEN_HOME", "PI_CODING_AGENT_DIR")
THEIRS = {"hooks": [{"type": "command", "command": "say 'done"}]}
LAUNCHER = ".cmd" if WINDOWS else ""
for_bash = not_on_windows("the line for bash is not written there")
every_host = pytest.mark.parametrize("host", NAMES)


@pytest.fixture(autouse=True)
def home(isolated, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("USERPROFILE" if WINDOWS else "HOME", str(tmp_path / "home"))
    for name in HOME_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def settings(root):
    (root / ".claude").mkdir()
    return root / PROJECT_FILES["claude"]


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def stop_command(settings):
    return json.loads(settings.read_bytes())["hooks"]["Stop"][-1]["hooks"][0]["command"]


def run_hook(settings, **environment):
    return subprocess.run(stop_command(settings), shell=True, env=environment, input=b"", capture_output=True)


@every_host
@pytest.mark.parametrize("scope", [[], ["--user"]])
def test_install_is_repeatable_and_uninstall_leaves_no_trace(host, scope, root, home):
    untouched = tree(root) | tree(home)
    file = home / USER_FILES[host] if scope else root / PROJECT_FILES[host]
    assert main(["install", host, *scope]) == 0
    assert hook_files(host, root) == [file]
    written = file.stat().st_ino
    assert main(["install", host, *scope]) == 0
    assert file.stat().st_ino == written
    for _ in range(2):
        assert main(["uninstall", host, *scope]) == 0
        assert tree(root) | tree(home) == untouched
    assert hook_files(host, root) == advice(host, root) == []


@pytest.mark.parametrize(
    ("host", "events", "timeouts"),
    [
        ("claude", "SessionStart UserPromptSubmit PostToolBatch SubagentStart Stop", [30, 30, 30, 30, 130]),
        ("codex", "SessionStart UserPromptSubmit PostToolUse SubagentStart Stop", [30, 30, 30, 30, 130]),
        ("gemini", "SessionStart BeforeAgent AfterTool AfterAgent", [30_000, 30_000, 30_000, 130_000]),
    ],
)
@for_bash
def test_what_is_written_changes_only_for_good_cause_as_codex_would_ask_again(
    host, events, timeouts, root, monkeypatch
):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    main(["install", host])
    command = f"'/my env/python' -E -P -m passive_lsp hook {host} 2>/dev/null || true"
    hooks = {
        event: [{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]
        for event, timeout in zip(events.split(), timeouts, strict=True)
    }
    written = json.loads((root / PROJECT_FILES[host]).read_text())
    [before_tool] = written["hooks"].pop("BeforeTool" if host == "gemini" else "PreToolUse")
    assert written == {"hooks": hooks}
    assert before_tool["hooks"] == [{"type": "command", "command": command, "timeout": 7 * timeouts[0] // 30}]
    assert host != "codex" or before_tool["matcher"] == "^(Bash|mcp__.*)$"


@pytest.mark.parametrize(
    "original",
    [
        "",
        "\n",
        "{}",
        "\ufeff{ }\r\n",
        '{"hooks": {\n}}',
        '{"hooks": {"Stop": [ ], "Other": [], "Odd": 3, "Odder": [1, {"hooks": [null]}]}}',
        '{\n\t"z": [1.0, 1e3],   "a": "\\u00e9é\\/ }",\n\t"hooks": {}\n}',
        json.dumps({"hooks": {"Stop": [THEIRS]}, "theme": "dark"}, indent=4),
    ],
)
def test_uninstall_restores_every_byte(settings, root, original):
    settings.write_bytes(original.encode())
    for _ in range(2):
        assert main(["install", "claude"]) == 0
    assert hook_files("claude", root) == [settings]
    assert main(["uninstall", "claude"]) == 0
    assert settings.read_bytes() == original.encode()


values = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
events = st.dictionaries(st.sampled_from(["Stop", "SessionStart", "Other"]), st.lists(st.just(THEIRS), max_size=2))


@given(
    document=st.fixed_dictionaries({}, optional={"before": values, "hooks": events, "after": values}),
    indent=st.sampled_from([None, 0, 2, "\t"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_any_settings_keep_their_meaning_and_come_back(document, indent, newline):
    form = claude.HOST.settings_format()
    original = json.dumps(document, indent=indent, ensure_ascii=False).replace("\n", newline)
    installed = form.add(original, hook_command("claude"))
    assert len(form.programs(installed)) == 6
    assert json.loads(installed) | {"hooks": None} == document | {"hooks": None}
    assert form.remove(installed, form.blanks(original)) == original


@pytest.mark.parametrize("indent", [4, "\t"])
def test_additions_follow_the_files_layout(settings, indent):
    def laid_out(document):
        return f"\ufeff{json.dumps(document, indent=indent)}\n".replace("\n", "\r\n").encode()

    settings.write_bytes(laid_out({"z": 1, "hooks": {"Stop": [THEIRS]}, "a": 2}))
    main(["install", "claude"])
    document = json.loads(settings.read_bytes())
    assert settings.read_bytes() == laid_out(document)
    assert list(document) == ["z", "hooks", "a"]
    assert document["hooks"]["Stop"][0] == THEIRS


def test_what_was_added_meanwhile_survives_uninstall(settings):
    main(["install", "claude"])
    document = json.loads(settings.read_text()) | {"theme": "dark"}
    document["hooks"]["Stop"].append(THEIRS)
    document["hooks"]["SessionStart"][0]["hooks"] += THEIRS["hooks"]
    settings.write_text(json.dumps(document))
    main(["uninstall", "claude"])
    assert json.loads(settings.read_text()) == {"hooks": {"SessionStart": [THEIRS], "Stop": [THEIRS]}, "theme": "dark"}


def test_a_folder_that_was_there_or_was_filled_stays(settings, root):
    main(["install", "claude", "codex"])
    write(root / ".codex/config.toml", "")
    main(["uninstall"])
    assert {path.name for path in tree(root)} == {".git", ".claude", ".codex", "config.toml"}


def test_uninstall_works_without_the_state_folder(settings):
    settings.write_text('{"theme": "dark"}')
    main(["install", "claude"])
    shutil.rmtree(user_state_folder())
    main(["uninstall", "claude"])
    assert settings.read_text() == '{"theme": "dark"}'


@not_on_windows("Wine makes no symbolic links")
def test_a_link_stays_a_link_and_permissions_stay(settings, home):
    target = write(home / "dotfiles/claude.json", '{"theme": "dark"}')
    target.chmod(0o640)
    settings.symlink_to(target)
    for command, has_hooks in (("install", True), ("uninstall", False)):
        main([command, "claude"])
        assert ("hooks" in target.read_text()) == has_hooks
        assert settings.is_symlink()
        assert target.stat().st_mode & 0o777 == 0o640


def test_settings_that_a_host_has_open_are_changed(settings, root):
    settings.write_text('{"theme": "dark"}')
    with settings.open():
        assert main(["install", "claude"]) == 0
        assert hook_files("claude", root) == [settings]
        assert main(["uninstall", "claude"]) == 0
    assert tree(settings.parent) == {settings: b'{"theme": "dark"}'}


def test_a_failed_write_leaves_the_old_file(settings, root, monkeypatch, capsys):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    settings.write_text('{"theme": "dark"}')
    untouched = tree(root)
    monkeypatch.setattr(os, "fsync", full_disk)
    assert main(["install", "claude"]) == 1
    assert tree(root) == untouched
    assert "No space left" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  // mine\n  "a": 1\n}', "a comment at line 2, column 3"),
        (b'{"a": 1,}', "invalid JSON"),
        (b"[]", "does not hold a JSON object"),
        (b'{"hooks": []}', '"hooks" is not an object'),
        (b'{"hooks": {"Stop": {}}}', '"hooks.Stop" is not a list'),
        (b'{"hooks": {}, "hooks": {}}', '"hooks" twice'),
        ("{}".encode("utf-16"), "not UTF-8"),
        pytest.param(b"[" * 100_000, "cannot be read", id="endless"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_and_other_hosts_go_on(settings, root, content, cause, capsys):
    settings.write_bytes(content)
    assert main(["install", "claude", "codex"]) == 1
    message = capsys.readouterr().err
    assert str(settings) in message and cause in message
    assert hook_files("codex", root) and not hook_files("claude", root)
    main(["uninstall", "claude"])
    assert settings.read_bytes() == content


def test_someone_elses_plugin_is_left(root):
    plugin = write(root / PROJECT_FILES["opencode"], "// mine\n")
    assert (main(["install", "opencode"]), main(["uninstall", "opencode"])) == (1, 0)
    assert plugin.read_text() == "// mine\n"


def test_a_dry_run_shows_the_change_and_writes_nothing(root, capsys):
    for command, sign in (("install", "+"), ("uninstall", "-")):
        untouched = tree(root) | tree(user_state_folder())
        assert main([command, "codex", "--dry-run"]) == 0
        assert f'{sign}    "PostToolUse": [' in capsys.readouterr().out
        assert tree(root) | tree(user_state_folder()) == untouched
        main([command, "codex"])


def test_with_no_host_named_those_on_path_are_taken(root, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert main(["install"]) == 2
    assert "found no agent host" in capsys.readouterr().err
    for name in ("codex", "opencode"):
        write(tmp_path / "bin" / f"{name}{LAUNCHER}", "").chmod(0o755)
    assert main(["install"]) == 0
    assert [host for host in NAMES if hook_files(host, root)] == detected() == ["codex", "opencode"]
    assert "/hooks" in capsys.readouterr().out


def test_an_unknown_host_is_a_usage_error(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["install", "clod"])
    assert "claude, codex, gemini, opencode" in capsys.readouterr().err


@pytest.mark.parametrize(("host", "variable"), list(zip(NAMES, HOME_VARIABLES, strict=False)))
def test_a_hosts_moved_home_is_followed(host, variable, root, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    main(["install", host, "--user"])
    [file] = hook_files(host, root)
    assert file.is_relative_to(tmp_path / "moved")


def test_uninstall_says_when_the_other_scope_still_has_hooks(capsys):
    main(["install", "claude", "--user"])
    main(["uninstall", "claude"])
    assert "uninstall claude --user" in capsys.readouterr().out


@every_host
def test_a_program_that_is_gone_is_named_and_a_new_install_replaces_it(host, root, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(sys, "executable", "/old env/python")
        main(["install", host])
    assert "/old env/python, which is gone" in advice(host, root)[0]
    main(["install", host])
    assert "gone" not in str(advice(host, root))
    assert "old env" not in (root / PROJECT_FILES[host]).read_text()


@pytest.mark.parametrize("program", [None, "#!/bin/sh\necho No module named passive_lsp >&2; exit 2"])
@for_bash
def test_the_command_is_silent_when_the_program_is_missing_or_broken(program, settings, tmp_path, monkeypatch):
    if program:
        write(tmp_path / "python", program).chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    main(["install", "claude"])
    done = run_hook(settings)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@for_bash
def test_the_command_runs_its_own_environments_package_and_never_the_projects(settings, root, tmp_path, monkeypatch):
    environment = tmp_path / "Ann's $env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    for folder, origin in ((packages, "installed"), (root, "project")):
        write(folder / "passive_lsp/__init__.py", "")
        write(folder / "passive_lsp/__main__.py", f"import json, sys; print({origin!r}, *sys.argv[1:])")
    write(root / "json.py", "print('the project has a json module')")
    monkeypatch.setattr(sys, "executable", str(environment / "bin/python"))
    main(["install", "claude"])
    assert run_hook(settings, PYTHONPATH=".").stdout == b"installed hook claude\n"


@pytest.mark.parametrize("reports", [True, False])
def test_a_claude_plugin_that_reports_diagnostics_gets_a_warning(reports, root, home):
    server = {"command": "ty", "extensionToLanguage": {".py": "python"}, "diagnostics": reports}
    folder = write(home / "plugin/.lsp.json", json.dumps({"types": server})).parent
    index = {"plugins": {"types@market": [{"installPath": str(folder)}]}}
    write(home / ".claude/plugins/installed_plugins.json", json.dumps(index))
    main(["install", "claude"])
    assert ("told twice" in str(advice("claude", root))) == reports


def test_opencodes_own_servers_get_a_warning(root, home):
    main(["install", "opencode"])
    assert advice("opencode", root) == []
    users = write(home / ".config/opencode/opencode.jsonc", '{"lsp": {}, // all of them\n}')
    assert str(users) in advice("opencode", root)[0]
    write(root / "opencode.json", '{"lsp": false}')
    assert advice("opencode", root) == []


@pytest.mark.parametrize("addition", [{"disableAllHooks": True}, {"hooks": {"Other": [{"bash": "say done"}]}}])
def test_what_was_added_to_copilots_file_is_never_lost(addition, root, capsys):
    main(["install", "copilot"])
    file = root / PROJECT_FILES["copilot"]
    ours = json.loads(file.read_text())
    changed = json.dumps(ours | addition | {"hooks": ours["hooks"] | addition.get("hooks", {})})
    file.write_text(changed)
    assert (main(["install", "copilot"]), main(["uninstall", "copilot"])) == (1, 1)
    assert file.read_text() == changed
    assert "Move that to another file" in capsys.readouterr().err


def test_copilot_on_path_is_offered_its_own_hooks_beside_claude_codes(root, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    main(["install", "claude"])
    assert advice("claude", root) == []
    write(tmp_path / f"bin/copilot{LAUNCHER}", "").chmod(0o755)
    assert "passive-lsp install copilot" in advice("claude", root)[0]
    main(["install", "copilot"])
    assert advice("claude", root) == []


@pytest.mark.parametrize("host", [name for name in NAMES if load(name).matchers()])
def test_hooks_without_the_one_before_tools_are_found_and_install_adds_it(host, root, monkeypatch):
    entry = load(host)
    [event] = entry.matchers()
    with monkeypatch.context() as earlier:
        earlier.setattr(entry, "events", {name: moment for name, moment in entry.events.items() if name != event})
        main(["install", host])
    [file] = hook_files(host, root)
    assert f"without {event}" in (told := str(advice(host, root))) and f"install {host}` would add it" in told
    assert file.suffix != ".json" or faults(host, root) == []
    main(["install", host])
    assert "without" not in str(advice(host, root))
    main(["uninstall", host])
    assert tree(root) == {root / ".git": False}


def test_install_brings_its_own_matcher_up_to_date_and_leaves_a_shared_one(settings):
    main(["install", "claude"])
    current = json.loads(settings.read_text())
    [ours] = current["hooks"]["PreToolUse"]
    shared = {"matcher": "Bash", "hooks": ours["hooks"] + THEIRS["hooks"]}
    settings.write_text(json.dumps({"hooks": current["hooks"] | {"PreToolUse": [ours | {"matcher": "Old"}, shared]}}))
    main(["install", "claude"])
    assert json.loads(settings.read_text())["hooks"]["PreToolUse"] == [ours, shared]
