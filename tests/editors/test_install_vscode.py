"""Packing and installing the extension. The editor is a script here; `make editors` has the real one."""

import json
import subprocess
import sys
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest

from passive_lsp.cli.parser import run
from passive_lsp.integrations.editors.vsix import pack
from passive_lsp.system.own_command import own_command

EDITOR = """\
#!{python}
import pathlib, shutil, sys
kept = pathlib.Path(__file__ + ".vsix")
if sys.argv[1] == "--list-extensions":
    print("another.one", "passive-lsp.passive-lsp" * kept.exists(), sep="\\n")
elif {status} is not None:
    print("The disk is full.", file=sys.stderr)
    sys.exit({status})
elif sys.argv[1] == "--install-extension":
    shutil.copy(sys.argv[2], kept)
elif sys.argv[1:] == ["--uninstall-extension", "passive-lsp.passive-lsp"]:
    kept.unlink()
"""


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """`editor(name)` makes an editor's command, and returns where it keeps the extension."""
    for folder in ("bin", "project"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "project")

    def make(name, *, fails_with=None, folder="bin"):
        program = tmp_path / folder / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(EDITOR.format(python=sys.executable, status=fails_with))
        program.chmod(0o755)
        return program.with_name(f"{name}.vsix")

    return make


def test_the_package_holds_what_its_manifests_name(tmp_path):
    pack(tmp_path / "x.vsix", ['C:\\my "é"\\python.exe', "editor"])
    with ZipFile(tmp_path / "x.vsix") as archive:
        package = json.loads(archive.read("extension/package.json"))
        identity = ElementTree.fromstring(archive.read("extension.vsixmanifest")).find(".//{*}Identity")
        assert (identity.get("Id"), identity.get("Version")) == (package["name"], package["version"])
        assert f"extension/{package['main'].removeprefix('./')}" in archive.namelist()
        assert json.loads(archive.read("extension/command.json")) == ['C:\\my "é"\\python.exe', "editor"]


@pytest.mark.real
def test_a_project_cannot_supply_the_modules_that_the_extension_runs(tmp_path, monkeypatch):
    (tmp_path / "passive_lsp.py").write_text("print('from the project')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    printed = subprocess.check_output(own_command("--version"), cwd=tmp_path, text=True)
    assert printed.startswith("passive-lsp ")


def test_every_editor_on_path_gets_it_and_loses_it(editor, capsys, tmp_path):
    kept = [editor("code"), editor("cursor")]
    assert run(["install", "vscode"]) == 0
    for file in kept:
        with ZipFile(file) as archive:
            assert json.loads(archive.read("extension/command.json"))[0] == sys.executable
    assert not any((tmp_path / "project").iterdir())
    assert run(["uninstall", "vscode"]) == 0
    assert not any(file.exists() for file in kept)
    assert run(["uninstall", "vscode"]) == 0
    assert capsys.readouterr().out.count("does not have the extension") == 2


def test_one_editor_is_chosen_by_name_or_path(editor):
    code, cursor, fork = editor("code"), editor("cursor"), editor("fork", folder="my apps")
    assert run(["install", "vscode", "--editor", "cursor"]) == 0
    assert run(["install", "vscode", "--editor", "../my apps/fork"]) == 0
    assert (code.exists(), cursor.exists(), fork.exists()) == (False, True, True)


def test_a_dry_run_changes_nothing(editor, capsys):
    kept = editor("codium")
    assert run(["install", "vscode", "--dry-run"]) == 0
    assert "would install" in capsys.readouterr().out
    assert not kept.exists()
    kept.touch()
    assert run(["uninstall", "vscode", "--dry-run"]) == 0
    assert "would remove" in capsys.readouterr().out
    assert kept.exists()


def test_editors_are_left_alone_unless_vscode_is_named(editor, tmp_path):
    kept = editor("code")
    editor("claude")
    assert run(["install"]) == 0
    assert not kept.exists()
    kept.touch()
    assert run(["uninstall"]) == 0
    assert kept.exists()


def test_a_host_is_set_up_even_if_no_editor_is_found(editor, capsys, tmp_path):
    assert run(["install", "vscode", "claude"]) == 2
    assert "give its path with --editor" in capsys.readouterr().err
    assert (tmp_path / "project/.claude").is_dir()


def test_a_wrong_editor_option_is_explained(editor, capsys):
    assert run(["install", "vscode", "--editor", "cursr"]) == 2
    assert "found no program 'cursr'" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        run(["install", "--editor", "cursor"])
    assert "--editor goes with `install vscode`" in capsys.readouterr().err


@pytest.mark.parametrize("status", [0, 1])
def test_an_editor_that_fails_is_quoted_and_stops_no_other(editor, capsys, status):
    broken, cursor = editor("code", fails_with=status), editor("cursor")
    assert run(["install", "vscode"]) == 1
    assert "The disk is full." in capsys.readouterr().err
    assert cursor.exists()
    broken.touch()
    assert run(["uninstall", "vscode"]) == 1
    assert not cursor.exists()
