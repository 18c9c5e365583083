import os
import subprocess

import pytest

from passive_lsp.files.tree import Tree


class Folder:
    def __init__(self, root):
        self.root = root
        root.mkdir()

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def sh(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.root, check=True, capture_output=True)
        return self

    def commit(self):
        return self.sh("git init -b main; git add -A; git commit --allow-empty -m work")

    def open(self, below="", exclude=()):
        self.tree = Tree(self.root / below, lambda path: path.endswith(".py"), exclude)
        return self

    def check_scan(self, changes, **options):
        """*changes* maps each path to its text before and after."""
        scan = self.tree.scan(**options)
        assert {path: (change.before, change.after) for path, change in scan.changes.items()} == changes
        return scan


@pytest.fixture
def folder(tmp_path, monkeypatch):
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Test\nemail = test@example.org\n[protocol.file]\nallow = always\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.devnull)
    return Folder(tmp_path / "project")


@pytest.fixture(params=["git", "no git"])
def project(request, folder):
    """Opens a tree on some files, once committed and once outside any repository."""

    def project(files, **options):
        folder.write(files)
        return (folder.commit() if request.param == "git" else folder).open(**options)

    return project
