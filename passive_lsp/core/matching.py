"""Recognises a problem again after its file was edited.

Invariant: matches are one to one, so a second copy of a known problem stays unmatched.
"""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from itertools import takewhile

from passive_lsp.core.diagnostic import LONG_LINE, Diagnostic, FileDiagnostics
from passive_lsp.core.diff import surviving_lines

_PUNCTUATION = re.compile(r"\W+")
_WORD = re.compile(r"\w+")
_QUOTED_NAME = re.compile(r"(?<=[`'\"])\w+(?=[`'\"])")


def gist(source_line: str) -> str:
    """Strip whitespace and punctuation, so that a line compares equal after a formatter has changed it."""
    return _PUNCTUATION.sub("", source_line)


def _column_in_code(d: Diagnostic, report: FileDiagnostics) -> int:
    start = report.line_of(d)[:LONG_LINE]
    return d.column - (len(start) - len(start.lstrip()))


def _key_ignoring_renames(d: Diagnostic, report: FileDiagnostics) -> Hashable:
    """Return a match key that survives a rename.

    The key holds the problem and its source line, without names that the message quotes but the range does not cover,
    such as the name of the called function. A long line is left out.
    """
    line, near = report.line_of(d), report.code_near(d)
    pointed_at = line[d.column - 1 : min(d.end_column - 1, d.column + LONG_LINE)] if d.end_line == d.line else ""
    if not _WORD.search(pointed_at):
        return d.finding
    names = set(_QUOTED_NAME.findall(d.message)) & set(_WORD.findall(near)) - set(_WORD.findall(pointed_at))
    texts = d.message, line if len(line) <= LONG_LINE else ""
    message, code = (_WORD.sub(lambda m: "" if m[0] in names else m[0], text) for text in texts)
    return d.severity, d.source, d.code, pointed_at, message, gist(code)


# Match keys, from the strictest to the loosest. Each takes a problem, its line number in the new text and its report.
# None may cost more on a longer line.
_MatchKey = Callable[[Diagnostic, int, FileDiagnostics], Hashable]
_ON_THE_SAME_CODE: list[_MatchKey] = [
    lambda d, line, report: (d.finding, line, _column_in_code(d, report)),
    lambda d, line, report: (d.finding, line),
    lambda d, line, report: (d.severity, d.source, d.code, line, _column_in_code(d, report)),
    lambda d, line, report: (d.finding, gist(report.code_near(d))),
]
_ANYWHERE: list[_MatchKey] = [
    lambda d, line, report: d.finding,
    lambda d, line, report: _key_ignoring_renames(d, report),
]
_NO_LINE = 0
_MOST_WRAPPED = 20  # lines


def pair(old: FileDiagnostics, new: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
    """Map each problem in *new* to the same problem in *old*, if there is one."""
    return _pair_by(_ON_THE_SAME_CODE + _ANYWHERE, old, new)


def pair_on_same_code(old: FileDiagnostics, new: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
    """Like `pair`, but only for problems whose line is still in the file."""
    return _pair_by(_ON_THE_SAME_CODE, old, new)


def pair_by_rule_and_line(old: FileDiagnostics, new: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
    """Pair problems that break the same named rule on the same line. They may still be different ones.

    A call that is wrapped counts as one line. A comma between the two places makes them different, as are errors in
    two arguments of a call.
    """
    commas: dict[tuple[bool, int], list[int]] = {}

    def key(d: Diagnostic, line: int, report: FileDiagnostics) -> Hashable:
        if (place := (report is old, d.text_line)) not in commas:
            commas[place] = [comma.start() for comma in re.finditer(",", report.line_of(d))]
        above = _wrapped_lines_above(d, report)
        commas_before = bisect_left(commas[place], d.column) + sum(text.count(",") for text in above)
        return d.severity, d.source, d.code, line and line - len(above), commas_before

    def on_rewritten_line(d: Diagnostic, line: int, report: FileDiagnostics) -> Hashable:
        return d.severity, d.source, d.code, gist(report.code_near(d)), key(d, _NO_LINE, report)

    pairs = _pair_by([key, on_rewritten_line], old, new)
    return {now: then for now, then in pairs.items() if now.code}


def _wrapped_lines_above(d: Diagnostic, report: FileDiagnostics) -> list[str]:
    """The lines that the problem's own line continues."""
    above = report.lines[max(d.text_line - 1 - _MOST_WRAPPED, 0) : d.text_line - 1]
    return list(takewhile(lambda text: len(text) <= LONG_LINE and text.rstrip().endswith(("(", ",")), above[::-1]))


def _pair_by(match_keys: list[_MatchKey], old: FileDiagnostics, new: FileDiagnostics) -> dict[Diagnostic, Diagnostic]:
    if not old.diagnostics or not new.diagnostics:
        return {}
    if old == new:
        return dict(zip(new.diagnostics, old.diagnostics, strict=True))
    if old.text is None or new.text is None or old.text == new.text:
        unpaired = {d: d.text_line for d in old.diagnostics}
    else:
        moved = surviving_lines(old.text, new.text)
        unpaired = {d: moved.get(d.text_line, _NO_LINE) for d in old.diagnostics}
    pairs: dict[Diagnostic, Diagnostic] = {}
    waiting: Sequence[Diagnostic] = new.diagnostics
    for match_key in match_keys:
        if not (waiting and unpaired):
            break
        candidates: defaultdict[Hashable, deque[Diagnostic]] = defaultdict(deque)
        for diagnostic, line in unpaired.items():
            candidates[match_key(diagnostic, line, old)].append(diagnostic)
        for diagnostic in waiting:
            if diagnostic not in pairs and (alike := candidates.get(match_key(diagnostic, diagnostic.text_line, new))):
                pairs[diagnostic] = alike.popleft()
                del unpaired[pairs[diagnostic]]
        waiting = [diagnostic for diagnostic in waiting if diagnostic not in pairs]
    return pairs
