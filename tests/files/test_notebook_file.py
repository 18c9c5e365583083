import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp.core.notebook import cells_of
from passive_lsp.files.content import Unreadable, decode
from passive_lsp.files.notebook_file import BadNotebook, document_for, joined_text, python_part, with_text
from passive_lsp.hosts import claude
from passive_lsp.hosts.payloads import translate
from passive_lsp.languages.python.magics import as_python, count_magics
from tests.support.notebooks import notebook

PIECES = st.sampled_from(["x", " ", "\n", "\r\n", "# %% cell 7", "%%bash", "%time ", "!", "'''", "(", "\\", "\f", "ls"])


@given(st.lists(st.lists(PIECES).map("".join), min_size=1, max_size=4))
def test_the_joined_text_keeps_every_cell_in_its_place(sources):
    text = joined_text(notebook(*sources))
    assert [cell.number for cell in cells_of(text)] == list(range(2, len(sources) + 2))
    assert joined_text(document_for(text)) == text
    for cell in cells_of(text):
        assert "\n".join(text.split("\n")[cell.offset : cell.offset + cell.length]) == cell.source
        assert as_python(cell.source, knows_notebooks=False).count("\n") == cell.length - 1


@pytest.mark.parametrize(
    "code",
    [
        "x = (1\n  % 2)",
        "x = '''\n!no\n'''",
        "x = 1 \\\n  % 2",
        "x = '= !a'  # why?",
        "x = y != 1",
        "ls = 1",
        "run",
        "time - 1",
        "env if x else y",
    ],
)
def test_python_is_not_taken_for_a_magic(code):
    assert as_python(python_part(code), knows_notebooks=False) == code


@pytest.mark.parametrize(
    "code",
    [
        "!echo it's (\n!ls",
        "a, b = %sx ls \\\n  -l",
        "%time for x in y: pass",
        "%time x = !ls",
        "np.*load*?",
        "cd ..",
        "# So.\n%%sql\nselect",
    ],
)
def test_a_magic_becomes_python(code):
    ast.parse(as_python(python_part(code), knows_notebooks=False))


@pytest.mark.parametrize(
    "document",
    ["[]", '{"worksheets": []}', '{"cells": [1]}', '{"cells": [{"cell_type": "code", "source": [1]}]}', "[" * 10**5],
    ids=range(5),
)
def test_a_malformed_notebook_is_unreadable(document):
    with pytest.raises(Unreadable, match=r"^not "):
        decode(document.encode(), "a.IPYNB")


def test_a_change_reaches_only_its_own_cell():
    document = json.dumps(json.loads(notebook("a = 'é'\nb", "a = 'é'\nb", "%%bash\nls", "!ls")))
    text = joined_text(document)
    changed = with_text(document, text.replace("3\na", "3\nc"), count_magics)
    assert changed == json.dumps(json.loads(notebook("a = 'é'\nb", "c = 'é'\nb", "%%bash\nls", "!ls")))
    for refused in (
        "import os\n" + text,
        text.replace("# %% cell 3\n", ""),
        text.replace("bash", "sh"),
        text.replace("!ls", "pass"),
    ):
        with pytest.raises(BadNotebook):
            with_text(document, refused, count_magics)


def test_the_notebook_tool_of_a_host_is_a_hint():
    call = {"tool_name": "NotebookEdit", "tool_input": {"notebook_path": "/p/a.ipynb", "new_source": "x"}}
    hook = translate(claude.HOST, {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": "/p", **call})
    assert (hook["edited"], hook["ran_commands"]) == (["/p/a.ipynb"], False)
