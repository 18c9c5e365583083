"""How much of git's history a scan has seen. It stays meaningful after git has dropped entries from the reflog."""

from collections.abc import Mapping, Sequence
from zlib import crc32

from attrs import field, frozen

from passive_lsp.files.git.history import ReflogEntry

_REMEMBERED = 32  # entries


@frozen
class Mark:
    """Where one repository stood."""

    commit: str
    """It is empty before the first commit."""
    branch: str = ""
    incoming: tuple[str, str] | None = None
    """The commits before and after the changes that an unfinished merge, rebase or cherry-pick has applied."""
    steps: int = 0
    latest: tuple[int, ...] = ()
    """The checksums of the reflog's last entries."""
    time: int = 0
    """When the newest entry was written."""

    def unseen(self, reflog: Sequence[ReflogEntry]) -> Sequence[ReflogEntry]:
        """Return the entries that were written after this mark. Git drops entries anywhere, but only appends them."""
        if checksums(reflog[: self.steps]) == self.latest:
            return reflog[self.steps :]
        sums = list(map(_checksum, reflog))
        first = next((at for at, one in enumerate(sums) if one in self.latest), None)
        if first is None:
            return [entry for entry in reflog if entry.time >= self.time]
        remembered = iter(self.latest)
        return reflog[next((at for at in range(first, len(sums)) if sums[at] not in remembered), len(sums)) :]


@frozen
class GitPosition:
    """Other modules only store and compare it."""

    steps: int = 0
    """The length of the workspace's own reflog. A record without marks has only this."""
    marks: Mapping[str, Mark] = field(factory=dict)
    """The marks of the workspace's repository and its submodules, by the prefix of their files."""


def checksums(reflog: Sequence[ReflogEntry]) -> tuple[int, ...]:
    return tuple(map(_checksum, reflog[-_REMEMBERED:]))


def _checksum(entry: ReflogEntry) -> int:
    return crc32(f"{entry.commit} {entry.time} {entry.action}".encode(errors="replace"))
