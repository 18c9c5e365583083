"""Line diffs and a three-way merge."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from passive_lsp.core.diagnostic import split_lines

# Indel finds every surviving line, but its cost is the product of the two lengths.
_EXACT_LINES = 20_000
_MAX_DISTANCE = 5_000


class Hunk(NamedTuple):
    """A stretch in which two texts differ, as line indexes from 0."""

    before: range
    after: range


def hunks(before: Sequence[str], after: Sequence[str]) -> list[Hunk]:
    found = []
    old_end = new_end = 0
    for old, new, size in [*_common_runs(before, after), (len(before), len(after), 0)]:
        if old > old_end or new > new_end:
            found.append(Hunk(range(old_end, old), range(new_end, new)))
        old_end, new_end = old + size, new + size
    return found


@lru_cache(maxsize=32)
def surviving_lines(before: str, after: str) -> Mapping[int, int]:
    """Map old line numbers to new ones, counting from 1. A line whose indentation alone changed counts as kept."""
    runs = _common_runs(*([line.strip() for line in split_lines(text)] for text in (before, after)))
    return {old + step: new + step for old, new, size in runs for step in range(1, size + 1)}


def merge(base: str, ours: str, theirs: str) -> str:
    """Apply the changes from *base* to *theirs* to *ours*. In a conflict, *theirs* wins."""
    if ours in (base, theirs):
        return theirs
    base_lines, our_lines, their_lines = (text.splitlines(keepends=True) for text in (base, ours, theirs))
    their_hunks = hunks(base_lines, their_lines)
    patches = [(hunk.before, their_lines[hunk.after.start : hunk.after.stop]) for hunk in their_hunks]
    for hunk in hunks(base_lines, our_lines):
        rivals = [other for other in their_hunks if _collide(hunk.before, other.before)]
        lines = our_lines[hunk.after.start : hunk.after.stop]
        if not rivals:
            patches.append((hunk.before, lines))
        elif not any(other.after for other in rivals):  # To delete some of the lines that we replace is no conflict.
            left = sorted(set(hunk.before).difference(*(other.before for other in rivals)))
            patches += [(range(line, line + 1), lines if line == left[0] else []) for line in left]
    for span, lines in sorted(patches, key=lambda patch: (patch[0].start, patch[0].stop), reverse=True):
        base_lines[span.start : span.stop] = lines
    return "".join(base_lines)


def _collide(one: range, other: range) -> bool:
    same_place = (one.start, one.stop) == (other.start, other.stop)
    return same_place or (one.start < other.stop and other.start < one.stop)


def _common_runs(before: Sequence[str], after: Sequence[str]) -> list[tuple[int, int, int]]:
    """Each run of equal lines: where it starts in both texts, and its length."""
    numbers: dict[str, int] = {}
    old, new = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in (before, after))
    if max(len(old), len(new)) <= _EXACT_LINES:
        steps = Indel.opcodes(old, new)
    elif Levenshtein.distance(old, new, score_cutoff=_MAX_DISTANCE) <= _MAX_DISTANCE:
        steps = Levenshtein.opcodes(old, new, score_hint=64)
    else:
        return []  # The file was rewritten, so problems will be matched by their finding and source line.
    return [(s.src_start, s.dest_start, s.src_end - s.src_start) for s in steps if s.tag == "equal"]
