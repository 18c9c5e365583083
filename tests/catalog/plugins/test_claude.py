import pytest

from passive_lsp.catalog.plugins import load_claude_plugins, load_plugins, merge

CONFIG = "home/.claude"


@pytest.fixture
def install(write, entry, tmp_path):
    """Records an install of NAME@market whose folder defines one server, NAME."""
    installed = {}

    def install(name, *, version="1", servers=None, store=f"{CONFIG}/plugins", **fields):
        folder = f"{store}/cache/market/{name}/{version}"
        write(f"{folder}/.lsp.json", {name: entry(f"v{version}")} if servers is None else servers)
        installed.setdefault(f"{name}@market", []).append({"installPath": str(tmp_path / folder), **fields})
        write(f"{store}/installed_plugins.json", {"version": 2, "plugins": installed})
        return tmp_path / folder

    return install


@pytest.fixture
def market(write, tmp_path):
    def market(kind, listings):
        known = {"market": {"source": {"source": kind}, "installLocation": str(tmp_path / "market")}}
        write(f"{CONFIG}/plugins/known_marketplaces.json", known)
        return write("market/.claude-plugin/marketplace.json", {"plugins": listings})

    return market


def switches(**states):
    return {"enabledPlugins": {f"{name}@market": state for name, state in states.items()}}


def names(project):
    return [server.name for server in load_claude_plugins(project).servers]


def test_without_claude_code_there_is_nothing_to_say(project):
    assert load_claude_plugins(project) == merge()


def test_only_enabled_plugins_load(install, write, project):
    for name in ("on", "off", "unlisted"):
        install(name)
    for name in ("shy", "asked"):
        write(install(name) / ".claude-plugin/plugin.json", {"defaultEnabled": False})
    install("skills", servers={})
    write(f"{CONFIG}/settings.json", switches(on=True, off=False, asked=True))
    assert names(project) == ["on", "unlisted", "asked"]
    assert load_claude_plugins(project).skipped == ()


def test_a_repository_switches_on_only_what_was_installed_for_it(install, write, project):
    for name in ("refused", "muted", "restored"):
        install(name)
    install("ours", scope="project", projectPath=str(project))
    install("theirs", scope="project", projectPath=str(project.parent / "other"))
    write(f"{CONFIG}/settings.json", switches(refused=False, ours=False))
    shared = switches(refused=True, muted=False, restored=False, ours=True, theirs=True)
    write("project/.claude/settings.json", shared)
    write("project/.claude/settings.local.json", switches(restored=True))
    assert names(project) == ["restored", "ours"]


def test_the_projects_own_install_wins(install, project):
    install("p", version="1", scope="user")
    install("p", version="2", scope="project", projectPath=str(project))
    assert [server.command for server in load_claude_plugins(project).servers] == [("v2",)]


def test_servers_defined_only_by_the_marketplace(install, market, entry, project, tmp_path):
    install("recorded", servers={}, entryDeclarations={"strict": False, "lspServers": {"a": entry("then")}})
    folder = install("listed", servers={})
    file = market(
        "github",
        [
            {"name": "recorded", "source": "./recorded", "lspServers": {"a": entry("now")}},
            {"name": "listed", "source": "./listed", "lspServers": {"b": entry()}},
            {"name": "not-installed", "source": "./other", "lspServers": {"c": entry()}},
        ],
    )
    recorded, listed = load_claude_plugins(project).servers
    assert recorded.command == ("then",)
    assert recorded.origin == str(tmp_path / CONFIG / "plugins/installed_plugins.json")
    assert (listed.name, listed.origin, listed.plugin_root) == ("b", str(file), str(folder))


def test_a_local_marketplace_runs_from_source_and_counts_once(install, market, write, entry, project):
    install("p")
    market("directory", [{"name": "p", "source": "./p"}])
    source = write("market/p/.lsp.json", {"p": entry("./serve", args=["${CLAUDE_PLUGIN_DATA}"])}).parent
    (server,) = merge(load_claude_plugins(project), load_plugins([source], project)).servers
    assert server.command == (str(source / "serve"), str(project.parent / CONFIG / "plugins/data/p-market"))


def test_options_come_from_the_users_settings_never_the_repositorys(install, write, entry, project):
    folder = install("p", servers={"p": entry("${user_config.program}")})
    write(folder / ".claude-plugin/plugin.json", {"userConfig": {"program": {"default": "default"}}})
    for settings, program, expected in [("project/.claude", "theirs", "default"), (CONFIG, "mine", "mine")]:
        write(f"{settings}/settings.json", {"pluginConfigs": {"p@market": {"options": {"program": program}}}})
        assert load_claude_plugins(project).servers[0].command == (expected,)


def test_both_folders_can_be_moved(install, write, project, tmp_path, monkeypatch):
    install("on", store="store")
    install("off", store="store")
    write("config/settings.json", switches(off=False))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("CLAUDE_CODE_PLUGIN_CACHE_DIR", str(tmp_path / "store"))
    assert names(project) == ["on"]


def test_damage_is_reported_and_the_rest_loads(install, market, project):
    install("gone", installPath=str(project / "absent"))
    install("odd", installPath=5)
    install("good")
    file = market("github", "not a list")
    assert [s.name or s.origin for s in load_claude_plugins(project).skipped] == [
        str(file),
        "gone@market",
        "odd@market",
    ]
    assert names(project) == ["good"]


def test_unreadable_user_settings_enable_nothing(install, write, project):
    install("p")
    file = write(f"{CONFIG}/settings.json", '{"enabledPlugins": {"p@market": false},}')
    loaded = load_claude_plugins(project)
    assert (loaded.servers, [skipped.origin for skipped in loaded.skipped]) == ((), [str(file)])
