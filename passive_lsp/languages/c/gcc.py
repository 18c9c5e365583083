"""GCC's own answer to Clang's errors, in a project that GCC builds.

Clang lacks some of GCC's extensions and headers, such as nested functions and `omp.h`.
"""

import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import frozen

from passive_lsp.command.process import CommandRunner
from passive_lsp.languages.c.compile_database import CompileCommand
from passive_lsp.source import NoAnswer

# The language itself defines these errors, unless a name is a compiler's own. Warnings are the review's matter.
_SAME_IN_BOTH = re.compile(
    r"(no_member\w*|undeclared_var_use\w*|typecheck_call_too_\w+|ovl_no_viable\w+|member_decl_does_not_match\w*"
    r"|-W(?!implicit-function-declaration)[^:]+): (?!.*'_)"
)
_WRITES = re.compile(r"-(M|Wp,-M|o|save-temps|fdump-|fdeps-|fmodule|-?coverage|ftest-coverage|time).*")
_WRITES_NEXT_WORD = re.compile(r"-(o|M[FTQ]|aux-info|dumpdir|dumpbase)")
_GAVE_UP = re.compile(r"compilation terminated|internal compiler error")
_NEAR = 2  # lines. The two compilers may put an error on different lines of one statement.


def may_be_clangs_own(code: str, message: str) -> bool:
    return not _SAME_IN_BOTH.match(f"{code}: {message}")


@frozen
class GccAnswer:
    """What GCC said of one file, having found every header."""

    has_passed: bool
    lines: frozenset[int]
    """The lines that its messages name."""
    errors: Mapping[int, str]
    """The message of an error, by its line."""

    def refuted(self, errors: set[int]) -> set[int]:
        """Those of these lines on which only Clang finds fault. If GCC fails somewhere else, it refutes none."""
        if self.has_passed:
            return errors - self.lines
        shared = {line for line in errors if any(abs(line - other) <= _NEAR for other in self.lines)}
        return errors - shared if shared else set()


async def ask_gcc(command: CompileCommand, path: str, variables: Mapping[str, str]) -> GccAnswer | None:
    """Run the command so that it writes nothing. *path* is its source file or a header. None if it gave no answer."""
    compiler, *arguments = _only_reading(command)
    if not (program := shutil.which(compiler, path=variables.get("PATH"))):
        return None
    runner = CommandRunner(Path(command.directory), {**variables, "LC_ALL": "C"})
    with TemporaryDirectory() as scratch:  # GCC puts its other outputs beside this one.
        try:
            output = await runner.run([program, *arguments, "-fsyntax-only", "-o", f"{scratch}/unit.o"])
        except NoAnswer:
            return None
    if _GAVE_UP.search(output.stderr):
        return None
    place = rf"(?m)(?:^|[ /\\]){re.escape(Path(path).name)}:(\d+)"
    errors = {int(line): message for line, message in re.findall(rf"{place}[:\d]* error: (.*)", output.stderr)}
    return GccAnswer(output.exit_code == 0, frozenset(map(int, re.findall(place, output.stderr))), errors)


def _only_reading(command: CompileCommand) -> Iterator[str]:
    words = iter(command.compiler_words())
    for word in words:
        if _WRITES_NEXT_WORD.fullmatch(word):
            next(words, "")
        elif not _WRITES.fullmatch(word):
            yield word
