"""Follows the workspace's repositories, to tell the changes that git brought from those that were made here."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from attrs import evolve

from passive_lsp.core.edits import Change
from passive_lsp.files.content import Stamp
from passive_lsp.files.git.head_changes import HeadChange as HeadChange
from passive_lsp.files.git.head_changes import HeadChangeFinder
from passive_lsp.files.git.history import ReflogEntry
from passive_lsp.files.git.jujutsu import history_of
from passive_lsp.files.git.position import GitPosition as GitPosition
from passive_lsp.files.git.position import Mark, checksums
from passive_lsp.files.git.repository import GitError, Repository
from passive_lsp.files.listing import Listing

NO_POSITION = GitPosition()


class _Followed:
    """Owns what was last read of one repository: its index's stamp, its reflog and its mark."""

    def __init__(self, repository: Repository) -> None:
        self.repository, self.history = repository, history_of(repository.folder)
        self._stamp: Stamp | None = None
        self.reflog: list[ReflogEntry] = []
        self.mark = Mark("")
        self.read()

    @property
    def is_stale(self) -> bool:
        # Every git command that changes the work tree rewrites the index, and a stat costs far less than running git.
        return self.history.index_stamp() != self._stamp

    def read(self) -> None:
        self._stamp = self.history.index_stamp()
        self.reflog = reflog = self.history.reflog()
        commit, branch = self.history.head()
        newest = max((entry.time for entry in reflog), default=self.mark.time)
        self.mark = Mark(commit, branch, self.history.incoming(commit), len(reflog), checksums(reflog), newest)


class ReflogTracker:
    """Turns what git has done into `HeadChange`s. It owns the position of the last scan."""

    def __init__(self, listing: Listing, wants_text: Callable[[str], bool]) -> None:
        assert listing.repository
        self._listing, self._wants_text = listing, wants_text
        self._followed = {"": _Followed(listing.repository)}
        self.position = NO_POSITION
        self._catch_up()

    @property
    def is_stale(self) -> bool:
        """Whether git has been at work since the last scan."""
        return any(followed.is_stale for followed in self._followed.values())

    def since_last_scan(self, changed: Mapping[str, Change]) -> list[HeadChange]:
        if not changed and not self._followed[""].is_stale:
            return []
        earlier = self.position
        active = self._catch_up()
        return self._head_changes(earlier, active, changed)

    def since(self, seen: GitPosition, changed: Mapping[str, Change]) -> list[HeadChange]:
        """Return the changes after *seen*, for a conversation that was stored at that point."""
        if not seen.marks:
            reflog = self._followed[""].reflog[: max(seen.steps, 1)]
            mark = Mark(reflog[-1].commit if reflog else "", steps=len(reflog), latest=checksums(reflog))
            seen = GitPosition(seen.steps, {"": mark})
        return self._head_changes(seen, list(self._followed), changed)

    def _catch_up(self) -> list[str]:
        """Read again the repositories in which git has been at work, and return their prefixes."""
        present = {prefix: followed.repository for prefix, followed in self._followed.items()}
        with suppress(GitError):
            present = dict(self._listing.repositories())
        known = self._followed
        active = [prefix for prefix in present if prefix not in known or known[prefix].is_stale]
        for prefix in known.keys() & active:
            known[prefix].read()
        self._followed = {prefix: known.get(prefix) or _Followed(present[prefix]) for prefix in present}
        marks = {prefix: followed.mark for prefix, followed in self._followed.items()}
        self.position = GitPosition(marks[""].steps, marks)
        return active

    def _head_changes(
        self, earlier: GitPosition, prefixes: Sequence[str], changed: Mapping[str, Change]
    ) -> list[HeadChange]:
        found = []
        for prefix in prefixes:
            followed, mark = self._followed[prefix], earlier.marks.get(prefix)
            inside = {path.removeprefix(prefix): one for path, one in changed.items() if path.startswith(prefix)}
            own = {path: evolve(one, path=path) for path, one in inside.items()} if prefix else inside
            finder = HeadChangeFinder(
                prefix, followed.repository, followed.history, followed.reflog, own, self._wants_text
            )
            found += finder.between(mark, followed.mark, mark.unseen(followed.reflog) if mark else ())
        if removed := tuple(earlier.marks.keys() - self._followed.keys()):
            found += [HeadChange(c, False) for c in changed.values() if c.after is None and c.path.startswith(removed)]
        return found
