import io
import signal
import subprocess
import sys
import threading

import pytest

from passive_lsp.catalog.catalog import Catalog, Permissions
from passive_lsp.catalog.trust.record import Trust
from passive_lsp.cli import main
from passive_lsp.languages import LANGUAGES
from tests.support.platforms import WINDOWS

OWN_SERVER = '[servers.own]\ncommand = ["serve", "two words"]\nlanguages = { ".x" = "x" }\nenv.MODE = "fast"\n'


def nothing_allowed(root):
    return Permissions(untrusted_folder=root, has_project_servers=False)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "project/src").mkdir(parents=True)
    (tmp_path / "project/passive-lsp.toml").write_text(OWN_SERVER)
    monkeypatch.chdir(tmp_path / "project/src")
    return tmp_path / "project"


@pytest.fixture
def check(capsys, monkeypatch):
    def check(command, *expected, status=0, typed=""):
        monkeypatch.setattr(sys, "stdin", Terminal(typed))
        assert main(command.split()) == status
        output = "".join(capsys.readouterr())
        assert [part for part in expected if part not in output] == [], output
        return output

    return check


@pytest.mark.real
def test_demo_shows_an_error_arriving_resting_and_being_fixed(check):
    _, broken, idle, mended, harmless = check("demo").split("Turn ")
    assert "shop/cart.py:7:12 error ty(missing-argument)" in broken
    assert "before the agent came" not in broken
    assert "told nothing" in idle
    assert "Fixed 1; none remain." in mended
    assert "told nothing" in harmless


@pytest.mark.parametrize(("typed", "approved"), [("y\n", True), ("\n", False), ("", False)])
def test_trust_shows_the_commands_and_asks(check, root, untrusted, typed, approved):
    check("trust", "own: serve 'two words'", '"MODE": "fast"', typed=typed, status=0 if approved else 1)
    assert Catalog(root, LANGUAGES).permissions() == (Permissions() if approved else nothing_allowed(root))


def test_without_a_terminal_trust_approves_nothing(root, untrusted, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    assert main(["trust"]) == 1
    assert "no terminal" in capsys.readouterr().out
    assert Catalog(root, LANGUAGES).permissions() == nothing_allowed(root)


def test_trust_is_remembered_until_it_is_revoked(check, root, untrusted):
    check("trust --yes", "Approved")
    check("trust", "approved this already")
    check("trust --revoke", "no longer trusted")
    assert Catalog(root, LANGUAGES).permissions() == nothing_allowed(root)


def test_a_project_cannot_keep_its_trust_by_breaking_its_settings(check, root, untrusted):
    check("trust --yes")
    (root / "passive-lsp.toml").write_text("[")
    check("trust --revoke", "no longer trusted")
    assert not Trust(root).is_trusted


def test_revoking_says_what_else_trusts_the_folder(check, root):
    check("trust --revoke", "still trusted", "PASSIVE_LSP_TRUSTED", status=1)


def test_a_project_without_settings_can_be_trusted(check, root, untrusted):
    (root / "passive-lsp.toml").write_text("max_total = 5")
    check("trust", "checkers run its code", typed="y\n")
    assert Trust(root).is_trusted


@pytest.mark.real
def test_output_survives_a_terminal_that_knows_only_ascii(root, monkeypatch):
    (root / "passive-lsp.toml").write_text(OWN_SERVER.replace('serve"', 'servé"'), encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    shown = subprocess.check_output([sys.executable, "-m", "passive_lsp", "trust", "--yes"])
    assert rb"serv\xe9" in shown


@pytest.mark.parametrize("command", ["trust", "watch"])
def test_a_mistake_is_one_line_without_a_traceback(check, root, command):
    handler = signal.getsignal(signal.SIGTERM)
    check(f"{command} --root nowhere", "nowhere is not a folder", status=2)
    (root / "passive-lsp.toml").write_text("wiat = 1")
    assert check(command, "Did you mean 'wait'?", status=2).count("\n") == 1
    signal.signal(signal.SIGTERM, handler)


@pytest.mark.real
def test_watch_prints_what_an_edit_broke_and_ends_on_a_signal(tmp_path):
    (tmp_path / "a.py").write_text("x = 1\n")
    command = [sys.executable, "-m", "passive_lsp", "watch", "--root", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watch:
        deadline = threading.Timer(60, watch.kill)
        deadline.start()
        try:
            assert any("Watching" in line for line in watch.stdout)
            (tmp_path / "a.py").write_text("x = missing\n")
            assert any(line.startswith("a.py:1:5 error ty(unresolved-reference)") for line in watch.stdout)
            (tmp_path / "a.py").write_text("x = 2\n")
            assert any("Fixed 1; none remain." in line for line in watch.stdout)
        finally:
            watch.terminate()
            rest = watch.stdout.read()
            deadline.cancel()
    assert (watch.returncode, rest) == (1 if WINDOWS else 130, "")  # Windows has no such signal, and kills it.


def test_doctor_names_a_plugin_that_cannot_be_loaded(root, check):
    (root / "passive-lsp.toml").write_text('plugins = ["gone"]\n')
    output = check("doctor", f"  Skipped {root / 'gone'}: there is no such folder", status=1)
    assert output.lower().count("skipped") == 1
