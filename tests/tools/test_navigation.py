import pytest

from passive_lsp import ToolError
from tests.support.samples import PYTHON

pytestmark = pytest.mark.real


@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_columns_count_characters_in_a_file_with_a_mark_and_crlf(project, server):
    marked = "\ufefffrom zoo import ration\r\nprint('😀é', ration(1))\r\n"
    tools = project(PYTHON.files | {"marked.py": marked}).use(server).chat.tools
    assert "zoo/feed.py:1:5 def ration" in tools.definition("marked.py:2:13").text
    text = tools.references("zoo/feed.py:1:ration").text
    assert "marked.py:1:17 from zoo import ration" in text
    assert "marked.py:2:13 print" in text


def test_an_answer_is_about_the_text_now_on_disk(zoo):
    assert "zoo/feed.py:1:5" in zoo.chat.tools.definition("keeper.py:3:ration").text
    zoo.write("zoo/feed.py", b"# moved\n" + (zoo.root / "zoo/feed.py").read_bytes())
    assert "zoo/feed.py:2:5" in zoo.chat.tools.definition("keeper.py:3:ration").text


def test_a_cut_list_gives_its_total(zoo):
    zoo.append("keeper.py", "ration(1)\n" * 10)
    answer = zoo.chat.tools.references("zoo/feed.py:1:5", limit=3)
    assert len(answer.data["references"]) == 3
    assert f"(3 listed, {answer.data['total'] - 3} cut)" in answer.text
    assert answer.data["total"] > 10


def test_a_missing_capability_is_no_empty_result(project):
    tools = project(PYTHON.files).use("ruff").chat.tools
    with pytest.raises(ToolError, match="ruff does not support references"):
        tools.references("keeper.py:3:ration")


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        ("keeper.py", "is no position"),
        ("keeper.py:9:1", "Its lines go from 1 to 3"),
        ("keeper.py:3:0", "has no column 0"),
        ("keeper.py:3:rat", "has no 'rat'. It reads: LUNCH"),
        ("../keeper.py:1:1", "outside the root"),
        ("gone.py:1:1", "no such file"),
    ],
)
def test_a_bad_position_names_its_fault(project, position, cause):
    with pytest.raises(ToolError, match=cause):
        project(PYTHON.files).start(warm=False).chat.tools.hover(position)
