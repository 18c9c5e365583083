"""The watch must find what the scan finds, and fall back on it where it cannot."""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from passive_lsp.files.listing import Listing
from passive_lsp.files.watchers import inotify
from tests.files.vandal import SEEDS, check_agreement

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's"),
    pytest.mark.parametrize("folder", ["watched"], indirect=True),
]


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_watch_and_the_scan_agree(project, seed):
    folder = project({".gitignore": "build/\n*.log\n", "a/x.py": "1", "a/b/y.py": "2"}, exclude=["vendor/"])
    check_agreement(folder, folder.new_scanner(exclude=["vendor/"], watch=False), seed)
    assert folder.scanner.is_watching


def watched_inodes():
    lines = []
    for file in Path("/proc/self/fdinfo").iterdir():
        with suppress(OSError):
            lines += [line.split() for line in file.read_text().splitlines() if line.startswith("inotify")]
    return {int(words[2].removeprefix("ino:"), 16) for words in lines}


def test_no_cache_or_environment_is_watched(project):
    files = {".gitignore": "target/\n.venv\n.cache", "src/a.py": "", "target/CACHEDIR.TAG": "", ".venv/pyvenv.cfg": ""}
    folder = project(files | {"target/deep/a.py": "", ".venv/lib/a.py": "", ".cache/deep/a.py": ""})
    folder.sh("mkdir -p src/empty src/__pycache__/deep").check_scan({})
    watched = [path for path in folder.root.rglob("*") if path.stat().st_ino in watched_inodes()]
    assert sorted(watched) == [folder.root / name for name in ("src", "src/empty", "target")]


def test_an_edit_needs_no_listing(project, monkeypatch):
    folder = project({"a.py": "old"})
    monkeypatch.delattr(Listing, "files")
    folder.write({"a.py": "new", "sub/b.py": "born"}).check_scan({"a.py": ("old", "new"), "sub/b.py": (None, "born")})


def test_an_overflow_loses_nothing(project):
    folder = project({"a.py": "old", "one": "", "two": ""})
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(folder.root / ("one", "two")[number % 2])
    folder.write({"a.py": "new", "sub/b.py": "born"}).check_scan({"a.py": ("old", "new"), "sub/b.py": (None, "born")})
    folder.write({"sub/b.py": "grown"}).check_scan({"sub/b.py": ("born", "grown")})
    assert folder.scanner.is_watching


def test_at_the_limit_of_watches_it_scans(project, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = project({"a.py": "old"})
    monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
    folder.write({"a.py": "new", "sub/b.py": "born"}).check_scan({"a.py": ("old", "new"), "sub/b.py": (None, "born")})
    assert not folder.scanner.is_watching
    folder.write({"sub/b.py": "grown"}).check_scan({"sub/b.py": ("born", "grown")})


def test_a_network_mount_inside_the_tree_is_scanned(folder, monkeypatch):
    mounts = inotify.psutil.disk_partitions(all=True)
    shared = mounts[0]._replace(mountpoint=str(folder.root / "shared"), fstype="nfs4")
    monkeypatch.setattr(inotify.psutil, "disk_partitions", lambda all: [*mounts, shared])
    assert not folder.open().scanner.is_watching


def test_a_write_through_a_hard_link_is_found(project, folder, tmp_path):
    os.link(folder.write({"a.py": "old"}).root / "a.py", tmp_path / "outside")
    project({"b.py": "old"})
    (tmp_path / "outside").write_text("new")
    folder.check_scan({"a.py": ("old", "new")})
    folder.sh("ln b.py c.py").check_scan({"c.py": (None, "old")})
    folder.write({"c.py": "new"}).check_scan({"b.py": ("old", "new"), "c.py": ("old", "new")})


def test_a_root_that_is_replaced_is_watched_anew(project):
    folder = project({"a.py": "old"}).sh("cd ..; cp -a project twin; mv project away; mv twin project")
    folder.check_scan({})
    folder.write({"a.py": "new"}).check_scan({"a.py": ("old", "new")})


def test_a_root_that_is_made_again_is_watched_anew(folder):
    folder.open().sh("cd ..; rmdir project; mkdir project").write({"a.py": "new"}).check_scan({"a.py": (None, "new")})


def test_a_new_file_that_was_away_while_git_looked_is_not_taken_for_ignored(folder, monkeypatch):
    def among(*arguments):
        monkeypatch.undo()
        (folder.root / "a.py").unlink()
        return Listing.among(*arguments)

    folder.commit().open().write({"a.py": "first"})
    monkeypatch.setattr(Listing, "among", among)
    folder.check_scan({})
    folder.write({"a.py": "second"}).check_scan({"a.py": (None, "second")})


def test_a_thorough_scan_finds_a_write_that_the_kernel_did_not_announce(project, tmp_path):
    folder = project({"a.py": "old"})
    os.link(folder.root / "a.py", tmp_path / "outside")
    (tmp_path / "outside").write_text("new")
    folder.check_scan({"a.py": ("old", "new")}, thorough=True)
