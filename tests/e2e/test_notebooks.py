import codecs

import pytest

from passive_lsp import ToolError
from tests.support.notebooks import notebook

LIB = "def total(net: int) -> int:\n    return net\n"
CHOICES = {
    "ty": {"ty.toml": ""},
    "pyright": {"pyrightconfig.json": "{}"},
    "basedpyright": {"pyproject.toml": "[tool.basedpyright]\n"},
    "ruff": {"ruff.toml": 'lint.select = ["E", "F", "B", "PIE", "T20"]\nlint.ignore = ["T201"]\n'},
}
START = ("from lib import total\n\nprint(older)", "print(total(2))")
IPYTHON = (
    "import asyncio\n\n!pip install depot\nfiles = !ls\nif files:\n    %cd ..",
    "%time due = total(1)\nawait asyncio.sleep(due)",
    "%%time\nlate = (\n    due\n    % 2\n)",
    "%%bash --out listed\nls -l | wc",
    "%%capture shown\ndisplay(late, listed, get_ipython())",
    "pip install depot",
    "total?\nprint(shown)\nlate + 1",
)


def places(attachment):
    assert not attachment.unchecked, attachment.text
    return sorted((d.cell, d.line, d.column) for d in attachment.diagnostics)


def started(project, server, **files):
    return project({**CHOICES[server], "lib.py": LIB, "my stock.ipynb": notebook(*START), **files}).use(server).warmed()


@pytest.mark.parametrize("server", CHOICES)
def test_mistakes_in_cells_are_told_and_ipython_is_no_mistake(project, server):
    agent = started(project, server)
    agent.write("my stock.ipynb", notebook(*START, *IPYTHON))
    assert agent.turn() is None
    agent.write("my stock.ipynb", notebook(*START, *IPYTHON, 'print(1)\nprint("é😀", nowhere)', "print(nowhere)"))
    told = agent.turn()
    assert places(told) == [(11, 2, 13), (12, 1, 7)]
    assert "\nmy stock.ipynb cell 11:2:13 error" in told.text
    assert "also at my stock.ipynb cell 12:1:7" in told.text
    agent.write("my stock.ipynb", notebook("first = 1", *START, *IPYTHON, "print(nowhere)"))
    assert "Still there: my stock.ipynb cell 12:1" in agent.turn().text
    assert places(agent.stop()) == [(12, 1, 7)]


@pytest.mark.parametrize("server", ["ty", "pyright", "basedpyright"])
def test_a_module_breaks_a_notebook_and_a_rename_changes_only_its_code(project, server):
    cells = (*START, "%time due = total(1)\n!echo total")
    saved = codecs.BOM_UTF8 + notebook(*cells, output="total").replace("\n", "\r\n").encode()
    agent = started(project, server, **{"my stock.ipynb": saved})
    tools = agent.chat.tools
    assert "my stock.ipynb cell 3:1:7 print(total(2))" in tools.references("lib.py:1:total").text
    assert "lib.py:1:5" in tools.definition("my stock.ipynb cell 3:1:total").text
    assert "cell 4:1:7 variable due" in tools.symbols("my stock.ipynb").text
    if server == "pyright":  # It edits only the files that are on its own list.
        assert "Left with the old name: my stock.ipynb cell 2:1:17" in tools.rename("lib.py:1:total", "gross").text
        tools.rename("my stock.ipynb cell 4:1:due", "net", apply=True)
        renamed = saved.replace(b"due", b"net")
    else:
        tools.rename("lib.py:1:total", "gross", apply=True)
        renamed = saved.replace(b"total(", b"gross(").replace(b"import total", b"import gross")
    assert (agent.root / "my stock.ipynb").read_bytes() == renamed
    agent.replace("lib.py", "net: int", "net: int, tax: int")
    assert places(agent.turn()) == [(3, 1, 7), (4, 1, 13)]


def test_an_extension_s_cell_magic_may_define_any_name_below_it(project):
    agent = started(project, "ty")
    cells = ("%%timeit data = [1]\nsum(data)", "print(sales)", "%%bigquery sales\nSELECT 1", "print(sales)")
    agent.write("my stock.ipynb", notebook(*START, *cells))
    assert places(agent.stop()) == [(5, 1, 7)]


def test_a_fix_is_written_into_its_cell(project):
    agent = started(project, "ruff", **{"b.ipynb": notebook("print(1)", "import os\nprint(2)")})
    agent.chat.tools.actions("b.ipynb cell 3:1:os", pick="Remove unused", apply=True)
    assert (agent.root / "b.ipynb").read_text() == notebook("print(1)", "print(2)")
    with pytest.raises(ToolError, match="names its cell"):
        agent.chat.tools.actions("b.ipynb:1:1")


def test_running_cells_is_no_edit_and_outputs_have_their_own_limit(project):
    agent = started(project, "ty")
    agent.write("my stock.ipynb", notebook(*START, "print(nowhere)"))
    assert places(agent.turn()) == [(4, 1, 7)]
    run = notebook(*START, "print(nowhere)", output="x" * 2**21)
    agent.write("my stock.ipynb", run)
    agent.write(".ipynb_checkpoints/my stock-checkpoint.ipynb", run)
    assert agent.turn() is None
    for answer, cells in [
        (agent.chat.tools.check(["my stock.ipynb"]), [2, 4]),
        (agent.chat.tools.check(since="HEAD"), [4]),
    ]:
        assert [d["cell"] for d in answer.data["diagnostics"]] == cells
    assert "my stock.ipynb cell 4:1:7" in agent.chat.tools.log("my stock.ipynb cell 4:1").text


def test_old_errors_stay_out_where_a_copy_of_the_earlier_project_is_checked(project):
    agent = project({"ty.toml": "", "lib.py": LIB, "n.ipynb": notebook(*START)}).use("ty")
    agent.sh("rm lib.py")
    agent.write("n.ipynb", notebook("x = 1", *START))
    told = agent.turn()
    assert [(d.cell, d.line, d.maybe_old) for d in told.diagnostics] == [(3, 1, False)]


def test_a_module_beside_a_notebook_can_be_imported(project):
    agent = project({"lab/helper.py": "", "other/far.py": "", "lab/n.ipynb": notebook()}).start().warmed()
    agent.write("lab/n.ipynb", notebook("import helper\nimport far\nprint(helper, far, _3)"))
    assert places(agent.turn()) == [(2, 2, 8)]


def test_a_notebook_that_cannot_be_checked_is_named(project):
    agent = started(project, "ty")
    agent.write("my stock.ipynb", notebook(*START)[:-9])
    agent.write("r.ipynb", notebook("x <- 1", language="R"))
    told = agent.turn()
    assert "my stock.ipynb (not valid JSON" in told.text
    assert "r.ipynb (a notebook in R" in told.text
    agent.write("my stock.ipynb", notebook(*START))
    agent.write("empty.ipynb", "")
    assert agent.turn() is None
