import sys

from passive_lsp.catalog.plugins import load_entry_points

MODULE = """
from pathlib import Path

SERVERS = {"mapped": {"command": "./serve", "args": ("-v",), "extensionToLanguage": {".x": "x"}}}
FOLDER = Path(__file__).parent / "bundled"
NUMBER = 5

def relative():
    return "bundled"

def computed():
    return {"computed": SERVERS["mapped"], "odd": {**SERVERS["mapped"], "settings": {"a": object()}}}

def failing():
    raise SystemExit("no licence")
"""


def test_each_kind_of_entry_point_loads_beside_broken_ones(write, entry, project, tmp_path, monkeypatch):
    offered = ["SERVERS", "FOLDER", "NUMBER", "relative", "computed", "failing", "absent"]
    lines = [f"{name.lower()} = offers_servers:{name}" for name in offered]
    write("site/offers-1.dist-info/METADATA", "Name: offers\nVersion: 1\n")
    write("site/offers-1.dist-info/entry_points.txt", "\n".join(["[passive_lsp.servers]", *lines]))
    write("site/offers_servers.py", MODULE)
    write("site/bundled/.lsp.json", {"bundled": entry()})
    monkeypatch.syspath_prepend(tmp_path / "site")

    loaded = load_entry_points(project)
    del sys.modules["offers_servers"]

    assert [server.name for server in loaded.servers] == ["computed", "bundled", "mapped"]
    assert loaded.servers[2].command == (str(tmp_path / "site/serve"), "-v")
    assert loaded.servers[2].origin == "entry point offers_servers:SERVERS"
    causes = {"absent": "AttributeError", "odd": '"settings"', "failing": "no licence", "number": "gave int"}
    assert [skipped.name for skipped in loaded.skipped] == list(causes)
    assert all(causes[skipped.name] in skipped.reason for skipped in loaded.skipped)
