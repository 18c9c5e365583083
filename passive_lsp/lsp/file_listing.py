"""Keeps track of whether a server has listed the project's files, for a server that must do so before any request.

Pyright takes a file for a library's if it first meets the file through an import that site-packages resolves, as in
an editable install. It then calls the file clean for as long as it runs. A file that is listed or open first is safe.
"""

import re
from collections.abc import Container, Iterable

_FIRST_WAIT = 10.0  # The waits have limits, since the user's log level may hide the message.
_LATER_WAIT = 2.0  # A new file that its configuration leaves out causes no listing.


class FileListing:
    """Owns the files that the server has yet to list. *pattern* matches the log message that ends a listing."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._awaits_first = bool(pattern)
        self._created: set[str] = set()

    def note_created(self, paths: Iterable[str]) -> None:
        if self._pattern:
            self._created.update(paths)

    def note_message(self, message: str) -> None:
        if self._pattern and re.search(self._pattern, message):
            self.stop_waiting()

    def stop_waiting(self) -> None:
        self._awaits_first = False
        self._created.clear()

    def longest_wait(self, open_files: Container[str]) -> float:
        """The seconds for which a request should wait for a listing. It is 0 if none is needed."""
        if self._awaits_first:
            return _FIRST_WAIT
        return _LATER_WAIT if any(path not in open_files for path in self._created) else 0
