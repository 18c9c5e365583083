"""Which folders are trusted, and which programs are chosen in one that is not."""

import json
import os
import subprocess

import pytest

from passive_lsp.catalog.router import Router
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.catalog.trust.record import VARIABLE, Trust
from passive_lsp.hosts import NAMES
from passive_lsp.hosts.install import plan_install, settings_file
from passive_lsp.system.state_dir import state_folder

pytestmark = pytest.mark.usefixtures("untrusted")


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["git", *map(str, arguments)], cwd=folder, check=True, capture_output=True)
    return folder


def is_trusted(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return Trust(folder).is_trusted


@pytest.fixture
def shop(tmp_path):
    return git(git(tmp_path / "shop", "init"), "commit", "--allow-empty", "-m", "start")


class TestWhatTrustCovers:
    @pytest.mark.parametrize("run_in", ["shop", "shop/api", "branch", "shop/.worktrees/fix"])
    def test_a_repository_and_its_worktrees(self, shop, tmp_path, run_in):
        for worktree in ("../branch", ".worktrees/fix"):
            git(shop, "worktree", "add", worktree)
        folders = [tmp_path / name for name in ("shop", "shop/api", "branch", "branch/api", "shop/.worktrees/fix")]
        assert not any(map(is_trusted, folders))
        Trust(tmp_path / run_in).trust_folder()
        assert all(map(is_trusted, folders))
        Trust(tmp_path / "branch").revoke()
        assert not any(map(is_trusted, folders))

    def test_neither_a_clone_inside_it_nor_the_folder_above(self, shop):
        Trust(shop).trust_folder()
        assert not is_trusted(git(shop / "vendor/other", "init") / "src")
        assert not is_trusted(shop.parent)

    def test_not_a_folder_that_only_claims_to_be_a_worktree(self, shop, tmp_path):
        git(shop, "worktree", "add", "../branch")
        Trust(shop).trust_folder()
        (tmp_path / "archive").mkdir()
        for link in ((tmp_path / "branch/.git").read_text(), f"gitdir: {shop}/.git\n"):
            (tmp_path / "archive/.git").write_text(link)
            assert not is_trusted(tmp_path / "archive")

    def test_a_plain_folder_with_its_subfolders_also_after_git_init(self, tmp_path):
        Trust(notes := tmp_path / "notes").trust_folder()
        assert is_trusted(notes / "drafts")
        assert not is_trusted(git(notes / "clone", "init"))
        assert is_trusted(git(notes, "init"))

    def test_an_approval_in_each_worktree_with_the_same_settings(self, machine, tmp_path):
        machine.install("other").write({"passive-lsp.toml": 'servers.ty.command = ["other"]'}).track().approve()
        git(git(machine.root, "commit", "-m", "start"), "worktree", "add", "../branch")
        branch = type(machine)(tmp_path / "branch")
        branch.check_program("a.py", "../path/other")
        branch.write({"passive-lsp.toml": 'servers.ty.command = ["other", "-v"]'}).check_program("a.py", "../beside/ty")
        branch.approve().check_program("a.py", "../path/other")
        machine.check_program("a.py", "../path/other")


class TestListedFolders:
    def test_the_variable_covers_all_below_its_folders(self, shop, tmp_path, monkeypatch):
        (tmp_path / "link").symlink_to(shop)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv(VARIABLE, os.pathsep.join(["", ".", str(tmp_path / "link")]))
        assert is_trusted(git(shop / "clone", "init"))
        assert not is_trusted(tmp_path / "shop2")

    def test_the_users_setting_and_the_argument(self, machine):
        assert machine.catalog(trusted=["."]).trust.is_trusted
        assert machine.catalog(trusted=[machine.root.parent]).trust.is_trusted
        assert not machine.catalog(trusted=["below"]).trust.is_trusted
        assert machine.configure_user("trusted = ['~/..']").write({"../home/a": ""}).catalog().trust.is_trusted

    def test_a_relative_path_in_the_users_file_is_an_error(self, machine):
        with pytest.raises(SettingsError, match=r"config\.toml: trusted takes whole paths"):
            machine.configure_user("trusted = ['work']").catalog()

    def test_a_project_cannot_trust_itself(self, machine):
        catalog = machine.write({"passive-lsp.toml": f"trusted = ['.', '{machine.root}']"}).catalog()
        assert not catalog.trust.is_trusted
        assert "a project cannot trust itself" in catalog.skipped[0]
        machine.check_servers("a.py", "ty")

    def test_they_approve_no_settings(self, machine):
        machine.install("other").write({"passive-lsp.toml": 'servers.ty.command = ["other"]'})
        assert machine.resolved("a.py", trusted=["."]).server.command[-1] == "server"


class TestAfterAnEarlierRelease:
    """`plan_install` leaves the receipt that those releases left, and no record of trust."""

    @staticmethod
    def install(host, root, *, user=False):
        plan_install(host, settings_file(host, root, user=user)).apply()

    @staticmethod
    def approve(root, digests):
        state_folder(root).mkdir(parents=True, exist_ok=True)
        (state_folder(root) / "trust.json").write_text(json.dumps({"version": 1, "approved": digests}))

    @pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode", "copilot", "qwen", "pi"])
    def test_an_install_counts_until_it_is_revoked(self, shop, host):
        self.install(host, shop)
        git(shop, "worktree", "add", "../branch")
        assert is_trusted(shop) and is_trusted(shop / "api") and is_trusted(shop.parent / "branch")
        Trust(shop).revoke()
        assert not is_trusted(shop)

    def test_an_approval_counts_and_a_revoked_one_outweighs_an_install(self, shop):
        self.approve(shop, ["of an environment"])
        assert is_trusted(shop)
        self.install("claude", shop)
        self.approve(shop, [])
        assert not is_trusted(shop)

    def test_a_link_to_other_hooks_or_a_copy_of_them_does_not_count(self, shop, tmp_path):
        for host in NAMES:
            self.install(host, shop)
        self.install("gemini", shop, user=True)
        clone = git(tmp_path / "clone", "init")
        (clone / ".claude").symlink_to(shop / ".claude")
        (clone / ".gemini").symlink_to(settings_file("gemini", clone, user=True).parent)
        (clone / ".codex").mkdir()
        (clone / ".codex/hooks.json").write_text((shop / ".codex/hooks.json").read_text())
        assert not is_trusted(clone)


class TestInAFolderThatIsNotTrusted:
    def test_a_server_waits_and_then_runs_without_a_restart(self, machine):
        router = Router(machine.install("rust-analyzer").write({"Cargo.toml": ""}).catalog())
        assert router.route("a.rs").resolved_servers == []
        assert "rust-analyzer is not run, since it can run the project's own code" in router.route("a.rs").obstacles[0]
        machine.approve()
        assert router.refresh([])
        assert [resolved.key for resolved in router.route("a.rs").resolved_servers] == ["rust-analyzer"]

    @pytest.mark.parametrize("folder", [".venv/bin", "node_modules/.bin", "tools"])
    def test_a_marked_server_comes_from_outside(self, machine, monkeypatch, folder):
        monkeypatch.setenv("PATH", str(machine.root / "tools"), prepend=os.pathsep)
        machine.write({".venv/pyvenv.cfg": ""}).install("ty", folder=folder).check_program("a.py", "../beside/ty")
        assert "the project's own ty is not run" in machine.route("a.py").notes[0]
        machine.approve().check_program("a.py", f"{folder}/ty")

    def test_a_link_does_not_make_a_program_an_outside_one(self, machine, monkeypatch):
        machine.install("ty", folder="tools").install("ty", folder="../elsewhere")
        (machine.root / "../path/ty").symlink_to(machine.root / "tools/ty")
        (machine.root / "bin").symlink_to(machine.root / "../elsewhere")
        monkeypatch.setenv("PATH", str(machine.root / "bin"), prepend=os.pathsep)
        machine.check_program("a.py", "../beside/ty")

    def test_a_workspace_below_the_top_runs_nothing_of_the_repositorys(self, machine, monkeypatch):
        monkeypatch.setenv("PATH", str(machine.root / "tools"), prepend=os.pathsep)
        machine.install("ty", folder="tools").write({"api/a.py": ""}).track()
        type(machine)(machine.root / "api").check_program("a.py", "../../beside/ty")

    def test_the_ty_beside_this_package_runs_even_from_inside(self, machine, monkeypatch):
        monkeypatch.setattr("sysconfig.get_path", lambda *_: str(machine.root / ".venv/bin"))
        machine.write({".venv/pyvenv.cfg": ""}).install("ty", folder=".venv/bin").check_program("a.py", ".venv/bin/ty")
        assert machine.route("a.py").notes == []

    @pytest.mark.parametrize(
        ("files", "config"),
        [
            ({"pyrightconfig.json": "{}"}, {}),
            ({"mypy.ini": ""}, {}),
            ({"passive-lsp.toml": 'use = ["pyright"]'}, {}),
            ({}, {"use": ["mypy"]}),
            ({}, {"servers": {"ty": {"command": ["uv", "run", "ty", "server"]}}}),
            ({}, {"servers": {"own": {"command": ["uv", "run", "ty", "server"], "languages": {".py": "python"}}}}),
        ],
    )
    def test_python_always_gets_ty(self, machine, files, config):
        machine.install("pyright-langserver", "mypy", "uv").write(files)
        route = machine.check_servers("a.py", "ty", **config)
        assert route.resolved_servers[0].server.command[1:] == ("server",)
        assert "can run the project's own code" in [*route.obstacles, *route.notes][0]

    @pytest.mark.parametrize(
        ("entry", "runs"),
        [
            ({"command": ["serve"]}, False),
            ({"command": ["serve"], "runs_project_code": False}, True),
            ({"command": ["ruff", "server"]}, True),
            ({"command": ["clangd", "--query-driver=**"]}, False),
        ],
    )
    def test_the_users_own_entry_waits_unless_it_is_marked_or_runs_a_marked_command(self, machine, entry, runs):
        machine.install("serve", "ruff", "clangd")
        machine.check_servers("a.x", *["own"] * runs, servers={"own": entry | {"languages": {".x": "x"}}})
