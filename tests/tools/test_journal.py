import json
import subprocess
import sys
from hashlib import sha256

import pytest

from passive_lsp.journal import file as journal
from passive_lsp.system.state_dir import state_folder
from tests.support.platforms import WINDOWS, needs_git
from tests.support.samples import PYTHON

TAKES_A_TURN = """
import pathlib, sys
from passive_lsp.blocking import Workspace

with Workspace(".") as workspace:
    chat = workspace.conversation()
    pathlib.Path("new.py").write_text("x = nowhere\\n")
    assert chat.before_turn(wait=120) and chat.before_stop()
print([name for name in sys.modules if name.startswith(("passive_lsp.tools", "mcp"))])
"""


def test_the_log_says_why_each_problem_was_told_or_not(project):
    settings = {"server": {"reach": "file"}, "max_per_file": 1, "ignore": [{"paths": ["muted.x"]}]}
    agent = project({"a.x": "error: old\n"}).script("pull", **settings).warmed()
    agent.append("a.x", "error: one\nerror: two\n")
    agent.write("muted.x", "error: hush\n")
    agent.write("notes.unknown.py.txt", "")
    assert agent.sees() == ["a.x:2"]
    log = agent.chat.tools.log
    assert "dropped as older than the conversation" in log("a.x:1").text
    assert "  told:" in log("a.x:2").text
    assert "held back by the caps" in log("a.x:3").text
    assert "`ignore`" in log("muted.x").text
    assert "saw other.x change" in log("other.x").text


@pytest.mark.real
@needs_git
def test_an_evidence_pack_can_be_verified(zoo):
    zoo.warmed().replace(PYTHON.library, *PYTHON.widen)
    told = zoo.turn()
    pack = json.loads(zoo.chat.tools.log(export=True).text)
    claimed = pack.pop("sha256")
    assert claimed == sha256(json.dumps(pack, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    listing = subprocess.check_output("git ls-files | LC_ALL=C sort | xargs shasum -a 256", shell=True, cwd=zoo.root)
    assert pack["workspace"]["sha256"] == sha256(listing).hexdigest()
    [turn] = pack["turns"]
    assert turn["changed"] == {PYTHON.library: sha256((zoo.root / PYTHON.library).read_bytes()).hexdigest()}
    assert (turn["text"], turn["counts"]) == (told.text, {"before": 0, "after": 1, "fixed": 0})
    [server] = turn["servers"]
    assert server["version"] and server["capabilities"]["hoverProvider"] and server["proof"] == "pull"
    raw = {way: [m["raw"] for m in turn["messages"] if m["direction"] == way] for way in ("sent", "received")}
    assert any("textDocument/diagnostic" in text for text in raw["sent"])
    assert any("missing-argument" in text for text in raw["received"])


def test_the_journal_is_private_bounded_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_FILE_BYTES", 1000)
    file = journal.JournalFile(tmp_path)
    for number in range(200):
        file.append({"number": number})
    stored = list(state_folder(tmp_path).iterdir())
    assert sum(path.stat().st_size for path in stored) < 2100
    if not WINDOWS:  # There, the folder gives the permissions.
        assert {path.stat().st_mode & 0o777 for path in stored} == {0o600}
    with stored[0].open("a") as cut_short:
        cut_short.write('\n{"version": 99}\n{"vers')
    file.append({"number": 200})
    turns, unread = file.read()
    assert ([turn["number"] for turn in turns[-2:]], unread) == ([199, 200], 2)


def test_a_setting_turns_it_off(project):
    agent = project({}).script("pull", journal=False)
    agent.write("a.x", "error: one\n")
    assert agent.sees() == ["a.x:1"]
    assert not list(state_folder(agent.root).glob("journal*"))
    assert "`journal` setting is off" in agent.chat.tools.log().text


def test_the_passive_path_loads_no_tool(project):
    loaded = subprocess.check_output([sys.executable, "-c", TAKES_A_TURN], cwd=project(PYTHON.files).root, text=True)
    assert loaded == "[]\n"


def test_no_turn_is_lost_while_a_reader_has_the_full_journal_open(tmp_path, monkeypatch):
    turns = journal.JournalFile(tmp_path)
    turns.append({"turn": 1})
    monkeypatch.setattr(journal, "MAX_FILE_BYTES", 40)
    with (state_folder(tmp_path) / "journal.jsonl").open():
        turns.append({"turn": 2})
    turns.append({"turn": 3})
    assert [turn["turn"] for turn in turns.read()[0]] == [1, 2, 3]
    assert (state_folder(tmp_path) / "journal.older.jsonl").exists()
