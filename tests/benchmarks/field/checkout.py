"""A project's folder, as a contributor has it: under git, with its dependencies installed."""

import fcntl
import inspect
import os
import sys

from tests.benchmarks.common.git import commit_all
from tests.benchmarks.common.shell import digest, made_once, run
from tests.support.install_servers import BIN


class Checkout:
    def __init__(self, project):
        self.project = project
        recipe = digest(inspect.getsource(project.prepare), project.ignored, sys.version)
        self.home = made_once(f"field/{project.name}-{recipe}", self._prepare).resolve()
        self.root = self.home / "project"

    def __enter__(self):
        self._lock = (self.home / "lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        run("git", "checkout", "--", ".", cwd=self.root)
        self.start = {path: (self.root / path).read_bytes().decode() for path in self.paths(self.project.sources)}
        return self

    def __exit__(self, *exc_info):
        run("git", "checkout", "--", ".", cwd=self.root)
        self._lock.close()

    @property
    def lines(self):
        return sum(text.count("\n") for text in self.start.values())

    def paths(self, globs):
        listing = run("git", "ls-files", "-z", *(f":(glob){glob}" for glob in globs), cwd=self.root)
        return listing.stdout.split("\0")[:-1]

    def show(self, changed):
        """Make the disk differ from the release by just these texts."""
        for path, text in (self.start | changed).items():
            if (self.root / path).read_bytes() != text.encode():
                (self.root / path).write_bytes(text.encode())

    def environment(self):
        own = self.project.environment(self.root)
        search_path = [*filter(None, [own.get("PATH")]), str(BIN), os.environ["PATH"]]
        return {**os.environ, **own, "PATH": os.pathsep.join(search_path), "NO_COLOR": "1"}

    def _prepare(self, home):
        (root := home / "project").mkdir()
        self.project.prepare(root)
        run("git", "init", cwd=root)
        (root / ".git/info").mkdir(exist_ok=True)
        (root / ".git/info/exclude").write_text("".join(f"{pattern}\n" for pattern in self.project.ignored))
        commit_all(root)
