"""Applies LSP text edits to a file's bytes. Invariant: a line that no edit changes keeps every byte."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.diff import hunks
from passive_lsp.lsp.convert import read_position

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class BadEdit(Exception):
    pass


def apply_edits(content: bytes, edits: Sequence[Any], encoding: str) -> bytes:
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    body = content[len(mark) :]
    # The server saw a replacement character for each byte that is not UTF-8.
    text, as_shown = body.decode(errors="surrogateescape"), body.decode(errors="replace")
    if len(text) != len(as_shown) or "\0" in text:
        raise BadEdit("it is not UTF-8, so the server's positions cannot be trusted. Save it as UTF-8")
    lines, starts = split_lines(as_shown), [0, *accumulate(map(len, with_ends(text)))]

    def offset(position: Any) -> int:
        if not (isinstance(position["line"], int) and isinstance(position["character"], int)):
            raise BadEdit("the server gave a position that is no number")
        line, column = read_position(position, lines, encoding)
        return starts[line - 1] + column - 1

    spans = [(offset(edit["range"]["start"]), offset(edit["range"]["end"]), edit["newText"]) for edit in edits]
    pieces, done, last = [], 0, None
    for span in sorted(spans, key=lambda span: span[:2]):  # stable: insertions at one place keep their order
        start, end, new = span
        if span == last and start < end:  # some servers name a place twice
            continue
        if start < done or end < start:
            raise BadEdit("the server's edits overlap")
        pieces += [text[done:start], new]
        done, last = end, span
    edited = "".join([*pieces, text[done:]]).removeprefix("\ufeff" if mark else "")
    return mark + _with_old_ends(with_ends(text), with_ends(edited)).encode(errors="surrogateescape")


def with_ends(text: str) -> list[str]:
    return _LINE.findall(text)


def _with_old_ends(old: list[str], new: list[str]) -> str:
    """Servers write new lines with LF, and some replace the whole file to change one word."""
    usual = Counter(filter(None, map(_end_of, old))).most_common(1)
    result = list(new)
    old_at = new_at = 0
    differences = hunks(list(map(_as_shown, old)), list(map(_as_shown, new)))
    for before, after in [*differences, (range(len(old), len(old)), range(len(new), len(new)))]:
        result[new_at : after.start] = old[old_at : before.start]
        for step, index in enumerate(after):
            own = _end_of(old[before[step]]) if step < len(before) else ""
            if ending := _end_of(new[index]):
                result[index] = new[index].rstrip("\r\n") + (own or (usual[0][0] if usual else ending))
        old_at, new_at = before.stop, after.stop
    return "".join(result)


def _end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _as_shown(line: str) -> str:
    return line.rstrip("\r\n").encode(errors="surrogateescape").decode(errors="replace") + "\n" * bool(_end_of(line))
