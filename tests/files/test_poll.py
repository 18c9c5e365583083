"""The poll must find what a look at every file finds, and look at few files itself."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from passive_lsp.files import stat_tracker
from passive_lsp.files.listing import Listing
from passive_lsp.files.watchers import git_poll
from tests.files.vandal import SEEDS, check_agreement

pytestmark = pytest.mark.parametrize("folder", ["scanned"], indirect=True)


@pytest.fixture(autouse=True)
def every_tree_is_large(monkeypatch):
    monkeypatch.setattr(stat_tracker, "MANY_FILES", 0)


def aged(folder, monkeypatch):
    """Commit the files, and let the clock reach a later second. Only then can they be left to git."""
    monkeypatch.setattr(git_poll, "COARSEST_TICK", 0)
    newest, clock = max(file.lstat().st_ctime for file in folder.root.rglob("*")), folder.root.with_name("clock")
    while clock.touch() or clock.stat().st_ctime < int(newest) + 1:
        time.sleep(0.02)
    return folder.commit()


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_poll_and_the_scan_agree(folder, monkeypatch, seed):
    folder.write({".gitignore": "build/\n*.log\n", "a/x.py": "1", "a/b/y.py": "2", "b/z.txt": "", "c d/x.py": "3"})
    # The first files stay old enough to be left to git, and all later ones too young.
    began = time.time_ns()
    monkeypatch.setattr(git_poll, "time", SimpleNamespace(time_ns=lambda: began))
    aged(folder, monkeypatch).open(exclude=["vendor/"])
    reference = folder.new_scanner(exclude=["vendor/"], watch=False)
    monkeypatch.setattr(reference._stats, "_take_suspects", lambda *arguments: None)
    check_agreement(folder, reference, seed)


def test_only_the_files_that_git_cannot_answer_for_are_looked_at(folder, monkeypatch):
    aged(folder.write({"clean.py": "old", "dirty.py": "old", "assumed.py": "old"}), monkeypatch)
    folder.sh("git update-index --assume-unchanged assumed.py").write({"dirty.py": "one", "new.py": "one"}).open()
    looked_at, stamp_of = set(), stat_tracker.stamp_of
    monkeypatch.setattr(stat_tracker, "stamp_of", lambda file: looked_at.add(Path(file).name) or stamp_of(file))
    monkeypatch.delattr(Listing, "files")
    folder.write({"dirty.py": "two", "new.py": "two", "assumed.py": "two"})
    folder.check_scan({"dirty.py": ("one", "two"), "new.py": ("one", "two"), "assumed.py": ("old", "two")})
    assert looked_at == {"dirty.py", "new.py", "assumed.py"}


@pytest.mark.parametrize("setting", ["core.trustctime false", "core.checkStat minimal"])
def test_a_write_that_keeps_the_size_and_the_time_is_found(folder, monkeypatch, setting):
    aged(folder.write({"app/a.py": "old"}), monkeypatch).sh(f"git config {setting}").open("app").check_scan({})
    before = (file := folder.root / "app/a.py").stat()
    file.write_text("new")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    folder.check_scan({"a.py": ("old", "new")})


def test_an_edit_that_was_staged_at_once_is_found(folder, monkeypatch):
    aged(folder.write({"a.py": "old"}), monkeypatch).open().check_scan({})
    folder.write({"a.py": "new"}).sh("git add a.py").check_scan({"a.py": ("old", "new")})


def test_a_folder_that_is_moved_back_is_found(folder, monkeypatch):
    aged(folder.write({"src/a.py": "ours", "other/a.py": "theirs"}), monkeypatch)
    folder.sh("mv src ../away; mv other src").open()
    folder.sh("rm -r src; mv ../away src").check_scan({"src/a.py": ("theirs", "ours")})


def test_an_edit_in_a_submodule_is_found(folder, monkeypatch):
    folder.sh("git init ../lib; cd ../lib; printf old > a.py; git add a.py; git commit -m lib")
    aged(folder.commit().sh('git submodule add "$PWD/../lib" lib'), monkeypatch).open().check_scan({})
    folder.write({"lib/a.py": "new", "lib/b.py": "born"})
    folder.check_scan({"lib/a.py": ("old", "new"), "lib/b.py": (None, "born")})


def test_the_poll_outlives_the_repository(folder):
    folder.write({"a.py": "old"}).commit().open().sh("rm -rf .git; printf new > b.py")
    assert folder.scan().changes["b.py"].after == "new"
    assert not folder.scanner.is_watching
