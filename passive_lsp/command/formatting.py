"""A declared formatter: the lines that it would change, and the command that changes them."""

import asyncio
import shlex
import shutil
from bisect import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.server import FILES
from passive_lsp.command.driver import Command, Outcome
from passive_lsp.core.diagnostic import Diagnostic, search_finding, split_lines
from passive_lsp.core.diff import hunks
from passive_lsp.files.content import MODIFIED, Stamp, text_or_none
from passive_lsp.system.paths import relative_name

_MOST_COMPARED = 20  # files. Each takes a run of the formatter.
_LONGEST_SHOWN = 2000  # characters


async def with_lines_of_layout(command: Command, outcome: Outcome, files: Mapping[str, Stamp]) -> Outcome:
    """For a formatter that names only files, find the lines in those that were written last."""
    declared = command.resolved.server.declared
    if not (declared and declared.formatted) or command.resolved.copy_of:
        return outcome
    named = {d.path: d for d in outcome.findings if d.path in files and search_finding(declared.layout, d)}
    findings = list(outcome.findings)
    for path in sorted(named, key=lambda path: -files[path][MODIFIED])[:_MOST_COMPARED]:
        if lines := await _lines_changed(command, declared.formatted, named[path]):
            findings = [d for d in findings if d is not named[path]] + lines
    return evolve(outcome, findings=findings)


async def _lines_changed(command: Command, form: Sequence[str], finding: Diagnostic) -> list[Diagnostic]:
    file = command.resolved.workspace / finding.path
    output = await command.runner.run(_words(command, form, [finding.path]), file)
    if output.exit_code or not output.stdout:
        return []
    changed = await asyncio.to_thread(hunks, split_lines(text_or_none(file) or ""), split_lines(output.stdout))
    lines = {
        index + 1 for hunk in changed for index in hunk.before or (max(hunk.before.start - 1, 0), hunk.before.start)
    }
    return [evolve(finding, line=line, end_line=line, column=1, end_column=1) for line in sorted(lines)]


def formats_only(resolved: ResolvedServer) -> bool:
    """Whether it formats only the files that it is given."""
    return resolved.server.declared is not None and FILES in resolved.server.declared.mend


async def mend(resolved: ResolvedServer, paths: Sequence[str]) -> None:
    """Format these files. Raises `NoAnswer` or `OSError`."""
    assert resolved.server.declared
    command = Command.of(resolved)
    output = await command.runner.run(_words(command, resolved.server.declared.mend, paths, paths))
    if output.exit_code:
        raise output.failure()


def mending_command(resolved: ResolvedServer, paths: Sequence[str]) -> str:
    """The command for a shell in the workspace. Of very many files, it names the first."""
    assert resolved.server.declared
    command, folder = Command.of(resolved), relative_name(resolved.root, resolved.workspace)
    paths = paths[: bisect(list(accumulate(len(path) + 3 for path in paths)), _LONGEST_SHOWN)]
    program, *arguments = _words(command, resolved.server.declared.mend, paths, paths)
    if shutil.which(Path(program).name) == program:
        program = Path(program).name
    elif Path(program).is_relative_to(resolved.workspace):
        program = relative_name(Path(program), resolved.root)
    return f"cd {shlex.quote(folder)} && " * (folder != ".") + shlex.join([program, *arguments])


def _words(command: Command, form: Sequence[str], paths: Sequence[str], files: Sequence[str] = ()) -> list[str]:
    other = command.with_words([command.resolved.server.command[0], *form])
    return other.words(FILES, list(map(command.argument_for, paths)), files)
