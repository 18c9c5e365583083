"""Whose change has caused a new problem, where several authors' changes were checked together.

The baseline already takes out what other people's changes do to the lines that were there before. It cannot speak for
the lines that the conversation wrote, nor tell its own changes from those of unknown author.
"""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from passive_lsp.core.authors.attribution import Attribution
from passive_lsp.core.authors.change_log import Step
from passive_lsp.core.changed_symbols import WORD, mentions, module_names
from passive_lsp.core.diagnostic import Author, Diagnostic, DiagnosticKind, FileDiagnostics
from passive_lsp.core.edits import has_no_texts

_QUOTED = re.compile(r"[`'\"\u2018]([\w.:]+)")


class Blame(NamedTuple):
    """Who caused a problem, and whether it is so plainly another's matter that the model need not hear of it."""

    author: Author
    is_muted: bool = False


def blame(
    attribution: Attribution,
    diagnostic: Diagnostic,
    report: FileDiagnostics,
    span: tuple[int, int],
    *,
    is_baseline_exact: bool,
) -> Blame:
    """The problem appeared after step `span[0]`, and by step `span[1]`."""
    if attribution.is_all_own:
        return Blame(Author.OWN)
    earlier = {step: view.author for step, view in attribution.views.items() if step.number <= span[1]}
    suspects = {step: author for step, author in earlier.items() if step.number > span[0]}
    is_own_line = attribution.edits.wrote(diagnostic.path, diagnostic.text_line)
    if not is_own_line and all(author is Author.OTHER for author in suspects.values()):
        suspects = earlier  # A file that nobody edited may be checked long after the step that broke it.
    authors = set(suspects.values())
    if authors <= {Author.OWN}:
        return Blame(Author.OWN)
    is_subtracted = is_baseline_exact and not is_own_line
    line = report.line_of(diagnostic).strip()
    words = _words_of(diagnostic, report)

    def wrote(step: Step) -> bool:
        return step.change.path == diagnostic.path and line in step.written_lines

    def is_suspect_unread(step: Step) -> bool:
        """Another's change to an input may be the cause, if its texts were not stored and so cannot clear it."""
        if not (step.is_input and has_no_texts(step.change)) or suspects[step] is Author.OWN:
            return False
        is_same_type = PurePosixPath(step.change.path).suffix == PurePosixPath(diagnostic.path).suffix
        return is_same_type or mentions(report.text or "", module_names(step.change.path))

    def touches(step: Step) -> bool:
        may_cause = not (is_subtracted and suspects[step] is Author.OTHER)
        return wrote(step) or (may_cause and (is_suspect_unread(step) or not words.isdisjoint(step.redefined_names)))

    # Within one scan the order is unknown, so whoever wrote the line answers for it.
    cause = max(filter(touches, suspects), key=lambda step: (step.number, wrote(step)), default=None)
    if cause is None and not is_subtracted:
        cause = next((step for step in reversed(suspects) if step.change.path == diagnostic.path), None)
    if cause is not None and is_suspect_unread(cause):
        return Blame(Author.UNKNOWN)
    if cause is not None:
        # In a file that the conversation created, the baseline takes every line for its own.
        is_theirs = wrote(cause) or diagnostic.kind is DiagnosticKind.SYNTAX or not (is_own_line or is_baseline_exact)
        return Blame(suspects[cause], is_muted=suspects[cause] is Author.OTHER and is_theirs)
    if Author.UNKNOWN in authors:
        return Blame(Author.UNKNOWN)
    if Author.OWN in authors or is_subtracted:
        return Blame(Author.OWN)
    return Blame(Author.OTHER, is_muted=not attribution.edits.changes)


def remade_by(
    reversals: list[tuple[Step, Step]], diagnostic: Diagnostic, report: FileDiagnostics, since: int
) -> Step | None:
    """The step that brought a problem back, if it was mended after step *since*."""
    line, words = report.line_of(diagnostic).strip(), _words_of(diagnostic, report)
    for step, undone in reversed(reversals):
        is_on_line = step.change.path == diagnostic.path and line in step.written_lines & undone.removed_lines
        if undone.number > since and (is_on_line or words & step.redefined_names & undone.redefined_names):
            return step
    return None


def _words_of(diagnostic: Diagnostic, report: FileDiagnostics) -> set[str]:
    return {*WORD.findall(report.code_near(diagnostic)), *WORD.findall(" ".join(_QUOTED.findall(diagnostic.message)))}
