import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from passive_lsp.catalog.plugins import load_plugins
from passive_lsp.catalog.plugins.entry import FIELDS
from passive_lsp.catalog.server import ServerConfig


@pytest.fixture
def load(write, project):
    return lambda entries: load_plugins([write("plugin/.lsp.json", entries).parent], project)


@pytest.fixture
def server(load, entry):
    def server(**fields):
        loaded = load({"one": entry(**fields)})
        assert loaded.skipped == ()
        return loaded.servers[0]

    return server


def test_the_request_timeout_has_a_second_spelling(server):
    assert server(requestTimeout=90_000).request_timeout == 90


def test_every_field_takes_effect_and_nothing_is_written(server, tmp_path, project):
    found = server(
        args=["--stdio"],
        extensionToLanguage={".d.ts": "typescript", "Dockerfile": "dockerfile"},
        env={"LEVEL": "1"},
        initializationOptions={"a": 1},
        settings={"b": None},
        transport="socket",
        workspaceFolder="web",
        startupTimeout=90_000,
        shutdownTimeout=500,
        requestTimeoutMs=1500,
        restartOnCrash=False,
        maxRestarts=0,
        diagnostics=False,
        loggingConfig="${user_config.unknown}",
    )
    root, data = str(tmp_path / "plugin"), found.env["CLAUDE_PLUGIN_DATA"]
    assert found == ServerConfig(
        name="one",
        command=("serve", "--stdio"),
        languages={".d.ts": "typescript", "Dockerfile": "dockerfile"},
        env={
            "LEVEL": "1",
            "CLAUDE_PLUGIN_ROOT": root,
            "CLAUDE_PLUGIN_DATA": data,
            "CLAUDE_PROJECT_DIR": str(project),
        },
        initialization_options={"a": 1},
        settings={"b": None},
        workspace_folder="web",
        startup_timeout=90,
        shutdown_timeout=0.5,
        request_timeout=1.5,
        restart_on_crash=False,
        max_restarts=0,
        diagnostics=False,
        origin=f"{root}/.lsp.json",
        plugin_root=root,
    )
    assert data.startswith(str(tmp_path / "home"))
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("serve", "serve"),
        ("./bin/x", "{}/plugin/bin/x"),
        ("bin/x", "{}/plugin/bin/x"),
        ("${CLAUDE_PLUGIN_ROOT}/bin/x", "{}/plugin/bin/x"),
        ("~/bin/x", "{}/home/bin/x"),
        ("/opt/x", "/opt/x"),
    ],
)
def test_a_relative_command_is_the_plugins_own(server, tmp_path, command, expected):
    assert server(command=command).command == (expected.format(tmp_path),)


def test_root_uri_counts_from_the_git_root(server, write, entry, project):
    assert server(rootUri="file:///srv/my%20app").workspace_folder == "/srv/my app"
    file = write("lsp.json", {"lspServers": {"one": entry(rootUri="web")}})
    assert load_plugins([file], project / "api").servers[0].workspace_folder == str(project / "web")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("${GIVEN}-${GIVEN:-other}", "yes-yes"),
        ("${ABSENT:-a b}|${EMPTY:-c}|${EMPTY}|${ABSENT:-}", "a b|c||"),
        ("${ABSENT:-${GIVEN}/x}", "yes/x"),
        ("${ABSENT} $GIVEN ${GIVEN%%.*} ${", "${ABSENT} $GIVEN ${GIVEN%%.*} ${"),
        ("${NESTED}", r"\1${GIVEN}"),
    ],
)
def test_environment_variables(server, monkeypatch, written, expected):
    for name, value in {"GIVEN": "yes", "EMPTY": "", "NESTED": r"\1${GIVEN}"}.items():
        monkeypatch.setenv(name, value)
    found = server(args=[written], env={"A": written}, settings={"a": [{"b": written}]})
    assert [found.command[1], found.env["A"], found.settings["a"][0]["b"]] == [expected] * 3


def test_plugin_variables_win_over_those_of_a_host(server, monkeypatch, project):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/elsewhere")
    found = server(workspaceFolder="${CLAUDE_PROJECT_DIR}/web", args=["${CLAUDE_PLUGIN_DATA}"])
    assert found.workspace_folder == f"{project}/web"
    assert found.command[1] == found.env["CLAUDE_PLUGIN_DATA"]


def test_options_come_from_the_environment_then_the_manifest(server, write, monkeypatch):
    options = {"port": {"default": 7}, "on": {"default": True}, "dirs": {"default": ["a", "b"]}, "spare": {}}
    write("plugin/.claude-plugin/plugin.json", {"userConfig": options})
    args = [f"${{user_config.{key}}}" for key in options]
    assert server(args=args).command[1:] == ("7", "true", "a,b", "")
    monkeypatch.setenv("CLAUDE_PLUGIN_OPTION_PORT", "9")
    assert server(args=args).command[1] == "9"


@pytest.mark.parametrize("options", [{}, {"key": {"required": True}}, {"key": {"sensitive": True}}])
def test_a_needed_option_without_a_value_says_how_to_set_it(load, write, entry, options):
    write("plugin/plugin.json", {"userConfig": options})
    (skipped,) = load({"one": entry(args=["${user_config.key}"])}).skipped
    assert "CLAUDE_PLUGIN_OPTION_KEY" in skipped.reason


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("command", None),
        ("command", " "),
        ("command", ["serve"]),
        ("command", "ser\0ve"),
        ("args", "--stdio"),
        ("args", [1]),
        ("args", ["\ud800"]),
        ("env", {"A": 1}),
        ("env", {"A=B": "c"}),
        ("env", {"A": "\0"}),
        ("extensionToLanguage", None),
        ("extensionToLanguage", {}),
        ("extensionToLanguage", [".x"]),
        ("extensionToLanguage", {"*.x": "x"}),
        ("settings", {"a": float("nan")}),
        ("transport", "pipe"),
        ("startupTimeout", "5000"),
        ("startupTimeout", True),
        ("startupTimeout", float("inf")),
        ("maxRestarts", -1),
        ("diagnostics", "false"),
    ],
)
def test_a_bad_entry_is_named_and_its_neighbour_loads(load, entry, tmp_path, key, value):
    loaded = load({"$schema": "s", "_comment": ["c"], "bad": entry(**{key: value}), "good": entry()})
    assert [server.name for server in loaded.servers] == ["good"]
    (skipped,) = loaded.skipped
    assert str(skipped).startswith(f'Skipped "bad" in {tmp_path}/plugin/.lsp.json: "{key}" is ')


def test_a_message_is_one_line_and_shows_no_expanded_value(load, entry, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    loaded = load({"two\nlines": entry(), "leak": entry(args=["${TOKEN}", 1]), "short": "serve --stdio"})
    assert [skipped.name for skipped in loaded.skipped] == ["two\nlines", "leak", "short"]
    assert not any("\n" in text or "hunter2" in text for text in map(str, loaded.skipped))


KEYS = [*FIELDS, "lspServers", "plugins", "source", "strict", "userConfig", "metadata", "pluginRoot"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["./", "\0", "~x/"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)


@pytest.mark.exhaustive
@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(key=st.sampled_from(KEYS), value=JSON)
def test_no_value_anywhere_raises_or_costs_a_neighbour(write, entry, project, tmp_path, key, value):
    shutil.rmtree(tmp_path / "market", ignore_errors=True)
    write("market/odd/.lsp.json", {"odd": entry(**{key: value})})
    write("market/odd/plugin.json", {key: value})
    good = {"source": "./good", "lspServers": {"good": entry()}}
    write("market/marketplace.json", {key: value, "plugins": [value, {"source": "./odd", key: value}, good]})
    assert "good" in [server.name for server in load_plugins([tmp_path / "market"], project).servers]
