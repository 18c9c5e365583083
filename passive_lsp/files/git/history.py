"""Queries about how a repository came to its present state. Invariant: none of them writes to it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from passive_lsp.files.content import Stamp, stamp_of, text_or_none
from passive_lsp.files.git.command import GitError, run

_ENTRY = re.compile(r"(\w+) [^{]*\{(\d+)\} (.*)", re.DOTALL)
_OBJECT_ID = re.compile(r"[0-9a-f]{40,64}")
_ORIGIN = "--format=%at %ae %s"
_MOST_SEARCHED = 5000  # commits
_MOST_LISTED = 200  # commits, each with its files


class ReflogEntry(NamedTuple):
    """One entry of HEAD's reflog."""

    commit: str
    action: str
    time: int = 0


class FileVersion(NamedTuple):
    """What one commit made of one file."""

    path: str
    blobs: tuple[str, str]
    """The object ids before and after."""
    origin: str
    """The commit's author, date and subject, which its copies keep."""


class History:
    """Read-only queries for one work tree. It owns the location of that work tree's git directory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own = folder / self._ask("rev-parse", "--git-dir").rstrip("\n")
        self._index = self._own / "index"

    def index_stamp(self) -> Stamp | None:
        return stamp_of(self._index)

    def reflog(self) -> list[ReflogEntry]:
        """Return the reflog of HEAD, oldest entry first. It is empty before the first commit."""
        listed = self._ask("log", "-z", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
        entries = filter(None, map(_ENTRY.match, reversed(listed.split("\0"))))
        return [ReflogEntry(entry[1], entry[3], int(entry[2])) for entry in entries]

    def head(self) -> tuple[str, str]:
        """Return the commit and the branch. Both are empty before the first commit."""
        words = self._ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--").split()
        return (words[0], words[1]) if words else ("", "")

    def incoming(self, head: str) -> tuple[str, str] | None:
        """Return the commits before and after the changes that a stopped merge, rebase or cherry-pick has applied."""
        if merged := self._commit_in("MERGE_HEAD"):
            return self._merge_base(head, merged), merged
        # Git can leave REBASE_HEAD behind when a rebase ends.
        is_rebasing = (self._own / "rebase-merge").is_dir() or (self._own / "rebase-apply").is_dir()
        picked = self._commit_in("CHERRY_PICK_HEAD") or (is_rebasing and self._commit_in("REBASE_HEAD"))
        return (self._parent(picked), picked) if picked else None

    def merged_by(self, commit: str) -> tuple[str, str] | None:
        """Return what `incoming` would have, just before this merge was committed."""
        merged = self._parent(commit, 2)
        return (self._merge_base(self._parent(commit), merged), merged) if merged else None

    def picked_by(self, commit: str) -> tuple[str, str] | None:
        """Return the same for a copy of a commit. Git records no origin, but keeps the author, date and subject."""
        form = "--format=%H %at %ae %s"
        if not (identity := self._ask("log", "-1", form, commit, "--").rstrip("\n").partition(" ")[2]):
            return None
        others = self._ask("log", "-z", f"-{_MOST_SEARCHED}", form, "--all", "--reflog", f"^{commit}", "--")
        alike = [other.partition(" ")[0] for other in others.split("\0") if other.partition(" ")[2] == identity]
        return (self._parent(alike[-1]), alike[-1]) if alike else None

    def origin_of(self, commit: str) -> str:
        return self._ask("log", "-1", _ORIGIN, commit, "--").strip()

    def versions_between(self, old: str, new: str) -> list[FileVersion]:
        """The changes of the commits that *new* has and *old* lacks, newest first."""
        return self._versions(f"-{_MOST_LISTED}", "--topo-order", f"{old}..{new}")

    def versions_in(self, commits: Sequence[str]) -> list[FileVersion]:
        """The changes of these commits, in their order."""
        return self._versions("--ignore-missing", "--no-walk=unsorted", *commits[:_MOST_LISTED]) if commits else []

    def _versions(self, *commits: str) -> list[FileVersion]:
        form = ("-z", "--raw", "--no-abbrev", "--no-renames", "--no-merges", "--relative", _ORIGIN)
        fields, origin, versions = iter(self._ask("log", *form, *commits, "--").split("\0")), "", []
        for field in fields:
            if field.lstrip("\n").startswith(":"):
                _, _, before, after, _ = field.split()
                versions.append(FileVersion(next(fields, ""), (before, after), origin))
            else:
                origin = field.strip()
        return versions

    def is_on_one_branch(self, commit: str) -> bool:
        return len(self._ask("for-each-ref", "--count=2", "--format=x", "--contains", commit).split()) == 1

    def has_been_sparse(self) -> bool:
        """Git keeps the patterns when a sparse checkout is turned off."""
        return (self._own / "info/sparse-checkout").exists()

    def left_out(self) -> set[str]:
        """Return the tracked files that a sparse checkout keeps off the disk."""
        return {entry[2:] for entry in self._ask("ls-files", "-z", "-t").split("\0") if entry.startswith("S ")}

    def empty_tree(self) -> str:
        return self._ask("hash-object", "-t", "tree", "--stdin").strip()

    def _commit_in(self, name: str) -> str:
        found = _OBJECT_ID.match(text_or_none(self._own / name) or "")
        return found[0] if found else ""

    def _parent(self, commit: str, number: int = 1) -> str:
        return self._ask("rev-parse", "--verify", "--quiet", f"{commit}^{number}").strip()

    def _merge_base(self, one: str, other: str) -> str:
        return self._ask("merge-base", one, other).strip()

    def _ask(self, *arguments: str) -> str:
        """Git fails where there is no such commit, so a failure is an empty answer."""
        with suppress(GitError):
            return os.fsdecode(run(self._folder, *arguments))
        return ""
