import os
import shutil
import subprocess

import pytest

from passive_lsp.files.scanner import Scanner
from passive_lsp.languages import LANGUAGES
from tests.support.platforms import HAS_GIT, WINDOWS


class Folder:
    def __init__(self, root, *, watch):
        self.root, self.watch, self.scanners = root, watch, []
        root.mkdir()

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def remove(self, name):
        path = self.root / name
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        return self

    def rename(self, old, new):
        """It takes two steps, since Wine ignores a rename that changes only letter case."""
        (self.root / old).rename(self.root / "moving").rename(self.root / new)
        return self

    def sh(self, script):
        if WINDOWS:
            pytest.skip("the test runs git or a POSIX shell")
        subprocess.run(["sh", "-ec", script], cwd=self.root, check=True, capture_output=True)
        return self

    def commit(self):
        return self.sh("git init -b main; git add -A; git commit --allow-empty -m work")

    def open(self, below="", exclude=()):
        self.scanner = self.new_scanner(below, exclude, watch=self.watch)
        return self

    def new_scanner(self, below="", exclude=(), *, watch):
        self.scanners.append(
            Scanner(self.root / below, LANGUAGES.places, lambda path: path.endswith(".py"), exclude, watch=watch)
        )
        return self.scanners[-1]

    def scan(self, *arguments, **options):
        return self.scanner.accept(self.scanner.read_disk(*arguments, **options))

    def check_scan(self, changes, **options):
        """*changes* maps each path to its text before and after. Unlisted inputs are left out."""
        scan = self.scan(**options)
        scan = scan.without_events(scan.unlisted)
        assert {path: (change.before, change.after) for path, change in scan.changes.items()} == changes
        return scan


@pytest.fixture(params=["scanned"] if WINDOWS else ["watched", "scanned"])
def folder(request, tmp_path, monkeypatch):
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Test\nemail = test@example.org\n[protocol.file]\nallow = always\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.devnull)
    folder = Folder(tmp_path / "project", watch=request.param == "watched")
    yield folder
    for scanner in folder.scanners:
        scanner.close()


@pytest.fixture(params=["git", "no git"] if HAS_GIT else ["no git"])
def project(request, folder):
    """Opens a tree on some files, once committed and once outside any repository."""

    def project(files, **options):
        folder.write(files)
        return (folder.commit() if request.param == "git" else folder).open(**options)

    return project
