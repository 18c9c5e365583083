"""A project's folder, as an agent would find it: under git, with its dependencies installed."""

import fcntl
import shutil
import sys

from tests.benchmarks.accuracy import edits
from tests.benchmarks.common.downloads import PIP
from tests.benchmarks.common.git import commit_all
from tests.benchmarks.common.shell import digest, made_once, run
from tests.support.install_servers import CACHE

_NODE_MODULES = {"tsc": CACHE / "ts7/node_modules", "typescript-language-server": CACHE / "ts5/node_modules"}


class Worktree:
    def __init__(self, project, server):
        self.project, self.server = project, server
        self.start, last = project.files(project.releases[0]), project.files(project.releases[-1])
        self.edits = edits.difference(self.start, last)
        if project.scripted_edits:
            self.edits += edits.scripted(last, project.scripted_edits, seed=project.name)
        self._home = made_once(
            f"work/{project.name}-{digest(project.requirements + project.node_packages, sys.version)}", self._install
        )
        self.root = self._home / "project"

    def __enter__(self):
        self._lock = (self._home / "lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        return self

    def __exit__(self, *exc_info):
        self._lock.close()

    def reset(self):
        for entry in self.root.iterdir():
            if entry.is_symlink() or entry.is_file():
                entry.unlink()
            elif entry.name != ".venv":
                shutil.rmtree(entry)
        for path, text in (self.start | {".gitignore": ".venv\nnode_modules\ntarget\n"}).items():
            self.apply(edits.Edit("start", path, text))
        if self.server in _NODE_MODULES:
            (self.root / "node_modules").symlink_to(_NODE_MODULES[self.server])
        elif self.project.node_packages:
            (self.root / "node_modules").symlink_to(self._home / "node_modules")
        commit_all(self.root)

    def apply(self, edit):
        file = self.root / edit.path
        if edit.text is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(edit.text)

    def installed(self):
        python = sorted(folder.name for folder in self.root.glob(".venv/lib/*/site-packages/*.dist-info"))
        return [*python, *self.project.node_packages]

    def _install(self, home):
        (home / "project").mkdir()
        if self.project.node_packages:
            run("npm", "install", "--prefix", home, "--no-audit", "--ignore-scripts", *self.project.node_packages)
        if self.project.requirements:
            environment = home / "project/.venv"
            run(sys.executable, "-m", "venv", "--without-pip", environment)
            run(*PIP, "--python", environment / "bin/python", "install", "--no-compile", *self.project.requirements)
