"""The programs that a project's settings name wait for approval, even in a trusted folder."""

import json

import pytest
from attrs import evolve

from passive_lsp.catalog.catalog import Permissions
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.table import built_in
from passive_lsp.system.state_dir import state_folder

FILE = "passive-lsp.toml"
OWN_SERVER = '[servers.own]\ncommand = ["./tools/serve", "tools/script"]\nlanguages = { ".x" = "x" }\n'


@pytest.fixture
def asking(machine):
    return machine.install("serve", folder="tools").write({FILE: OWN_SERVER, "tools/script": "one"}).track()


def test_a_project_s_server_waits_for_approval_and_then_runs_without_a_restart(asking):
    router = Router(asking.catalog())
    assert router.route("a.x").resolved_servers == []
    assert "for the user's trust" in router.route("a.x").obstacles[0]
    asking.approve()
    assert router.refresh([])
    assert [resolved.key for resolved in router.route("a.x").resolved_servers] == ["own"]


@pytest.mark.parametrize(
    "change",
    [
        {FILE: OWN_SERVER.replace("tools/script", "other")},
        {FILE: OWN_SERVER + "env.PRELOAD = 'x'"},
        {FILE: OWN_SERVER + "roots = ['elsewhere']"},
        {"tools/serve": "#!/bin/sh\n# changed\n"},
        {"tools/script": "another"},
    ],
)
def test_approval_lapses_when_what_it_covers_changes(asking, change):
    asking.approve().write(change).check_servers("a.x")


def test_approval_outlasts_other_settings(asking):
    asking.approve().write({FILE: "max_total = 5\n" + OWN_SERVER}).check_servers("a.x", "own")


@pytest.mark.parametrize("record", ["", "[]", '{"version": 2, "trusted": true, "approved": null}'])
def test_a_damaged_record_approves_nothing(asking, record):
    asking.approve().write({state_folder(asking.root) / "trusted.json": record}).check_servers("a.x")


def test_the_user_s_own_servers_need_no_approval(machine):
    machine.install("serve", folder="tools").configure_user(OWN_SERVER).check_servers("a.x", "own")


def test_until_approval_a_known_server_runs_as_the_table_has_it(machine):
    machine.install("other").write({FILE: "[servers.ty]\ncommand = ['other']\nseverity = 'error'"})
    machine.check_program("a.py", "../beside/ty")
    assert machine.resolved("a.py").server.severity == "error"
    machine.approve().check_program("a.py", "../path/other")


def test_a_project_may_turn_a_server_off_but_not_back_on(machine):
    assert machine.write({FILE: "servers.ty.diagnostics = false"}).catalog().requests() == []
    machine.check_servers("a.py")
    machine.configure_user("servers.ty.diagnostics = false").write({FILE: "servers.ty.diagnostics = true"})
    machine.check_servers("a.py")
    machine.approve().check_servers("a.py", "ty")


def test_a_project_s_plugins_need_approval(machine):
    entry = {"own": {"command": "serve", "extensionToLanguage": {".x": "x"}}}
    machine.install("serve").write({FILE: "plugins = ['plugin']", "plugin/.lsp.json": json.dumps(entry)})
    machine.check_servers("a.x")
    machine.approve().check_servers("a.x", "own")
    entry["own"]["args"] = ["--more"]
    machine.write({"plugin/.lsp.json": json.dumps(entry)}).check_servers("a.x")


def test_a_project_cannot_switch_on_the_user_s_claude_plugins(machine, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(machine.root.parent / "claude"))
    install = {"scope": "user", "installPath": str(machine.root.parent / "plugin")}
    files = {
        "../claude/settings.json": {"enabledPlugins": {"own@shop": True}},
        "../claude/plugins/installed_plugins.json": {"version": 2, "plugins": {"own@shop": [install]}},
        "../plugin/.lsp.json": {"own": {"command": "serve", "extensionToLanguage": {".x": "x"}}},
    }
    machine.install("serve").write({name: json.dumps(content) for name, content in files.items()})
    machine.write({FILE: "claude_plugins = true"}).check_servers("a.x")
    machine.check_servers("a.x", "own", claude_plugins=True)
    machine.approve().check_servers("a.x", "own")


def test_what_is_shown_for_approval_holds_no_control_codes(machine):
    [request] = machine.write({FILE: 'servers.ty.command = ["ty", "\\u001b[2K"]'}).catalog().requests()
    assert "\\x1b[2K" in request.description


def test_an_approval_outlasts_changes_to_the_built_in_entry(machine, monkeypatch):
    machine.install("gopls").write({FILE: "servers.gopls.env.A = '1'"}).approve()
    monkeypatch.setitem(built_in(), "gopls", evolve(built_in()["gopls"], command=("gopls", "serve"), env={"B": "2"}))
    assert machine.resolved("a.go").server.env == {"A": "1", "B": "2"}


class TestApprovalsOfVersion1:
    """Each digest is what `passive-lsp trust --yes` stored at 6fccff4."""

    @staticmethod
    def store(machine, *digests):
        record = {"version": 1, "root": str(machine.root), "approved": digests}
        return machine.write({state_folder(machine.root) / "trust.json": json.dumps(record)})

    @pytest.mark.parametrize(
        ("name", "digest"),
        [
            ("rust-analyzer", "78e0aa5903e3f37d0fbea7c37e6de89d50eab15db010212acb673b8c2e6658d7"),
            ("typescript-language-server", "cc82af0624592740cb2a368c560d1ab96da1c65cddb0e43e7fc66756e9aca544"),
            ("mypy", "afd8477ad70adc8f7f7088367e9e8c737fe5ace4efdc3373ffbae0860ec4eca9"),
            ("dotnet", "6d2d87aacccaee881ddbc872b321992c44984e0ee544a0481d4254726ac06df3"),
            ("ty", "1285937606818a9aee432c22a16d0548358456a6fcd9d67655e3f2a86584cf10"),
        ],
    )
    def test_it_holds_until_the_settings_change(self, machine, untrusted, name, digest):
        self.store(machine, digest).write({FILE: f'[servers.{name}]\nenv = {{ A = "1" }}\n'})
        assert machine.catalog().permissions() == Permissions()
        machine.write({FILE: f'[servers.{name}]\nenv = {{ A = "2" }}\n'})
        assert machine.catalog().permissions() == Permissions(has_project_servers=False)

    def test_it_holds_for_a_command_that_takes_a_marked_entry_s_place(self, machine):
        self.store(machine, "95a477279a1521432448311f320e51cedb8ce4b7f0f164e1be24472c9111e50b")
        machine.install("other").write({FILE: 'servers.ty.command = ["other"]'}).check_program("a.py", "../path/other")

    def test_it_holds_for_the_fields_that_only_a_language_reads(self, machine, untrusted):
        self.store(machine, "3fb775dd1a9e170fc3b3382a89f1d73a64071d86c5c6aeb59680a957a7c153d6")
        others = 'servers.ruff.missing_module = ""\nservers.mypy.follows_missing_module = ""\n'
        machine.write({FILE: f'servers.ty.missing_module = "lacks (.*)"\n{others}'})
        assert machine.catalog().permissions() == Permissions()
        machine.write({FILE: f'servers.ty.missing_module = "wants (.*)"\n{others}'})
        assert machine.catalog().permissions() == Permissions(has_project_servers=False)

    def test_it_outlasts_an_install_but_not_a_revocation(self, machine):
        self.store(machine, "95a477279a1521432448311f320e51cedb8ce4b7f0f164e1be24472c9111e50b")
        trust = machine.install("other").write({FILE: 'servers.ty.command = ["other"]'}).catalog().trust
        trust.trust_folder()
        machine.check_program("a.py", "../path/other")
        trust.revoke()
        trust.trust_folder()
        machine.check_program("a.py", "../beside/ty")


class TestUse:
    @pytest.fixture
    def machine(self, machine):
        machine.install("pyright-langserver", "ruff", "gopls").configure_user('use = ["ty", "ruff"]')
        return machine.write({"a.py": "", "a.go": ""})

    def test_a_project_may_narrow_the_user_s_list(self, machine):
        machine.write({FILE: 'use = ["ruff"]'}).check_servers("a.py", "ruff")
        assert machine.catalog().requests() == []

    def test_what_the_user_left_out_waits_and_then_runs_without_a_restart(self, machine):
        router = Router(machine.write({"pyproject.toml": '[tool.passive-lsp]\nuse = ["ty", "gopls"]'}).catalog())
        assert router.route("a.go").resolved_servers == []
        assert "gopls is not run, since the user's own `use` leaves it out" in router.route("a.go").obstacles[0]
        assert router.route("a.py").notes == []
        machine.approve()
        assert router.refresh([])
        assert [resolved.key for resolved in router.route("a.go").resolved_servers] == ["gopls"]

    def test_the_user_s_choice_for_the_role_checks_meanwhile(self, machine):
        route = machine.write({FILE: 'use = ["pyright"]'}).check_servers("a.py", "ty")
        assert "pyright is not run" in route.notes[0]
        machine.approve().check_servers("a.py", "pyright")

    def test_approval_lapses_when_the_project_adds_a_server(self, machine):
        machine.write({FILE: 'use = ["pyright"]'}).approve().write({FILE: 'use = ["pyright", "gopls"]'})
        machine.check_servers("a.go")

    def test_an_empty_list_leaves_everything_out(self, machine):
        machine.configure_user("use = []").write({FILE: 'use = ["ty"]'}).check_servers("a.py")

    def test_the_argument_and_a_user_without_a_list_need_no_approval(self, machine):
        machine.write({FILE: 'use = ["gopls"]'}).check_servers("a.go", "gopls", use=["gopls"])
        machine.configure_user("").check_servers("a.go", "gopls")

    def test_an_approval_of_the_project_s_servers_outlasts_the_wait(self, machine):
        machine.install("other").write({FILE: 'servers.ty.command = ["other"]'}).approve()
        machine.write({FILE: 'use = ["ty", "gopls"]\nservers.ty.command = ["other"]'}).check_servers("a.go")
        machine.check_program("a.py", "../path/other")
