"""Real ty, on projects as Windows users have them."""

from pathlib import Path

import pytest

from passive_lsp.blocking import Workspace
from passive_lsp.languages.python.editable_installs import editable_installs
from passive_lsp.lsp.convert import relative_path
from passive_lsp.system.links import make_link
from passive_lsp.system.paths import find_program
from tests.support.agent import PATIENCE, Agent, places
from tests.support.platforms import windows_only
from tests.support.samples import PYTHON


@pytest.fixture
def zoo(tmp_path):
    files = {path: text.replace("\n", "\r\n") for path, text in PYTHON.files.items()}
    agent = Agent(tmp_path / "Zoë's Zoo 漢", files, git=False)
    yield agent
    agent.close()


@pytest.mark.real
def test_crlf_and_a_root_beyond_the_code_page(zoo):
    zoo.use("ty").replace(PYTHON.library, *PYTHON.widen)
    assert zoo.sees() == [PYTHON.caller]


@pytest.mark.real
def test_a_rename_that_changes_only_letter_case_breaks_an_import_and_keeps_old_errors_old(zoo):
    zoo.write("tour.py", "import attic\n")
    zoo.use("ty").warmed()
    zoo.append("attic.py", "fine = 1\r\n")
    assert zoo.sees() == []
    # Wine ignores such a rename if it is made in one step.
    (zoo.root / "attic.py").rename(zoo.root / "moving").rename(zoo.root / "Attic.py")
    assert zoo.sees() == ["tour.py:1"]
    zoo.append("Attic.py", PYTHON.twin)
    assert zoo.sees() == ["Attic.py:4"]


@windows_only
def test_a_root_and_files_that_are_named_in_another_case(zoo):
    with Workspace(str(zoo.root).swapcase(), config={"use": ["ty"]}) as workspace:
        chat = workspace.conversation()
        zoo.append("zoo/feed.py", PYTHON.twin)
        chat.edited(str(zoo.root / "zoo/feed.py").swapcase())
        assert places(chat.before_turn(wait=PATIENCE)) == ["zoo/feed.py:3"]
        from_git_bash = f"/{zoo.root.drive[0].lower()}{zoo.root.as_posix()[2:]}/keeper.py"
        for spelt in (r"KEEPER.PY", str(zoo.root / "keeper.py").lower(), from_git_bash):
            assert "zoo/feed.py:1" in chat.tools.definition(f"{spelt}:3:ration").text


@windows_only
def test_a_uri_in_another_case_names_the_same_file_unless_it_is_an_old_name(zoo):
    zoo.write("Pens/Lion.py", "")
    uri = (zoo.root / "Pens/Lion.py").as_uri().lower().replace("c:", "c%3A", 1)
    assert "%3A" in uri
    assert relative_path(uri, zoo.root) == "Pens/Lion.py"
    assert relative_path(uri, zoo.root, known=["pens/lion.py"]) == "pens/lion.py"


@windows_only
def test_a_server_behind_a_cmd_launcher_in_the_projects_environment(zoo):
    packages = zoo.make_venv()
    (packages / "hay.py").write_text("BALES: int = 3\n")
    zoo.write(".venv/Scripts/ty.cmd", f'@echo > "%~dp0ran"\r\n@"{find_program("ty")}" %*\r\n')
    zoo.use("ty").write("barn.py", "from hay import BALES\n\nname: str = BALES\n")
    assert zoo.sees() == ["barn.py:3"]
    assert (zoo.root / ".venv/Scripts/ran").exists()


@windows_only
def test_an_editable_install_is_found_in_the_code_page(tmp_path):
    (tmp_path / "Zoë").mkdir()
    (tmp_path / "zoo.pth").write_text(f"{tmp_path / 'Zoë'}\n", encoding="mbcs")
    assert [one.folder for one in editable_installs([tmp_path])] == [tmp_path / "Zoë"]


@windows_only
def test_without_the_privilege_for_links_a_file_is_copied(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(None, "A required privilege is not held by the client", None, 1314)

    monkeypatch.setattr(Path, "symlink_to", refuse)
    (tmp_path / "data.txt").write_text("hay")
    make_link(tmp_path / "linked.txt", tmp_path / "data.txt")
    assert (tmp_path / "linked.txt").read_text() == "hay"
    assert (tmp_path / "data.txt").stat().st_nlink == 1
