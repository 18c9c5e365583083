"""Changes a tree at random, to compare a quick way of finding changes with a look at every file."""

import os
import random
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from passive_lsp.files.listing import folders_of

FOLDERS = ["a", "b", "c d", ":e*", "build", "node_modules", "vendor"]
FILES = ["x.py", "y.py", "z.txt", "out.log", "a", "[x].py"]
RULES = ["build/", "*.log", "/a/b", "y.py", "!y.py", "b/*", "!b/x.py", "c d"]
SEEDS = int(os.environ.get("PASSIVE_LSP_TEST_SEEDS", "12"))


class Vandal:
    """Each method is one kind of random operation. Many fail, as when a file stands where a folder should."""

    def __init__(self, root, chance):
        self.root, self.chance = root, chance

    def somewhere(self, names):
        return self.root.joinpath(*self.chance.choices(FOLDERS, k=self.chance.randint(0, 2)), self.chance.choice(names))

    def existing(self, kind):
        paths = [path for path in self.root.rglob("*") if ".git" not in path.parts and not path.is_symlink()]
        return self.chance.choice(sorted(filter(kind, paths)) or [self.root / "nothing"])

    def create(self, names=FILES, text=None):
        (file := self.somewhere(names)).parent.mkdir(parents=True, exist_ok=True)
        if not file.is_symlink():
            file.write_text(text or str(self.chance.random()))

    def git(self, *arguments):
        subprocess.run(["git", "--literal-pathspecs", *arguments], cwd=self.root, capture_output=True)

    def operations(self):
        file, folder, chance = lambda: self.existing(Path.is_file), lambda: self.existing(Path.is_dir), self.chance
        return {
            self.create: 10,
            lambda: file().write_text(str(chance.random())): 8,
            lambda: file().touch(): 1,
            lambda: file().unlink(): 3,
            lambda: file().replace(self.somewhere(FILES)): 3,
            lambda: self.somewhere(FOLDERS).mkdir(parents=True): 3,
            lambda: folder().rename(self.somewhere(FOLDERS)): 4,
            lambda: shutil.copytree(folder(), self.root.with_name(f"copy{chance.random()}"), True).rename(
                self.somewhere(FOLDERS)
            ): 1,
            lambda: folder().rename(self.root.with_name(f"away{chance.random()}")): 1,
            lambda: shutil.rmtree(folder()): 1,
            lambda: self.somewhere(FILES).symlink_to("/nowhere"): 1,
            lambda: self.create([".gitignore"], "\n".join(chance.sample(RULES, 3))): 1,
            lambda: (self.root / ".git/info/exclude").write_text(chance.choice(RULES)): 0.3,
            lambda: self.create(["pyvenv.cfg"]): 0.5,
            lambda: self.git("init", folder()): 0.3,
            lambda: self.git("add", "--force", file()): 1,
            lambda: self.git("rm", "--cached", file()): 0.5,
            lambda: self.git("stash", "--include-untracked"): 0.2,
            lambda: self.git("commit", "--all", "--message=work"): 0.3,
        }

    def strike(self):
        operations = self.operations()
        for operation in self.chance.choices(list(operations), list(operations.values()), k=self.chance.randint(1, 5)):
            with suppress(OSError):
                operation()


def check_agreement(folder, reference, seed):
    vandal, changes = Vandal(folder.root, random.Random(seed)), 0
    for step in range(40):
        vandal.strike()
        hints = [vandal.somewhere(FILES).relative_to(folder.root).as_posix()] * (step % 5 == 0)
        quick, scanned = folder.scan(hints), reference.accept(reference.read_disk(hints))
        assert listed_part(quick, folder.scanner) == listed_part(scanned, reference), f"step {step}"
        assert set(folder.scanner.paths) == set(reference.paths), f"step {step}"
        changes += len(scanned.events)
    assert changes


def listed_part(scan, scanner):
    """Whether an input counts as new can depend on the moment of the scan. Inputs have a random test of their own."""
    scan = scan.without_events(scan.unlisted)
    listed = folders_of([*scan.events, *scanner.paths])
    return evolve(scan, folders={folder: event for folder, event in scan.folders.items() if folder in listed})
