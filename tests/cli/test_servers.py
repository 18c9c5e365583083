import json

from passive_lsp.catalog.table import built_in
from passive_lsp.cli import main


def test_every_entry_is_listed_with_its_program_or_install_command(tmp_path, monkeypatch, capsys):
    program = tmp_path / "bin/zls"
    program.parent.mkdir()
    program.touch(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    root = tmp_path / "project"
    root.mkdir()

    assert main(["servers", "--json", "--root", str(root)]) == 0
    entries = {entry["name"]: entry for entry in json.loads(capsys.readouterr().out)}
    assert entries.keys() == built_in().keys()
    assert (entries["zls"]["program"], entries["zls"]["languages"]) == (str(program), ["zig"])
    assert not entries["gopls"]["found"]

    assert main(["servers", "--root", str(root)]) == 0
    found, missing = capsys.readouterr().out.split("Not found")
    assert str(program) in found
    assert built_in()["gopls"].install in missing


def test_a_server_of_the_project_s_own_is_listed_as_needing_trust(tmp_path, capsys):
    root = tmp_path / "project"
    root.mkdir()
    (root / "passive-lsp.toml").write_text('[servers.mine]\ncommand = ["cat"]\nlanguages = { ".x" = "x" }\n')

    assert main(["servers", "--root", str(root)]) == 0
    [line] = [line for line in capsys.readouterr().out.partition("Not found")[2].splitlines() if " mine " in line]
    assert "passive-lsp trust" in line
