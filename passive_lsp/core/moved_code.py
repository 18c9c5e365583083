"""Follows lines that a conversation has moved to another place, or in which it has only renamed things."""

import re
import string
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from hashlib import sha256

from passive_lsp.core.changed_symbols import declared_names
from passive_lsp.core.diagnostic import LONG_LINE, Diagnostic, FileDiagnostics, split_lines
from passive_lsp.core.edits import Change, Edits

_WORD = re.compile(r"\w+")
_ANY_NAME = "?"
_MOST_REMEMBERED = 100  # names, and steps
_LAYOUT = (string.whitespace + string.punctuation.replace("_", "")).encode()


class _Renames:
    """The words that a rename may have changed in a line or in a message."""

    def __init__(self, definitions: frozenset[str], path_words: frozenset[str]) -> None:
        self.definitions, self.path_words = definitions, path_words

    def outline(self, words: Iterable[str]) -> str:
        """Path words are left out altogether, since a move also changes how many of them an import needs."""
        outline = "".join(_ANY_NAME if w in self.definitions else w for w in words if w not in self.path_words)
        # It is compared once for each problem on the line, so a long one is replaced by its hash.
        return outline if len(outline) <= LONG_LINE else sha256(ascii(outline).encode()).hexdigest()


class _ChangedLines:
    """The lines that one change removed and wrote. Their outlines are kept until a rename concerns them."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.is_only_laid_out = _is_only_laid_out(change)
        self._removed, self._written = [], []
        if not self.is_only_laid_out:
            self._removed = _words_of_lines(change.before, but=change.lines_still_there)
            self._written = _words_of_lines(change.after, but=change.kept_lines)
        self._words = {word for line in (*self._removed, *self._written) for word in line}
        self._outlined: tuple[object, set[str], set[str]] | None = None
        self._renamed: tuple[str | None, set[str]] | None = None

    def outlines(self, renames: _Renames) -> tuple[set[str], set[str]]:
        """Those of the removed lines, and those of the written ones."""
        relevant = self._words & renames.definitions, self._words & renames.path_words
        if self._outlined is None or self._outlined[0] != relevant:
            removed, written = (set(map(renames.outline, lines)) for lines in (self._removed, self._written))
            self._outlined = relevant, removed, written
        return self._outlined[1:]

    def renamed_definitions(self, before: str | None) -> set[str]:
        """*before* is the file's earlier text, which may have had another path."""
        if self._renamed is None or self._renamed[0] != before:
            self._renamed = before, _swapped_names(before, self.change.after) if self._words else set()
        return self._renamed[1]


class MovedCode:
    """An index of the lines that left and entered each file. It follows *edits* by itself.

    Lines are compared by their *outline*, which leaves out layout, punctuation and what the conversation has renamed.
    """

    def __init__(self, edits: Edits) -> None:
        self._edits = edits
        self._revision: int | None = None
        self._indexing: Iterator[None] = iter(())
        self._steps: deque[Change] = deque(maxlen=_MOST_REMEMBERED)
        self._lines: dict[str, _ChangedLines] = {}
        self._ranks: dict[str, int] = {}
        self._renamed_lately: deque[str] = deque(maxlen=_MOST_REMEMBERED)
        self._renames = _Renames(frozenset(), frozenset())
        self._losers: defaultdict[str, list[str]] = defaultdict(list)
        self._gainers: defaultdict[str, list[str]] = defaultdict(list)

    def follow_step(self, step: Change) -> None:
        """Call this before *step* is recorded. A net change hides the rename of what the conversation had added."""
        if step.path in self._edits:
            self._steps.append(step)

    def follow_edits(self, has_time: Callable[[], bool] = lambda: True) -> bool:
        """Bring the index up to date, as far as there is time. Returns whether it is."""
        if self._revision != self._edits.revision:
            self._revision, self._indexing = self._edits.revision, self._index()
        return all(has_time() for _ in self._indexing)

    def outline(self, text: str) -> str:
        self.follow_edits()
        return self._renames.outline(_WORD.findall(text))

    def outlines(self, report: FileDiagnostics, diagnostics: Iterable[Diagnostic]) -> dict[Diagnostic, str]:
        """The outline of each problem's line."""
        outline = cache(self.outline)
        return {d: outline(report.line_of(d)) for d in diagnostics}

    def pair(
        self, left: Mapping[Diagnostic, str], arrived: Mapping[Diagnostic, str], homes: Mapping[str, str]
    ) -> Iterator[tuple[Diagnostic, Diagnostic, bool]]:
        """Pair problems that break one rule on lines with one outline. *homes* gives each file's earlier path.

        Yields each problem that has arrived, its old self, and whether the two also read alike.
        """
        left, arrived, wording = dict(left), dict(arrived), cache(self.outline)

        def key(d: Diagnostic, line: str, home: str) -> tuple[object, ...]:
            return d.severity, d.source, d.code, line, wording(d.message), home

        for length in (6, 5, 4):  # First within one file, then in the same words, and then in any.
            spare: defaultdict[object, deque[Diagnostic]] = defaultdict(deque)
            for then, line in left.items():
                spare[key(then, line, then.path)[:length]].append(then)
            for now, line in list(arrived.items()) if spare else ():
                if alike := spare.get(key(now, line, homes[now.path])[:length]):
                    then = alike.popleft()
                    del left[then], arrived[now]
                    yield now, then, wording(then.message) == wording(now.message)

    def that_lost(self, outline: str) -> list[str]:
        """The files from which such a line was removed, in the order of their first edit."""
        self.follow_edits()
        return self._losers.get(outline, [])

    def that_gained(self, outline: str) -> list[str]:
        self.follow_edits()
        return self._gainers.get(outline, [])

    def is_only_laid_out(self, path: str) -> bool:
        self.follow_edits()
        return self._lines[path].is_only_laid_out

    def rank(self, path: str) -> int:
        """Files that were edited first rank first."""
        self.follow_edits()
        return self._ranks[path]

    def _index(self) -> Iterator[None]:
        """Yields after each file, so that a change to thousands of them can be read in slices."""
        edits = self._edits
        while self._steps:
            step = self._steps.popleft()
            self._renamed_lately.extend(sorted(_swapped_names(step.before, step.after)))
            yield
        definitions = set(self._renamed_lately)
        for change in edits:
            if change.path not in self._lines or self._lines[change.path].change is not change:
                self._lines[change.path] = _ChangedLines(change)
            former = edits.changes[edits.renamed_from(change.path) or change.path]
            definitions |= self._lines[change.path].renamed_definitions(former.before)
            yield
        self._lines = {path: self._lines[path] for path in edits.changes}
        self._ranks = {path: rank for rank, path in enumerate(self._lines)}
        deleted, created = [c.path for c in edits if c.after is None], [c.path for c in edits if c.before is None]
        moved = " ".join(deleted + created) if deleted and created else ""
        self._renames = _Renames(frozenset(definitions), frozenset(_WORD.findall(moved)))
        self._losers.clear()
        self._gainers.clear()
        for path, lines in self._lines.items():
            for index, outlines in zip((self._losers, self._gainers), lines.outlines(self._renames), strict=True):
                for outline in outlines:
                    index[outline].append(path)
            yield


def _is_only_laid_out(change: Change) -> bool:
    """Whether the file has the same words in the same order, as after a formatter. No line has then moved."""
    return bool(change.before and change.after and _without_layout(change.before) == _without_layout(change.after))


def _without_layout(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _LAYOUT)


def _swapped_names(before: str | None, after: str | None) -> set[str]:
    """The definitions that a file has lost and gained, if it has done both."""
    if not (before and after):
        return set()
    # The lines that differ are few, and mostly show that no name has gone.
    old_lines, new_lines = set(split_lines(before)), set(split_lines(after))
    if declared_names("\n".join(old_lines - new_lines)) <= declared_names("\n".join(new_lines - old_lines)):
        return set()
    then, now = declared_names(before), declared_names(after)
    return then ^ now if then - now and now - then else set()


def _words_of_lines(text: str | None, *, but: frozenset[int]) -> list[list[str]]:
    lines = (line for number, line in enumerate(split_lines(text or ""), 1) if number not in but)
    return list(filter(None, map(_WORD.findall, lines)))
