"""Edits that would land in the wrong place."""

import pytest

from passive_lsp import ToolError
from passive_lsp.queries import BadEdit, EditFile, TextEdit
from passive_lsp.tools.placement import renaming_only
from passive_lsp.tools.text_edits import apply_edits
from tests.support.samples import TYPESCRIPT


def renamed(line, *edits):
    edits = [TextEdit((1, start + 1), (1, end + 1), text) for start, end, text in edits]
    [operation] = renaming_only("myCard", "myDeck", [EditFile("a", lambda lines: edits)])
    return apply_edits(line.encode(), operation.edits_for).decode()


@pytest.mark.parametrize(
    ("line", "edits", "expected"),
    [
        ("f(myCard)", [(2, 8, "myDeck")], "f(myDeck)"),
        ("f(myCard)", [(4, 8, "Deck")], "f(myDeck)"),
        ("f(myCard)", [(0, 9, ""), (9, 9, "f(myDeck)")], "f(myDeck)"),
        ("{myCard}", [(1, 1, "myDeck: ")], "{myDeck: myCard}"),
        ("{myDeck: myCard}", [(7, 15, "")], "{myDeck}"),
        ("<my-card>", [(1, 8, "my-deck")], "<my-deck>"),
    ],
)
def test_the_ways_in_which_servers_write_a_rename(line, edits, expected):
    assert renamed(line, *edits) == expected


@pytest.mark.parametrize(
    ("line", "start", "end"),
    [("f(others)", 2, 8), ("", 0, 0), ("myCard()", 1, 7), ("myCards", 0, 6), ("myCard+ 1234;", 6, 12)],
)
def test_other_text_is_not_replaced(line, start, end):
    with pytest.raises(BadEdit, match="not 'myCard'"):
        renamed(line, (start, end, "myDeck"))


@pytest.mark.real
def test_typescript_counts_a_line_separator_as_a_line_end(project):
    keeper = 'import { ration } from "./zoo/feed";\n/* \u2028 */\n'
    keeper += "export const lunch = ration(80);\nexport const other = 1234567890;\n"
    agent = project(TYPESCRIPT.files | {"keeper.ts": keeper}).use("typescript-language-server")
    with pytest.raises(ToolError, match=r"keeper\.ts: on line 4 .* '123456', not 'ration'\. Line 2 holds U\+2028"):
        agent.chat.tools.rename("zoo/feed.ts:1:ration", "portion", apply=True)
    agent.write("keeper.ts", f"/* \u2028 */\n{keeper}")
    with pytest.raises(ToolError, match=r"Line 1 holds U\+2028"):
        agent.chat.tools.rename_file("zoo/feed.ts", "zoo/food.ts", apply=True)
    agent.sh("git diff --quiet zoo")
