"""The history of a work tree that Jujutsu shares with git.

Jujutsu keeps the files in a commit of their own, above git's HEAD. So that commit stands for HEAD here. A snapshot
commits what was edited. Any other operation that changes the files checks out what was committed before.
"""

import subprocess
from pathlib import Path

from passive_lsp.files.content import Stamp, stamp_of
from passive_lsp.files.git.command import NO_WINDOW
from passive_lsp.files.git.history import History, ReflogEntry
from passive_lsp.files.git.repository import work_tree_top
from passive_lsp.log import log
from passive_lsp.system.paths import find_program

_MOST_OPERATIONS = 32
_TIMEOUT = 10
_ONLY_READING = ("--ignore-working-copy", "--at-op=@")  # It then takes no snapshot, and merges no operations.
_EXPORTED = "export from jj"
_OPERATION = r'self.id().short(32) ++ " " ++ self.time().end().format("%s") ++ " " ++ self.snapshot() ++ "\n"'


def history_of(folder: Path) -> History:
    top = work_tree_top(folder)
    is_shared = top and (top / ".jj").is_dir()
    program = find_program("jj", outside=top) if is_shared else None
    return JujutsuHistory(folder, top, program) if top and program else History(folder)


class JujutsuHistory(History):
    """Owns the commit that each operation left in the work tree, and the last entry that was read."""

    def __init__(self, folder: Path, top: Path, program: Path) -> None:
        super().__init__(folder)
        self._top, self._program = top, program
        self._commits: dict[str, str] = {}
        self._entries: dict[str, ReflogEntry] = {}
        self._latest = ""

    def index_stamp(self) -> Stamp | None:
        stamps = super().index_stamp(), stamp_of(self._top / ".jj/working_copy/checkout")
        return max(filter(None, stamps), default=None)

    def reflog(self) -> list[ReflogEntry]:
        """Git's own commands may be used too."""
        by_git = super().reflog()
        if by_jujutsu := self._operations():
            since = by_jujutsu[0].time
            by_git = [entry for entry in by_git if entry.action != _EXPORTED and entry.time > since]
        entries = sorted([*by_git, *by_jujutsu], key=lambda entry: entry.time)
        self._latest = entries[-1].commit if by_jujutsu else ""
        return entries

    def head(self) -> tuple[str, str]:
        return (self._latest, "") if self._latest else super().head()

    def _operations(self) -> list[ReflogEntry]:
        listed = self._ask_jujutsu("op", "log", f"--limit={_MOST_OPERATIONS}", "--template", _OPERATION)
        operations = [words for words in reversed(listed) if len(words) == 3 and words[1] != "0"]
        if new := {name: f"at_operation({name}, present(@))" for name, *_ in operations if name not in self._commits}:
            tests = (f'if(self.contained_in("{revset}"), " {name}")' for name, revset in new.items())
            template = " ++ ".join(["self.commit_id()", *tests, r'"\n"'])
            for commit, *names in self._ask_jujutsu(
                "log", "--revisions", "|".join(new.values()), "--template", template
            ):
                self._commits |= dict.fromkeys(names, commit)
        self._commits = {name: self._commits[name] for name, *_ in operations if name in self._commits}
        known = [words for words in operations if words[0] in self._commits]
        trees = self._ask("rev-parse", *(f"{self._commits[name]}^{{tree}}" for name, *_ in known)).split()
        entries = {}
        for (name, time, is_snapshot), tree, earlier in zip(known, trees, ["", *trees], strict=False):
            action = "commit" if is_snapshot == "true" or tree == earlier else "checkout"
            entries[name] = self._entries.get(name) or ReflogEntry(self._commits[name], f"{action}: {name}", int(time))
        self._entries = entries
        return list(entries.values())

    def _ask_jujutsu(self, *arguments: str) -> list[list[str]]:
        command = [str(self._program), *_ONLY_READING, "--no-pager", "--color=never", *arguments, "--no-graph"]
        try:
            done = subprocess.run(
                command,
                cwd=self._top,
                input=b"",
                capture_output=True,
                timeout=_TIMEOUT,
                check=True,
                creationflags=NO_WINDOW,
            )
        except (OSError, subprocess.SubprocessError) as error:
            log().warning("jujutsu.failed", cause=str(error))
            return []
        return list(filter(None, map(str.split, done.stdout.decode(errors="replace").splitlines())))
