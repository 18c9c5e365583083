import os

from passive_lsp.files.root import project_root
from passive_lsp.files.word_index import WordIndex


def test_an_install_is_noticed_and_a_cache_is_not(folder):
    modules = folder.sh("mkdir -p node_modules/@scope").root / "node_modules"
    folder.open()
    for time, (name, is_install) in enumerate([(".cache", False), ("left", True), ("@scope/right", True)], 1):
        (modules / name).mkdir()
        os.utime((modules / name).parent, (time, time))  # the clock may not have ticked
        assert bool(folder.scan().installs) == is_install
        assert not folder.scan().installs


def test_the_files_that_name_a_word_follow_edits(folder):
    files = {"a.py": "common", "b.py": "common rare", "c.py": "rarely"}
    words = WordIndex(folder.write(files).root, files)
    assert words.naming({"common", "rare"}) == ["b.py", "a.py"]
    folder.write({"b.py": "", "d.py": "rare"})
    words.take_change("b.py")
    words.take_change("d.py")
    assert words.naming({"rare"}) == ["d.py"]


def test_importers_are_followed_through_a_cycle(folder):
    files = {"low.py": "import top", "mid.py": "import low", "top.py": "import mid", "apart.py": ""}
    assert WordIndex(folder.write(files).root, files).importers(["low.py"]) == ["mid.py", "top.py", "low.py"]


def test_the_project_is_the_nearest_repository_or_settings_file_below_home(folder, monkeypatch):
    root = folder.write({".git/HEAD": "", "app/passive-lsp.toml": "", "app/src/a.py": "", "docs/a.md": ""}).root
    assert [project_root(f"{root}/{name}") for name in ("docs", "app/src")] == [str(root), f"{root}/app"]
    monkeypatch.setenv("HOME", str(root))
    assert project_root(f"{root}/docs") == f"{root}/docs"
