"""The text that the model reads: like compiler output, with no markup and no instructions.

Invariant: text from a server or a file name can neither pass for a line of ours nor hold a control code.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import evolve, field, frozen

from passive_lsp.core.diagnostic import WHOLE_CHECK, Author, Diagnostic, Severity

MESSAGE_LIMIT = 400
TRUST_COMMAND = "passive-lsp trust"
"""It is for the person alone. A model that was handed it would approve the project's programs itself."""
_COMMAND_LIMIT = 2500
_LABEL_LIMIT = 80
_REMINDER_LIMIT = 40
_PATHS_NAMED = 5
_CHARACTERS_FOR_A_LINE = 20  # Of a command's output, one line is kept for this much of the limit on a message.
_CAUSES = {
    Author.OWN: "",
    Author.OTHER: " (the cause lies elsewhere, in somebody else's change)",
    Author.UNKNOWN: " (from a change of unknown author)",
}
_NOUNS = {Severity.INFORMATION: "note"}


@frozen
class Unchecked:
    """An edited file that has no current result, so the absence of diagnostics does not mean that it is clean."""

    path: str
    reason: str
    pending: bool
    """The check is still running, and its result comes in a later turn."""
    awaits_trust: bool = field(default=False, eq=False, repr=False)
    """The check would run if the user approved it."""


@frozen(kw_only=True)
class AttachmentContent:
    """The content of one attachment, before it is rendered as text."""

    listed: Sequence[Diagnostic] = ()
    held_back: Sequence[Diagnostic] = ()
    behind_syntax_error: int = 0
    fixed: int = 0
    remaining: Sequence[Diagnostic] = ()
    older: Mapping[str, int] = field(factory=dict)
    unchecked: Sequence[Unchecked] = ()
    notes: Sequence[str] = ()
    fix_hints: Mapping[Diagnostic, Sequence[str]] = field(factory=dict)
    """Fix hints from the server, for some of the repeated problems."""
    stuck: Mapping[Diagnostic, int] = field(factory=dict)
    """The problems that are repeated for the last time, each with the number of edits that failed to fix it."""
    open_files: Sequence[str] = ()
    unsaved: Sequence[str] = ()
    """The edited files that have unsaved changes in the person's editor."""
    at_stop: bool = False
    message_limit: int = MESSAGE_LIMIT

    @property
    def has_remarks(self) -> bool:
        return any((self.unchecked, self.notes, self.older, self.fix_hints, self.open_files, self.unsaved))

    def without_remarks(self) -> "AttachmentContent":
        """What is left when the caps have room only for problems. The rest waits for a later turn."""
        return evolve(self, unchecked=(), notes=(), older={}, fix_hints={}, open_files=(), unsaved=())


def render(content: AttachmentContent) -> str:
    in_full = [d for d in content.listed if content.at_stop or not d.repeat]
    lines = [_headline(in_full, content), *findings(in_full, content.message_limit)] if in_full else []
    if repeats := [d for d in content.listed if d.repeat and not content.at_stop]:
        more = f" and {len(content.held_back)} more" if content.held_back and not in_full else ""
        lines.append(f"Still there: {_reminders(repeats)}{more}")
        for repeat in repeats:
            lines += [
                f"  {_place(repeat)} {one_line(fact, MESSAGE_LIMIT)}" for fact in content.fix_hints.get(repeat, ())
            ]
        if stuck := [d for d in repeats if d in content.stuck]:
            edits = count(min(content.stuck[d] for d in stuck), "edit")
            lines.append(f"Unfixed after {edits}, and not repeated from now on: {_reminders(stuck)}")
    if content.behind_syntax_error:
        lines.append(f"Not listed while the syntax error stands: {content.behind_syntax_error} more.")
    if counts := " ".join(_counts(content)):
        lines.append(counts)
    lines += _unchecked(content.unchecked)
    lines += [one_line(note, _COMMAND_LIMIT if content.at_stop else MESSAGE_LIMIT) for note in content.notes]
    about_editor = list(_about_editor(content))
    return ("" if about_editor and not lines else "Diagnostics: ") + "\n".join([*lines, *about_editor])


def notice_for_person(unchecked: Sequence[Unchecked], awaiting_trust: Sequence[str] = ()) -> str:
    """What a host shows its user when the agent stops. Empty if every edited file has a result and nothing waits."""
    reasons = [item.reason for item in unchecked]
    lines = list(_unchecked(unchecked))
    lines += [f"{one_line(remark, MESSAGE_LIMIT)}." for remark in awaiting_trust if remark not in reasons]
    if awaiting_trust or any(item.awaits_trust for item in unchecked):
        lines.append(f"To review and allow that, use `{TRUST_COMMAND}` in the project's folder.")
    return "\n".join(f"passive-lsp: {line}" for line in lines)


def one_line(text: str, limit: int) -> str:
    words = " ".join(text.split(maxsplit=limit)[:limit])[: limit * 4]
    return cut("".join(filter(str.isprintable, words)), limit)


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def describe(diagnostic: Diagnostic, limit: int = MESSAGE_LIMIT) -> str:
    """One problem as a compiler would print it."""
    if not diagnostic.line:
        return _describe_failure(diagnostic, limit)
    code = f"({one_line(diagnostic.code, _LABEL_LIMIT)})" if diagnostic.code else ""
    label = f"{diagnostic.severity} {one_line(diagnostic.source, _LABEL_LIMIT)}{code}".rstrip()
    doubt = " (may be older than these edits)" if diagnostic.maybe_old else ""
    remarks = f"{' (from the editor)' * diagnostic.from_editor}{doubt}{_CAUSES[diagnostic.cause]}"
    return f"{_place(diagnostic)} {label}: {one_line(diagnostic.message, limit)}{remarks}"


def _describe_failure(diagnostic: Diagnostic, limit: int) -> str:
    """The message's first line says what failed, and the rest is the end of its output."""
    first, *output = diagnostic.message.split("\n")
    folder = "" if diagnostic.path == WHOLE_CHECK else f"In {escaped(diagnostic.path)}: "
    kept = output[-max(limit // _CHARACTERS_FOR_A_LINE, 1) :]
    return "\n  | ".join([folder + one_line(first, limit), *(one_line(line, limit) for line in kept)])


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def tally(diagnostics: Sequence[Diagnostic], adjective: str = "", state: str = "") -> str:
    numbers = Counter(d.severity for d in diagnostics)
    kinds = ", ".join(count(numbers[s], adjective + _NOUNS.get(s, s.value)) for s in Severity if numbers[s])
    return f"{kinds}{state} in {_files(diagnostics)}"


def _headline(in_full: Sequence[Diagnostic], content: AttachmentContent) -> str:
    counted = [*in_full, *(d for d in content.held_back if content.at_stop or not d.repeat)]
    line = tally(counted, state=" still standing") if content.at_stop else tally(counted, "new ")
    if content.held_back:
        shown, held = len(content.listed), len(content.held_back)
        line += f" ({shown} of {shown + held} listed, {held} held back)"
    return line


def findings(diagnostics: Iterable[Diagnostic], limit: int = MESSAGE_LIMIT) -> Iterator[str]:
    groups: dict[object, list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        remarks = diagnostic.maybe_old, diagnostic.cause, diagnostic.from_editor
        groups.setdefault((diagnostic.finding, remarks), []).append(diagnostic)
    for first, *others in groups.values():
        yield describe(first, limit)
        if others:
            yield "  also at " + ", ".join(map(_place, others))


def _counts(content: AttachmentContent) -> Iterator[str]:
    if content.fixed:
        left = len(content.remaining)
        rest = f"{left} remain{'s' * (left == 1)} in {_files(content.remaining)}" if left else "none remain"
        yield f"Fixed {content.fixed}; {rest}."
    if content.older:
        yield f"Older, not listed: {some([f'{n} in {escaped(path)}' for path, n in content.older.items()])}."


def _unchecked(unchecked: Iterable[Unchecked]) -> Iterator[str]:
    groups: dict[tuple[bool, str], list[str]] = {}
    for item in unchecked:
        groups.setdefault((item.pending, item.reason), []).append(escaped(item.path))
    for (pending, reason), paths in groups.items():
        lead = "Still checking" if pending else "Not checked"
        yield f"{lead}: {some(paths)} ({one_line(reason, MESSAGE_LIMIT)})."


def _about_editor(content: AttachmentContent) -> Iterator[str]:
    def listed(places: Sequence[str]) -> str:
        return cut(some(list(map(escaped, places))), MESSAGE_LIMIT)

    if content.unsaved:
        yield f"Editor: the user has unsaved changes to {listed(content.unsaved)}, and a save may overwrite the edit."
    if content.open_files:
        yield f"Editor: the user has open {listed(content.open_files)}."


def _reminders(diagnostics: Iterable[Diagnostic]) -> str:
    """The places of each kind of problem, with its code. Without a code, the start of the message stands in."""
    kinds: dict[str, list[Diagnostic]] = {}
    for d in diagnostics:
        kinds.setdefault(one_line(d.code, _LABEL_LIMIT) or one_line(d.message, _REMINDER_LIMIT), []).append(d)
    return "; ".join(f"{_lines_by_file(alike)} ({label})" for label, alike in kinds.items())


def _lines_by_file(diagnostics: Iterable[Diagnostic]) -> str:
    lines: dict[str, set[int]] = {}
    for diagnostic in diagnostics:
        lines.setdefault(file_or_cell(diagnostic.path, diagnostic.cell), set()).add(diagnostic.line)
    return ", ".join(f"{where}:{','.join(map(str, sorted(found)))}" for where, found in lines.items())


def some(items: Sequence[str]) -> str:
    more = len(items) - _PATHS_NAMED
    return ", ".join(items[:_PATHS_NAMED]) + (f" and {more} more" if more > 0 else "")


def _files(diagnostics: Sequence[Diagnostic]) -> str:
    files, checks = {d.path for d in diagnostics if d.line}, {d.message for d in diagnostics if not d.line}
    parts = [count(len(files), "file")] * bool(files or not checks) + [count(len(checks), "check")] * bool(checks)
    return " and ".join(parts)


def _place(diagnostic: Diagnostic) -> str:
    return f"{file_or_cell(diagnostic.path, diagnostic.cell)}:{diagnostic.line}:{diagnostic.column}"


def file_or_cell(path: str, cell: int | None) -> str:
    """What the line number of a place counts in."""
    return f"{escaped(path)} cell {cell}" if cell else escaped(path)


def escaped(text: str) -> str:
    """Replace unprintable characters with their escape sequences."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
