"""MSBuild's files: what `dotnet build` builds, and what `config/msbuild/late.targets` records of each project.

Beside those records lies ours of each project's warnings.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree as ET

import cattrs
from attrs import frozen

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.files.content import Stamp, stamp_of, text_or_none
from passive_lsp.files.walker import entries_of
from passive_lsp.system.state_dir import write_private

_SOLUTIONS, _PROJECTS = (".sln", ".slnx"), (".csproj", ".fsproj")
_IMPLICIT = (
    "Directory.Build.props", "Directory.Build.targets", "Directory.Build.rsp", "Directory.Packages.props",
    "Directory.Solution.props", "Directory.Solution.targets",
)  # fmt: skip
_LISTED_PROJECT = re.compile(r'"([^"\n]+\.\w+proj)"', re.IGNORECASE)
_RECORD = "findings.json"


def targets_in(root: Path) -> list[Path]:
    """The solutions in this folder, or else its projects."""
    names = sorted(entries_of(str(root)))
    solutions, projects = ([root / n for n in names if n.lower().endswith(kind)] for kind in (_SOLUTIONS, _PROJECTS))
    return solutions or projects


def projects_of(root: Path) -> list[Path]:
    return [file for file in _build_files(root) if file.suffix.lower() in _PROJECTS]


def _build_files(root: Path) -> list[Path]:
    found: dict[Path, None] = {}
    waiting, folders = targets_in(root), set[Path]()
    while waiting:
        file = waiting.pop()
        if file not in found and (stamp := stamp_of(file, follow_links=True)):
            found[file] = None
            new_folders = set(file.parents) - folders
            folders |= new_folders
            waiting += [*_named_in(file, stamp), *(folder / name for folder in new_folders for name in _IMPLICIT)]
    return list(found)


@lru_cache(maxsize=4096)
def _named_in(file: Path, stamp: Stamp) -> tuple[Path, ...]:
    """The projects and other build files that this one names."""
    text = text_or_none(file) or ""
    if file.suffix.lower() in _SOLUTIONS:
        return _paths(file.parent, _LISTED_PROJECT.findall(text))
    try:
        project = ET.fromstring(text)
    except ET.ParseError:
        return ()
    named = [one.get("Project", "") for one in project.iterfind(".//{*}Import")]
    named += [one.get("Include", "") for one in project.iterfind(".//{*}ProjectReference")]
    return _paths(file.parent, ";".join(named).split(";"))


def _paths(folder: Path, names: Iterable[str]) -> tuple[Path, ...]:
    """A name with any other property in it is not followed."""
    plain = (re.sub(r"\$\(MSBuild(ThisFile|Project)Directory\)", "./", name).strip() for name in names)
    return tuple(Path(os.path.normpath(folder / name.replace("\\", "/"))) for name in plain if name)


@frozen
class Compilation:
    """One project whose build got as far as the compiler, for all its target frameworks."""

    project: Path
    sources: Sequence[str]
    has_passed: bool
    is_up_to_date: bool
    """The compiler had no need to run, and so repeated no warnings."""
    _record: Path

    def record(self, findings: Sequence[Diagnostic], stamps: Mapping[str, Stamp]) -> None:
        write_private(
            self._record,
            json.dumps({"stamps": stamps, "findings": cattrs.unstructure(findings, list[Diagnostic])}).encode(),
        )

    def recalled(self) -> list[Diagnostic]:
        return cattrs.structure(json.loads(self._record.read_bytes())["findings"], list[Diagnostic])


def compilations(folder: Path) -> Iterator[Compilation]:
    for notes in sorted(folder.glob("run/*")):
        lists = list(notes.glob("**/sources"))
        lines = [line for one in lists for line in one.read_text("utf-8-sig", "replace").split("\n") if line]
        passed, compiled = ([one.with_name(name).exists() for one in lists] for name in ("passed", "compiled"))
        record = folder / "projects" / notes.name / _RECORD
        is_up_to_date = all(passed) and not any(compiled) and record.exists()
        yield Compilation(Path(lines[0]), lines[1:], all(passed), is_up_to_date, record)


def forget_outdated(folder: Path, files: Mapping[str, Stamp]) -> None:
    """MSBuild misses a source that is replaced by an older file. Without its record, a project is compiled anew."""
    for record in folder.glob(f"projects/*/{_RECORD}"):
        try:
            stored = json.loads(record.read_bytes())
            cattrs.structure(stored["findings"], list[Diagnostic])
            is_current = all(files.get(path) == tuple(stamp) for path, stamp in stored["stamps"].items())
        except (ValueError, KeyError, TypeError, cattrs.BaseValidationError):
            is_current = False
        if not is_current:
            record.unlink()
