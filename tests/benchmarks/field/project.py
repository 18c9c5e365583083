"""What the benchmark must know of a project: how its authors set it up, and what their CI runs."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from attrs import field, frozen

from tests.benchmarks.common.judge import Finding


@frozen
class Check:
    """One command of the project's CI. The shell runs it in the project's root."""

    command: str
    read: Callable[[str, Path], list[Finding]] | None = None
    """Finds the problems in its output. With None, only its exit code counts."""
    unreached: Callable[[str, Path], list[str]] = lambda output, root: []
    """The files that it did not get to, because of errors elsewhere."""
    checks_types: bool = False
    """It is a type checker or a compiler, whose new errors are due in the next turn."""
    is_static: bool = True
    """Tests and bundlers are not. They are no part of the rival, but their failure does justify a held stop."""
    is_judge: bool = True
    is_timed: bool = True
    """These differ where a user would keep a cache that can hide errors, while CI starts without one."""


@frozen
class Replacement:
    """An edit that is written out, for what the generated ones cannot do."""

    kind: str
    path: str
    old: str
    new: str


@frozen(kw_only=True)
class Project:
    name: str
    checked_by: str
    """For the tables."""
    prepare: Callable[[Path], None]
    """Fills an empty folder with the release, and installs what its instructions for contributors say."""
    checks: tuple[Check, ...]
    sources: tuple[str, ...]
    """Globs for the files that its authors wrote. They are counted, and searched for a function's users."""
    edited: tuple[str, ...]
    """Globs for those of them that are edited."""
    extra_edits: tuple[Replacement, ...] = ()
    releases: Mapping[str, Callable[[], Path]] = field(factory=dict)
    """For a set of edits, what fetches the other release that its real edits come from."""
    environment: Callable[[Path], dict[str, str]] = lambda root: {}
    """What a contributor's shell has set. `PATH` is put before the usual one."""
    ignored: tuple[str, ...] = ()
    """What its repository ignores, where the release lacks the `.gitignore`."""
    is_monorepo: bool = False
    line_slack: int = 0
    """How many lines a report may be off, where the server is another compiler than the one in CI."""


def matching(pattern, *, folder=""):
    """Reads lines with the groups `path`, `line` and `message`, and perhaps `severity` and `code`.

    A formatter's pattern has only `path`, and its findings are about the whole file.
    The severity is `error` for what fails the command, so the pattern gives one only where some findings do not.
    """

    def read(output, root):
        findings = []
        for found in map(re.Match.groupdict, re.finditer(pattern, output, re.MULTILINE)):
            file = (root / folder / found["path"]).resolve()
            if file.is_relative_to(root):
                severity = "warning" if (found.get("severity") or "").lower().startswith("warn") else "error"
                place = file.relative_to(root).as_posix(), int(found.get("line") or 0), 1
                findings.append(Finding(*place, severity, found.get("code") or "", found.get("message") or ""))
        return findings

    return read
