"""What `config/msbuild/late.targets` notes of each project in a build, and our record of each project's warnings."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cattrs
from attrs import frozen

from passive_lsp.core.diagnostic import Diagnostic
from passive_lsp.files.content import Stamp
from passive_lsp.system.state_dir import write_private

_RECORD = "findings.json"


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
