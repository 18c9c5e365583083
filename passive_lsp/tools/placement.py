"""Refuses a server's edits that may not land where the server meant them to."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from attrs import evolve

from passive_lsp.queries import BadEdit, EditFile, EditsForLines, FileOperation, TextEdit

_Check = Callable[[Sequence[str], Sequence[TextEdit]], None]
_SEPARATOR = re.compile("[\u2028\u2029]")
_TWO_LETTERS = re.compile(r"\w\w")


def renaming_only(old: str, new: str, operations: Iterable[FileOperation]) -> list[FileOperation]:
    """The same operations, but an edit that would replace anything other than the *old* name raises `BadEdit`."""
    return _checked(operations, partial(_check_rename, old, new))


def with_certain_lines(operations: Iterable[FileOperation]) -> list[FileOperation]:
    """The same operations, but an edit on a line whose number servers disagree about raises `BadEdit`."""
    return _checked(operations, _check_lines)


def _checked(operations: Iterable[FileOperation], check: _Check) -> list[FileOperation]:
    def checked(edits_for: EditsForLines, lines: Sequence[str]) -> Sequence[TextEdit]:
        check(lines, edits := edits_for(lines))
        return edits

    return [
        evolve(one, edits_for=partial(checked, one.edits_for)) if isinstance(one, EditFile) else one
        for one in operations
    ]


def _check_lines(lines: Sequence[str], edits: Sequence[TextEdit]) -> None:
    if cause := _miscount(lines, max((edit.end[0] for edit in edits), default=0)):
        raise BadEdit(f"the server's edits may be misplaced. {cause}")


def _miscount(lines: Sequence[str], last: int) -> str:
    """TypeScript ends a line at U+2028 and U+2029, which the protocol does not."""
    for number, line in enumerate(lines[:last], 1):
        if found := _SEPARATOR.search(line):
            code = f"{ord(found[0]):X}"
            return f"Line {number} holds U+{code}, which some servers count as a line end. Write it as \\u{code}"
    return ""


def _check_rename(old: str, new: str, lines: Sequence[str], edits: Sequence[TextEdit]) -> None:
    for edit in _joined(edits):
        text = "\n".join(lines[edit.start[0] - 1 : edit.end[0]])
        start, end = edit.start[1] - 1, len(text) - len(lines[edit.end[0] - 1]) + edit.end[1] - 1
        if not _is_renaming(text, start, end, old, writes_new_name=new in edit.text):
            cause = _miscount(lines, edit.end[0]) or "It may be renaming something else"
            found = text[start:end][:40]
            raise BadEdit(f"on line {edit.start[0]} the server would replace {found!r}, not {old!r}. {cause}")


def _is_renaming(text: str, start: int, end: int, old: str, *, writes_new_name: bool) -> bool:
    """Servers replace the name, a part of it, or a stretch around it. They also add text, as in `{ old: new }`."""
    if start == end and not writes_new_name:
        return True
    for name in re.finditer(rf"(?<!\w){re.escape(old)}(?!\w)", text):
        is_inside = name.start() <= start and end <= name.end()
        if is_inside or (not writes_new_name and (name.start() == end or name.end() == start)):
            return True
    cuts_a_word = any(at and _TWO_LETTERS.match(text, at - 1) for at in (start, end))
    return not cuts_a_word and _spelling(old) in _spelling(text[start:end])


def _spelling(text: str) -> str:
    """One name can have several forms, such as `MyCard` and `my-card`."""
    return re.sub("[-_$]", "", text).casefold()


def _joined(edits: Iterable[TextEdit]) -> Iterator[TextEdit]:
    """Some servers send a replacement as a deletion and an insertion."""
    last = None
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if last and last.end == edit.start:
            last = TextEdit(last.start, edit.end, last.text + edit.text)
        else:
            yield from filter(None, [last])
            last = edit
    yield from filter(None, [last])
