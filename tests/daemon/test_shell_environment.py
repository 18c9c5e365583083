"""In a trusted folder, checkers get the environment that the person's own shell would have there."""

import json
import os
import shutil
from pathlib import Path

import pytest

from passive_lsp.daemon.shell import ShellEnvironment
from tests.support.agent import SERVERS, eventually
from tests.support.platforms import not_on_windows

pytestmark = not_on_windows("the shell is not asked there")

TOOLS = SERVERS / "shells/env/bin"
HOOKS = {
    "bash": (".bash_profile", 'eval "$({hook})"\n'),
    "zsh": (".zshrc", 'eval "$({hook})"\n'),
    "fish": (".config/fish/config.fish", "{hook} | source\n"),
}
MANAGERS = {
    "direnv": ("direnv hook", {".envrc": "PATH_add pinned\nexport ZOO=open\n"}, "direnv allow"),
    "mise": ("mise activate", {"mise.toml": '[env]\nZOO = "open"\n_.path = ["./pinned"]\n'}, "mise trust"),
}
LINTER = '#!/bin/sh\necho "$1:1: {name} linter, and the zoo is $ZOO"\nexit 1\n'
SETTINGS = """[servers.zoo]
command = ["zoo-lint", "${files}"]
languages = { ".zoo" = "zoo" }
output = '^(?P<path>.+?):(?P<line>\\d+): (?P<message>.*)'
"""


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


@pytest.fixture
def home(host, tmp_path, monkeypatch):
    """The session comes from the desktop, and its PATH has a linter that the project does not want."""
    home = Path(os.environ["HOME"])
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    put(home / ".config/passive-lsp/config.toml", SETTINGS)
    put(tmp_path / "system/zoo-lint", LINTER.format(name="system"))
    put(host.agent.root / "pinned/zoo-lint", LINTER.format(name="pinned"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'system'}:/usr/bin:/bin")
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    monkeypatch.setenv("MISE_OFFLINE", "1")
    for name in ("TERM", "CI"):
        monkeypatch.delenv(name, raising=False)
    return home


def stop_after_an_edit(host):
    host.start().agent.write("a.zoo", "lion\n")
    return host.after_tool() and json.dumps(host.hook("Stop"))


@pytest.mark.parametrize("manager", MANAGERS)
@pytest.mark.parametrize("shell", HOOKS)
def test_the_folders_pinned_tools_are_used(host, home, monkeypatch, shell, manager):
    (rc, line), (hook, files, allow) = HOOKS[shell], MANAGERS[manager]
    put(home / rc, line.format(hook=f"{TOOLS}/{hook} {shell}"))
    monkeypatch.setenv("SHELL", shutil.which(shell, path=f"{TOOLS}:/bin"))
    for path, text in files.items():
        host.agent.write(path, text)
    host.agent.sh(f"{TOOLS}/{allow}")
    assert "pinned linter, and the zoo is open" in stop_after_an_edit(host)


@pytest.mark.parametrize("variable", ["CI", "MISE_TRUSTED_CONFIG_PATHS"])
def test_pins_that_mise_trusts_by_a_variable_are_used(host, home, monkeypatch, variable):
    put(home / ".bash_profile", f'eval "$({TOOLS}/mise activate bash)"\n')
    host.agent.write("mise.toml", MANAGERS["mise"][1]["mise.toml"])
    monkeypatch.setenv(variable, "true" if variable == "CI" else str(host.agent.root))
    assert "pinned linter, and the zoo is open" in stop_after_an_edit(host)


def test_a_slow_shell_delays_no_turn_and_counts_once_it_answers(host, home, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    put(home / ".bash_profile", f"read line < {gate}\nexport ZOO=open\n")
    host.start().agent.write("a.zoo", "lion\n")
    assert host.after_tool().endswith("system linter, and the zoo is")
    gate.write_text("\n")
    assert "the zoo is open" in json.dumps(host.hook("Stop"))


@pytest.mark.parametrize("why", ["untrusted", "setting"])
def test_the_shell_is_not_started_where_it_is_not_wanted(host, home, request, why):
    put(home / ".bash_profile", "touch ~/started\n")
    if why == "untrusted":
        request.getfixturevalue("untrusted")
    else:
        host.agent.append("passive-lsp.toml", "shell_environment = false\n")
    host.start().hook("Stop")
    assert not (home / "started").exists()


def test_a_shell_that_fails_leaves_the_sessions_environment(host, home):
    put(home / ".bash_profile", "exit 3\n")
    assert "system linter" in stop_after_an_edit(host)
    assert "ended without an answer" in host.run("doctor").stdout


def test_a_changed_pin_is_followed(host, home):
    put(home / ".bash_profile", 'cd() { builtin cd "$@" && export ZOO=$(cat .tool-versions); }\n')
    host.agent.write(".tool-versions", "shut")
    assert "the zoo is shut" in stop_after_an_edit(host)
    host.agent.write(".tool-versions", "open")
    host.agent.append("a.zoo", "tiger\n")
    assert eventually(lambda: "the zoo is open" in host.after_tool())


def test_doctor_looks_with_the_daemons_environment(host, home, monkeypatch, tmp_path):
    monkeypatch.delenv("SHELL")
    terminal = os.environ["PATH"]
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    host.agent.write("a.zoo", "lion\n")
    host.start()
    monkeypatch.setenv("PATH", terminal)
    report = json.loads(host.run("doctor", "--json").stdout)
    assert report["environment"]["search_path"] == ["/usr/bin", "/bin"]
    assert any("This terminal finds zoo-lint, but the daemon does not" in problem for problem in report["problems"])
    assert "environment" not in host.status()


@pytest.mark.parametrize(
    ("session", "expected"),
    [
        ({"PATH": "/bin"}, {"PATH": "/pin:/brew:/bin", "JAVA_HOME": "/java", "PIN": "1"}),
        ({"PATH": "/venv:/bin:/brew", "TERM": "x"}, {"PATH": "/pin:/venv:/bin:/brew", "TERM": "x", "PIN": "1"}),
        ({"PATH": "/venv:/pin:/bin", "TERM": "x"}, {"PATH": "/venv:/pin:/bin:/brew", "TERM": "x", "PIN": "1"}),
    ],
    ids=["desktop", "terminal elsewhere", "terminal in the folder"],
)
def test_what_comes_first(session, expected):
    outside = {"PATH": "/brew:/bin", "JAVA_HOME": "/java"}
    inside = outside | {"PATH": "/pin:/brew:/bin", "PIN": "1", "PASSIVE_LSP_TRUSTED": "/", "XDG_STATE_HOME": "/x"}
    assert ShellEnvironment(outside, inside).over(session) == expected
