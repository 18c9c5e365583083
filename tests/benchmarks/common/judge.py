"""Which of the batch checker's findings are old, and which one a report means. Shares no code with the product."""

from difflib import SequenceMatcher
from functools import lru_cache

from attrs import frozen

# TypeScript adds a spelling suggestion, under another code, only to the first ten unknown names that it meets.
_SAME_CODE = {"2552": "2304"}


@frozen(order=True)
class Finding:
    path: str
    line: int
    column: int
    severity: str
    """`error` or `warning`; or `echo`, for an `#include` that leads to an error."""
    code: str
    message: str


@frozen
class Verdict:
    files: dict[str, str]
    findings: list[Finding]
    skipped: list[str]
    """Files that the checker did not get to."""


def survivors(earlier, later):
    """Map each finding of the *later* verdict to the one of the *earlier* that it continues."""

    def moved_line(finding):
        return _moved_lines(earlier.files.get(finding.path, ""), later.files.get(finding.path, "")).get(finding.line)

    def source(verdict, finding):
        return "".join(verdict.files.get(finding.path, "").split("\n")[finding.line - 1 : finding.line]).strip()

    def likenesses(verdict, f, line):
        yield f.path, f.code, line, f.column, f.message
        yield f.path, f.code, line, f.message
        yield f.path, f.code, line, f.column
        yield f.path, f.code, f.message, source(verdict, f)
        yield f.path, f.code, f.message
        # Code that moved to another file: the file that it came from must have changed.
        changed = earlier.files.get(f.path) != later.files.get(f.path)
        yield (f.code, f.message, source(verdict, f)) if changed else None

    return _pair(
        {f: list(likenesses(later, f, f.line)) for f in later.findings},
        {f: list(likenesses(earlier, f, moved_line(f))) for f in earlier.findings},
    )


def meant(reports, verdict):
    """Map each report to the finding on its line with its code. The C and Go compilers print no codes."""
    has_codes = any(finding.code for finding in verdict.findings)

    def likenesses(item):
        # Some put the end of a file on its last line, and some on the line after.
        last_line = len(verdict.files.get(item.path, "").removesuffix("\n").split("\n"))
        line = last_line if item.line == last_line + 1 else item.line
        place = item.path, line, _SAME_CODE.get(item.code, item.code) if has_codes else ""
        return [(*place, item.column, item.message.split()[:12]), (*place, item.column), place]

    return _pair({r: likenesses(r) for r in reports}, {f: likenesses(f) for f in verdict.findings})


def _pair(left, right):
    """One to one. Each side maps an item to its keys, from the surest to the loosest."""
    pairs, free = {}, dict(right)
    for level in range(len(next(iter(left.values()), ()))):
        for item, keys in left.items():
            if item not in pairs and keys[level] is not None:
                match = next((other for other in free if free[other][level] == keys[level]), None)
                if match is not None:
                    pairs[item] = match
                    del free[match]
    return pairs


@lru_cache(maxsize=512)
def _moved_lines(before, after):
    if before == after:
        return {line: line for line in range(1, before.count("\n") + 2)}
    old, new = ([line.strip() for line in text.split("\n")] for text in (before, after))
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {a + offset + 1: b + offset + 1 for a, b, size in blocks for offset in range(size)}
