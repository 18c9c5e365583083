from itertools import pairwise

import pytest

from passive_lsp.core.diff import merge, surviving_lines
from passive_lsp.core.edits import Change, Edits, merged_into


def edits_of(*texts):
    edits = Edits()
    for before, after in pairwise(texts):
        edits.record(Change("a.py", before, after))
    return edits


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        pytest.param("Abc", "abC", "AbC", id="apart"),
        pytest.param("aXc", "aYc", "aYc", id="theirs win a collision"),
        pytest.param("aXbc", "aYc", "aXYc", id="an insertion beside a change"),
        pytest.param("bc", "abcd", "bcd", id="a deletion and an addition"),
        pytest.param("abXc", "abXc", "abXc", id="the same change"),
    ],
)
def test_merge(ours, theirs, merged):
    assert merge(*("\n".join(letters) + "\n" for letters in ("abc", ours, theirs))).split() == list(merged)


def test_lines_end_only_where_lsp_ends_them():
    assert surviving_lines("a\x0cb\u2028c\nd", "new\r\na\x0cb\u2028c\r  d") == {1: 2, 2: 3}


def test_lines_are_followed_in_a_very_long_file():
    text = "\n".join(map(str, range(25_000)))
    assert surviving_lines(text, "new\n" + text)[25_000] == 25_001


def test_edits_add_up_from_the_first_text():
    edits = edits_of("a", "a\nb", "c\na\nb")
    assert list(edits) == [Change("a.py", "a", "c\na\nb")]
    assert [edits.wrote("a.py", line) for line in (1, 2, 3)] == [True, False, True]


@pytest.mark.parametrize("original", ["a", None])
def test_an_undone_edit_is_no_edit(original):
    assert list(edits_of(original, "b", original)) == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_what_git_brought_is_no_edit_whatever_line_ends_it_checked_out(end):
    edits = edits_of(f"a{end}b{end}", f"a{end}B{end}")
    edits.adopt(Change("a.py", "a\nb\n", "a\nB\n"), on_disk=f"a{end}B{end}")
    assert list(edits) == []


def test_a_foreign_change_beside_our_own_leaves_ours():
    edits = edits_of("a\nb\nc\n", "ours\nb\nc\n", "ours\nb\ntheirs\n")
    edits.adopt(Change("a.py", "ours\nb\nc\n", "ours\nb\ntheirs\n"), on_disk="ours\nb\ntheirs\n")
    assert list(edits) == [Change("a.py", "a\nb\ntheirs\n", "ours\nb\ntheirs\n")]


def test_committed_work_is_still_ours_after_switching_away_and_back():
    there, back = Change("a.py", "old\n", "ours\n"), Change("a.py", "ours\n", "old\n")
    edits = edits_of("old\n", "ours\n")
    edits.remember_commit(there)
    for move, expected in ((back, []), (there, [there])):
        edits.record(move)
        edits.adopt(move, on_disk=move.after)
        assert list(edits) == expected


def test_lines_stay_the_conversations_when_somebody_deletes_one_among_them():
    deletion = Change("a.py", "top\none\ntwo\nthree\nend\n", "top\none\nthree\nend\n")
    assert merged_into("top\nend\n", deletion) == "top\nend\n"
    assert merged_into("top\nreplaced\nend\n", deletion) == "top\nreplaced\nend\n"
