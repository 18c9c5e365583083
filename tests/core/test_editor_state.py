import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passive_lsp.core.editor.state import (
    MAX_BYTES,
    MAX_DIAGNOSTICS,
    MAX_FILES,
    decode_snapshot,
    read_snapshot,
    to_json,
)
from passive_lsp.daemon.protocol import MAX_REQUEST_BYTES
from tests.support.snapshots import finding


def with_file(**fields):
    return {"files": [{"path": "ok.py"}, {"path": "a.py", **fields}]}


@pytest.mark.parametrize(
    ("snapshot", "field"),
    [
        ([], "the snapshot"),
        ({"file": []}, "'file'"),
        ({"files": "a.py"}, "files must"),
        ({"files": ["a.py"]}, "files[0] must"),
        ({"files": [{}]}, "files[0].path"),
        (with_file(path="a\0b"), "files[1].path"),
        (with_file(sha256="abc"), "files[1].sha256"),
        (with_file(dirty="no"), "files[1].dirty"),
        (with_file(saved=1), "files[1].saved"),
        (with_file(isDirty=True), "'isDirty'"),
        (with_file(diagnostics={}), "files[1].diagnostics must"),
        (with_file(diagnostics=[{"message": "m"}]), "files[1].diagnostics[0].range"),
        (with_file(diagnostics=[finding(1, None)]), "diagnostics[0].message"),
        (with_file(diagnostics=[finding(0)]), "diagnostics[0].range.start.line"),
        (with_file(diagnostics=[finding(1, severity=0)]), "diagnostics[0].severity"),
        (with_file(diagnostics=[finding(1, code={"value": 1})]), "diagnostics[0].code"),
        (with_file(diagnostics=[finding(1, source=3)]), "diagnostics[0].source"),
        ({"active": "a.py"}, "active must"),
        ({"active": {"lines": [1, 2]}}, "active.path"),
        ({"active": {"path": "a.py", "lines": [0, 2]}}, "active.lines"),
        ({"active": {"path": "a.py", "lines": [3, 2]}}, "active.lines"),
        ({"active": {"path": "a.py", "lines": [True, 2]}}, "active.lines"),
        ({"active": {"path": "a.py", "lines": 3}}, "active.lines"),
        ({"files": [{"path": "a.py"}] * (MAX_FILES + 1)}, "files may list at most 200"),
        ({"files": [{"path": "a", "diagnostics": [finding(1)] * 1001}] * 2}, "files[1].diagnostics may"),
        (with_file(diagnostics=[finding(1, "x" * MAX_BYTES)]), "at most 1000000 bytes"),
    ],
)
def test_a_malformed_snapshot_is_refused_by_its_field(snapshot, field):
    with pytest.raises(ValueError, match=re.escape(field)):
        read_snapshot(snapshot)


def test_only_a_path_is_required_and_null_means_left_out():
    bare = read_snapshot({"files": [{"path": "a.py"}]})
    assert bare == read_snapshot({"files": [{"path": "a.py", "sha256": None, "dirty": None}], "active": None})
    assert bare.files[0].diagnostics is None


def test_it_survives_the_way_to_the_daemon_with_an_empty_list_of_diagnostics():
    marked_up = finding(2, {"kind": "markdown", "value": "a `step`"}, tags=[1], data={"any": "thing"})
    files = [{"path": "a", "sha256": "AB" * 32, "diagnostics": []}, {"path": "b", "diagnostics": [marked_up]}]
    state = read_snapshot({"files": files, "active": {"path": "a", "lines": [1, 2]}})
    assert read_snapshot(json.loads(json.dumps(to_json(state)))) == state
    assert (state.files[0].sha256, state.files[0].diagnostics) == ("ab" * 32, [])
    assert state.files[1].diagnostics == [finding(2, "a `step`")]


def test_the_largest_snapshot_fits_in_a_request():
    def snapshot(filler):
        found = [finding(1, code=1)] * (MAX_DIAGNOSTICS // MAX_FILES)
        files = [{"path": "a", "sha256": "0" * 64, "dirty": True, "saved": True, "diagnostics": found}] * MAX_FILES
        return {"files": files, "active": {"path": "a" + "x" * filler, "lines": [1, 1]}}

    largest = snapshot(MAX_BYTES - len(json.dumps(snapshot(0), separators=(",", ":"))))
    assert len(json.dumps(to_json(read_snapshot(largest)))) < MAX_REQUEST_BYTES - 4096


@pytest.mark.parametrize("line", [b"{", b"\xff{}", b"[" * 100_000, b" " * (MAX_BYTES + 1)], ids=range(4))
def test_a_line_that_is_not_json_is_refused(line):
    with pytest.raises(ValueError, match="An editor's snapshot"):
        decode_snapshot(line)


def test_a_byte_order_mark_changes_nothing():
    assert decode_snapshot(b'\xef\xbb\xbf{"files": []}') == {"files": []}


KEYS = st.sampled_from(["files", "active", "path", "lines", "diagnostics", "range", "start", "message", "severity"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)


@pytest.mark.exhaustive
@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3)))
def test_anything_is_either_read_whole_or_refused(data):
    for snapshot in (data, {"files": [data]}, with_file(diagnostics=[data])):
        try:
            state = read_snapshot(snapshot)
        except ValueError as error:
            assert "snapshot" in str(error)
        else:
            assert read_snapshot(to_json(state)) == state
