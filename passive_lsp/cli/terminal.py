"""Formats terminal output for people: progress, tables, questions and times."""

import itertools
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from passive_lsp.core.render import one_line

_TICK = 0.5
_CELL_LIMIT = 600


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """If stderr is a terminal and the work takes more than a moment, show *doing* and the elapsed time."""
    done = threading.Event()

    def show() -> None:
        for ticks in itertools.count(1):
            if done.wait(_TICK):
                break
            print(f"\r{doing}… {ticks * _TICK:.0f} s", end="", file=sys.stderr, flush=True)
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    if sys.stderr.isatty():
        thread.start()
    try:
        yield
    finally:
        done.set()
        if thread.is_alive():
            thread.join()


def print_section(title: str, rows: Iterable[Sequence[object]]) -> None:
    """Print a table, or nothing if there are no rows. Cells may hold a server's text, so they are sanitized."""
    cells = [[one_line("" if cell is None else str(cell), _CELL_LIMIT) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if cells:
        print(f"\n{title}")
    for row in cells:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def has_person() -> bool:
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def is_confirmed(question: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def ago(moment: float) -> str:
    seconds = max(time.time() - moment, 0)
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit} ago"
    return f"{seconds:.0f} s ago"
