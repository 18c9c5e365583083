"""The text of a notebook, which is its Python cells joined, each below a line that gives its number.

Everything that compares texts works on this one, so outputs and execution counts are never a change.
Invariant: the text alone says which cell each line belongs to.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

_HEADING = re.compile(r"^# %% cell (\d{1,9})$", re.MULTILINE)


class Cell(NamedTuple):
    """One cell of code, and its place in the joined text."""

    number: int
    """It counts from 1 over all of the notebook's cells, of whatever type."""
    offset: int
    """How many lines of the joined text come before the cell's first."""
    source: str

    @property
    def length(self) -> int:
        return self.source.count("\n") + 1


def is_notebook(path: str) -> bool:
    return path[-6:].lower() == ".ipynb"


def join(sources: Iterable[tuple[int, str]]) -> str:
    """Each item is a cell's number and its source. A source line that looks like a heading is given a final space."""
    return "".join(f"# %% cell {number}\n" + _HEADING.sub(r"\g<0> ", source) + "\n" for number, source in sources)


@lru_cache(maxsize=32)
def cells_of(text: str) -> Sequence[Cell]:
    """The reverse of `join`. A text with no heading is one cell."""
    above, *parts = _HEADING.split(text)
    if not parts:
        return (Cell(1, 0, text),)
    cells, offset = [], above.count("\n") + 1
    for number, below in zip(parts[::2], parts[1::2], strict=True):
        cells.append(Cell(int(number), offset, below[1:].removesuffix("\n")))
        offset += below.count("\n")
    return tuple(cells)


def locate(text: str, line: int) -> tuple[Cell, int]:
    """The cell that holds a line of the joined text, and the line within it. A heading ends the cell above it."""
    cells = cells_of(text)
    cell = next((cell for cell in reversed(cells) if cell.offset < line), cells[0])
    return cell, min(max(line - cell.offset, 1), cell.length)
