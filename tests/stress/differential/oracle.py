"""What the project's own checker says, and which of that is new. It uses none of the product's code."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.stress.differential.editor import is_generated, statements_in
from tests.support.agent import SERVERS

_TY_LINE = re.compile(r"^(\S+):(\d+):(\d+): (?:error|warning)\[([\w-]+)\] (.*)", re.MULTILINE)
_TSC_LINE = re.compile(r"^(\S+)\((\d+),(\d+)\): error TS(\d+): (.*)", re.MULTILINE)
_MEMBER = re.compile(r"\b(?:size|get)\b")
OLD, NEW, EITHER = "old", "new", "either"


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    code: str
    message: str
    source: str
    identity: tuple
    """Its statement's number, its code, and which argument or member it is about."""

    def __str__(self):
        return f"{self.path}:{self.line}:{self.column} {self.code} {self.message} | {self.source}"


class Verdict(NamedTuple):
    """The source files at one time, and the checker's findings in those that git does not ignore."""

    files: dict
    findings: list
    passed_over: set
    """The files that the checker does not read, such as `a.d.ts` beside `a.ts`."""


def run_checker(server, root, files):
    done = subprocess.run(_command(server), cwd=root, capture_output=True, text=True, check=False)
    rows = (_TY_LINE if server == "ty" else _TSC_LINE).findall(done.stdout)
    if done.returncode and not rows:
        raise RuntimeError(f"{done.args[0]} failed: {done.stdout}{done.stderr}")
    findings = []
    for path, line, column, code, message in rows:
        if not is_generated(path):
            source, before = _statement_at(files[path], int(line), int(column))
            identity = source.rpartition(" ")[2], code, before.count(","), len(_MEMBER.findall(before))
            findings.append(Finding(path, int(line), int(column), code, message, source, identity))
    read = done.stdout.splitlines()
    return Verdict(files, findings, {path for path in files if server != "ty" and str(root / path) not in read})


def _statement_at(text, line, column):
    """The statement that holds a place, and its text up to there."""
    offset = sum(map(len, text.splitlines(keepends=True)[: line - 1])) + column - 1
    found = next((one for one in statements_in(text) if offset <= one.end()), None)
    return (found[0], text[found.start() : offset]) if found else ("", "")


def _command(server):
    if server == "ty":
        return [shutil.which("ty", path=Path(sys.executable).parent), "check", "--output-format", "concise"]
    if server == "tsc":  # The program itself starts ten times as fast as the script that wraps it.
        return [next(SERVERS.glob("ts7/node_modules/@typescript/*/lib/tsc")), "--pretty", "false", "--listFiles"]
    return [SERVERS / "ts5/node_modules/.bin/tsc", "--pretty", "false", "--listFiles"]


def ages(now, start, earlier_starts, fixed):
    """Say of each finding in *now* whether it is `OLD` or `NEW`, or may fairly be called `EITHER`.

    *start* is the project without the agent's work. *earlier_starts* are what that was before git moved it.
    *fixed* are the identities of the old errors that were once gone while no new error could hide them.
    """
    had, has = (Counter(finding.identity for finding in one.findings) for one in (start, now))
    gone = [finding for finding in start.findings if has[finding.identity] < had[finding.identity]]

    def age(finding):
        if had[finding.identity] >= has[finding.identity]:
            is_copied = sum(finding.identity[0] in _statements(text) for text in now.files.values()) > 1
            if finding.identity in fixed or is_copied:
                return EITHER
            # Where git breaks a file that the agent has edited, the agent is told.
            is_brought = any(finding.identity not in {f.identity for f in one.findings} for one in earlier_starts)
            return EITHER if is_brought and now.files[finding.path] != start.files.get(finding.path) else OLD
        # The agent has taken an error out of this file, and put one in that reads the same.
        is_replacement = any(
            (old.code, old.message) == (finding.code, finding.message) and is_same_file(old.path, finding.path)
            for old in gone
        )
        return EITHER if had[finding.identity] or is_replacement else NEW

    def is_same_file(old, new):
        return old == new or bool(_statements(start.files[old]) & _statements(now.files[new]) and old not in now.files)

    return {finding: age(finding) for finding in now.findings}


def _statements(text):
    return set(re.findall(r"\bs\d+$", text, re.MULTILINE))
