from pathlib import Path

import pytest

from passive_lsp.files.scan_result import FileEvent
from passive_lsp.lsp.file_watchers import read_watchers

ROOT = Path("/home/.me/[shop]").absolute()


def watcher(pattern, **fields):
    (found,) = read_watchers({"watchers": [{"globPattern": pattern, **fields}]}, ROOT)
    return found


@pytest.mark.parametrize(
    ("pattern", "wanted", "unwanted"),
    [
        ("**/*.py", ".hidden/deep/a.py", "a.pyc"),
        ("**/*.{go,mod}", "go.mod", "go.sum"),
        ("**/*.{go}", "main.go", "main.rs"),
        ("*.toml", "ty.toml", "sub/ty.toml"),
        (f"{ROOT.parents[1]}/**/src/*.rs".lower(), "src/lib.rs", "lib.rs"),
        ({"baseUri": (ROOT / "src").as_uri(), "pattern": "**"}, "src/a/b.c", "src2/b.c"),
        ({"baseUri": {"uri": ROOT.as_uri(), "name": "shop"}, "pattern": "*.c"}, "a.c", "src/a.c"),
    ],
)
def test_patterns(pattern, wanted, unwanted):
    assert watcher(pattern).wants(ROOT / wanted, FileEvent.CHANGED)
    assert not watcher(pattern).wants(ROOT / unwanted, FileEvent.CHANGED)


@pytest.mark.parametrize(
    ("kind", "events"), [(None, list(FileEvent)), (0, []), (2, [FileEvent.CHANGED]), (4, [FileEvent.DELETED])]
)
def test_kinds(kind, events):
    assert [event for event in FileEvent if watcher("**", kind=kind).wants(ROOT / "a.py", event)] == events


@pytest.mark.parametrize("pattern", ["{a,b}" * 40, "*a" * 40 + "b", "**/a/" * 40 + "b"])
def test_a_pattern_that_would_take_for_ever_wants_every_file(pattern):
    assert watcher(pattern).wants(ROOT / ("a" * 100), FileEvent.CHANGED)
