"""Applies text edits to a file's bytes. Invariant: a line that no edit changes keeps every byte."""

import codecs
import re
from collections import Counter
from itertools import accumulate

from passive_lsp.core.diagnostic import split_lines
from passive_lsp.core.diff import hunks
from passive_lsp.files.notebook_file import BadNotebook, joined_text, with_text
from passive_lsp.languages.python.magics import count_magics
from passive_lsp.queries import BadEdit, EditsForLines

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def apply_edits(content: bytes, edits_for: EditsForLines) -> bytes:
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    body = content[len(bom) :]
    # The server saw a replacement character for each byte that is not UTF-8.
    text, server_text = body.decode(errors="surrogateescape"), body.decode(errors="replace")
    if len(text) != len(server_text) or "\0" in text:
        raise BadEdit("it is not UTF-8, so the server's positions cannot be trusted. Save it as UTF-8")
    lines, starts = split_lines(server_text), [0, *accumulate(map(len, lines_with_ends(text)))]

    def offset(line: int, column: int) -> int:
        return starts[line - 1] + column - 1

    spans = [(offset(*edit.start), offset(*edit.end), edit.text) for edit in edits_for(lines)]
    pieces, done, last = [], 0, None
    # The sort is stable, so insertions at the same offset keep their order.
    for span in sorted(spans, key=lambda span: span[:2]):
        start, end, new = span
        if span == last and start < end:  # Some servers send the same replacement twice.
            continue
        if start < done or end < start:
            raise BadEdit("the server's edits overlap")
        pieces += [text[done:start], new]
        done, last = end, span
    edited = "".join([*pieces, text[done:]]).removeprefix("\ufeff" if bom else "")
    return bom + _restore_line_ends(lines_with_ends(text), lines_with_ends(edited)).encode(errors="surrogateescape")


def apply_notebook_edits(content: bytes, edits_for: EditsForLines) -> bytes:
    """The edits refer to the notebook's joined text. All but the sources of the changed cells keeps every byte."""
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    try:
        document = content[len(bom) :].decode()
        edited = apply_edits(joined_text(document).encode(), edits_for).decode()
        return bom + with_text(document, edited, count_magics).encode()
    except UnicodeError:
        raise BadEdit("it is not UTF-8. Save it as UTF-8") from None
    except BadNotebook as error:
        raise BadEdit(str(error)) from None


def lines_with_ends(text: str) -> list[str]:
    return _LINE.findall(text)


def _restore_line_ends(old: list[str], new: list[str]) -> str:
    """Join the new lines, and give them the line ends of the old ones.

    Servers end new lines with LF, and some replace the whole file to change one word.
    """
    most_common = Counter(filter(None, map(_end_of, old))).most_common(1)
    result = list(new)
    old_at = new_at = 0
    differences = hunks(list(map(_as_server_sees, old)), list(map(_as_server_sees, new)))
    for before, after in [*differences, (range(len(old), len(old)), range(len(new), len(new)))]:
        result[new_at : after.start] = old[old_at : before.start]
        for step, index in enumerate(after):
            old_ending = _end_of(old[before[step]]) if step < len(before) else ""
            if ending := _end_of(new[index]):
                result[index] = new[index].rstrip("\r\n") + (
                    old_ending or (most_common[0][0] if most_common else ending)
                )
        old_at, new_at = before.stop, after.stop
    return "".join(result)


def _end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _as_server_sees(line: str) -> str:
    return line.rstrip("\r\n").encode(errors="surrogateescape").decode(errors="replace") + "\n" * bool(_end_of(line))
