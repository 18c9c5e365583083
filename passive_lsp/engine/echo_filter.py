"""Keeps what checkers write themselves from being checked for ever."""

import zlib
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from cachetools import LRUCache

from passive_lsp.engine.checking.checker import Checker
from passive_lsp.files.content import CHANGED, MAX_SOURCE_BYTES, SIZE, stamp_of
from passive_lsp.files.scan_result import FileEvent, ScanResult
from passive_lsp.files.scanner import Scanner

_MOST_ECHOES = 2
_MOST_REMEMBERED = 200  # files


class EchoFilter:
    """Owns the count of how often each file was written during a check, since the last edit of a listed source.

    A build script can write a file at every check, which would then call for the next check.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._echoes = Counter[str]()
        self._digests: LRUCache[str, int] = LRUCache(_MOST_REMEMBERED)

    def filter(self, scan: ScanResult, checkers: Collection[Checker]) -> ScanResult:
        if any(path not in scan.unlisted for path in scan.changes) or len(self._echoes) > _MOST_REMEMBERED:
            self._echoes.clear()
        echoes = set()
        for path in scan.events:
            is_input = path in scan.unlisted
            if not is_input and (path in scan.changes or path in scan.unreadable):
                continue
            readers = [c for c in checkers if c.scope.may_read(path) or (is_input and c.scope.is_source(path))]
            if not (readers and (stamp := stamp_of(self._root / path, follow_links=True))):
                self._digests.pop(path, None)
                continue
            if busy := [checker for checker in readers if checker.was_busy_at(stamp[CHANGED])]:
                self._echoes[path] += 1
            else:
                self._echoes.pop(path, None)
            is_comparable = path not in scan.changes and len(scan.events) <= _MOST_REMEMBERED
            is_same = is_comparable and stamp[SIZE] <= MAX_SOURCE_BYTES and self._has_same_content(path)
            if not is_comparable:
                self._digests.pop(path, None)
            if is_same or self._echoes[path] > _MOST_ECHOES or any(c.scope.may_rewrite(path) for c in busy):
                echoes.add(path)
        return scan.without_events(echoes) if echoes else scan

    def _has_same_content(self, path: str) -> bool:
        earlier = self._digests.pop(path, None)
        try:
            self._digests[path] = zlib.crc32((self._root / path).read_bytes())
        except OSError:
            return False
        return self._digests[path] == earlier


class CommandOutputs:
    """Owns the list of files that were written while one of `stop_checks` ran."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._written: LRUCache[str, None] = LRUCache(100 * _MOST_REMEMBERED)

    def find(self, scan: ScanResult, checkers: Collection[Checker]) -> set[str]:
        """The files that those commands wrote. The first change to an existing one could be anybody's."""
        commands, own = [checker for checker in checkers if checker.resolved.server.is_stop_check], set()
        for path, event in scan.events.items() if commands else ():
            stamp = self._scanner.stamp(path)
            if stamp and any(command.ran_at(stamp[CHANGED]) for command in commands):
                own |= {path} if event is FileEvent.CREATED or path in self._written else set()
                self._written[path] = None
            elif stamp is None and path in self._written:
                own.add(path)
        return own
