"""Real ty, on projects as Windows users have them."""

import pytest

from passive_lsp.blocking import Workspace
from passive_lsp.lsp.serialization import relative_path
from tests.support.agent import PATIENCE, Agent, places
from tests.support.platforms import windows_only
from tests.support.samples import PYTHON


@pytest.fixture
def zoo(tmp_path):
    files = {path: text.replace("\n", "\r\n") for path, text in PYTHON.files.items()}
    agent = Agent(tmp_path / "Zoë's Zoo 漢", files, git=False)
    yield agent
    agent.close()


def test_crlf_and_a_root_beyond_the_code_page(zoo):
    zoo.use("ty").replace(PYTHON.library, *PYTHON.widen)
    assert zoo.sees() == [PYTHON.caller]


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
