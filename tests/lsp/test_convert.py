import sys
from pathlib import Path

import pytest
from lsprotocol import types

from passive_lsp import AttachmentBuilder, Diagnostic, Registry, from_lsp
from passive_lsp.lsp.convert import path_of


def span(line, character):
    return {"start": {"line": line, "character": character}, "end": {"line": line, "character": character}}


@pytest.fixture
def convert(tmp_path):
    def convert(*items, text="first\nsecond", **options):
        params = {"uri": (tmp_path / "a.py").as_uri(), "diagnostics": list(items)}
        return from_lsp(params, tmp_path, text=text, **options)

    return convert


def test_an_lsprotocol_object_goes_all_the_way_to_the_text(tmp_path):
    where = types.Range(types.Position(1, 2), types.Position(1, 4))
    item = types.Diagnostic(where, "bad", types.DiagnosticSeverity.Warning, code=7, source="lint")
    found = from_lsp(types.PublishDiagnosticsParams((tmp_path / "my é/a.py").as_uri(), [item]), str(tmp_path))
    registry = Registry()
    registry.publish("lint", found.path, found)
    assert AttachmentBuilder(registry).drain().text.endswith("\nmy é/a.py:2:3 warning lint(7): bad")
    assert (found[0].end_line, found[0].end_column) == (2, 5)


@pytest.mark.parametrize(("encoding", "offset"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_columns_count_characters_in_the_text_on_disk(convert, tmp_path, encoding, offset):
    (tmp_path / "a.py").write_bytes("\ufeff\x0c\r\né🙂 x".encode())
    (found,) = convert({"range": span(1, offset), "message": "bad"}, text=None, encoding=encoding)
    assert (found.line, found.column) == (2, 4)


@pytest.mark.parametrize(
    ("odd", "field", "value"),
    [
        ({"severity": 0}, "severity", "error"),
        ({"severity": 5}, "severity", "hint"),
        ({"severity": None}, "severity", "error"),
        ({"range": span(-1, None)}, "column", 1),
        ({"range": span(0, sys.float_info.max)}, "column", 6),
        ({"range": span(float("nan"), float("inf"))}, "line", 1),
        ({"range": span(99, 0)}, "line", 2),
        ({"range": {**span(0, 0), "start": {"line": 1}}}, "end_line", 2),
        ({"range": "everywhere"}, "line", 1),
        ({"message": {"kind": "markdown", "value": "marked up"}}, "message", "marked up"),
        ({"code": 0}, "code", "0"),
        ({"code": None, "source": 3, "tags": [99]}, "source", ""),
    ],
)
def test_odd_values_are_clamped(convert, odd, field, value):
    (found,) = convert({"range": span(0, 0), "message": "bad", **odd})
    assert getattr(found, field) == value


def test_an_unusable_diagnostic_is_dropped_alone(convert):
    found = convert(None, "text", {}, {"message": None}, {"message": "good"}, {"message": "good"})
    assert found == [Diagnostic(path="a.py", line=1, message="good")]


def test_an_empty_publish_still_names_its_file(convert):
    assert (convert(), convert().path) == ([], "a.py")


@pytest.mark.parametrize("uri", ["untitled:1", "{root}-sibling/a.py", "{root}/../a.py"])
def test_a_file_outside_the_root_gives_nothing(tmp_path, uri):
    assert from_lsp({"uri": uri.format(root=tmp_path.as_uri()), "diagnostics": [{"message": "bad"}]}, tmp_path) == []


def test_a_caller_s_mistake_is_named(convert, tmp_path):
    with pytest.raises(ValueError, match="params of publishDiagnostics"):
        from_lsp({"method": "textDocument/publishDiagnostics", "params": {}}, tmp_path)
    with pytest.raises(ValueError, match="utf-8, utf-16, utf-32, not 'latin-1'"):
        convert(encoding="latin-1")


@pytest.mark.parametrize("uri", ["file:///a%20b/%23c.py", "file:///a b/#c.py", "FILE:/a%20b/./%23c.py"])
def test_a_uri_is_read_however_it_was_escaped(uri):
    assert path_of(uri) == Path("/a b/#c.py")
