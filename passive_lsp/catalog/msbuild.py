"""Reads as much of MSBuild's files as tells what `dotnet build` builds, and what code of the project's it runs."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from xml.etree import ElementTree as ET

from attrs import frozen

from passive_lsp.catalog.trust.approvals import TrustRequest
from passive_lsp.core.render import escaped
from passive_lsp.files.content import Stamp, stamp_of, text_or_none
from passive_lsp.files.walker import entries_of
from passive_lsp.system.paths import relative_name

_SOLUTIONS, _PROJECTS = (".sln", ".slnx"), (".csproj", ".fsproj")
_IMPLICIT = (
    "Directory.Build.props", "Directory.Build.targets", "Directory.Build.rsp", "Directory.Packages.props",
    "Directory.Solution.props", "Directory.Solution.targets",
)  # fmt: skip
_LISTED_PROJECT = re.compile(r'"([^"\n]+\.\w+proj)"', re.IGNORECASE)
# The elements that hold build steps, or say where to find steps or programs.
_RUNS_CODE = re.compile(
    r"Target|UsingTask|Import|Sdk|Analyzer|P(re|ost)BuildEvent|OtherFlags|CompilerResponseFile"
    r"|\w*(Targets|Props)(Path)?|\w+Tool(Exe|Path)|\w+CompilerPath|MSBuild\w+Path",
    re.IGNORECASE,
)


@frozen
class _BuildFile:
    """What one file adds to a build."""

    steps: tuple[str, ...] = ()
    names: tuple[Path, ...] = ()
    """The projects and other build files that it names."""


def targets_in(root: Path) -> list[Path]:
    """The solutions in this folder, or else its projects."""
    names = sorted(entries_of(str(root)))
    solutions, projects = ([root / n for n in names if n.lower().endswith(kind)] for kind in (_SOLUTIONS, _PROJECTS))
    return solutions or projects


def projects_of(root: Path) -> list[Path]:
    return [file for file in _build_files(root) if file.suffix.lower() in _PROJECTS]


def build_steps(root: Path, what: str) -> TrustRequest | None:
    """It covers the steps alone, so that a new source file, package or plain project needs no new approval."""
    if not (targets := targets_in(root)):
        return None
    files = _build_files(root)
    steps = sorted({step for one in files.values() for step in one.steps})
    description = f"{what} of {', '.join(target.name for target in targets)}"
    if with_steps := sorted(relative_name(file, root) for file, one in files.items() if one.steps):
        description += f", with the build steps in {', '.join(with_steps)}"
    return TrustRequest(escaped(description), sha256(ascii((what, steps)).encode()).hexdigest())


def _build_files(root: Path) -> dict[Path, _BuildFile]:
    found: dict[Path, _BuildFile] = {}
    waiting, folders = targets_in(root), set[Path]()
    while waiting:
        file = waiting.pop()
        if file not in found and (stamp := stamp_of(file, follow_links=True)):
            found[file] = _read(file, stamp)
            new_folders = set(file.parents) - folders
            folders |= new_folders
            waiting += [*found[file].names, *(folder / name for folder in new_folders for name in _IMPLICIT)]
    return found


@lru_cache(maxsize=4096)
def _read(file: Path, stamp: Stamp) -> _BuildFile:
    text = text_or_none(file)
    if text is not None and file.suffix.lower() in _SOLUTIONS:
        return _BuildFile(names=_paths(file.parent, _LISTED_PROJECT.findall(text)))
    try:
        project = ET.fromstring(text or "")
    except ET.ParseError:
        return _BuildFile(steps=(repr(stamp) if text is None else text,))
    named = [one.get("Project", "") for one in project.iterfind(".//{*}Import")]
    named += [one.get("Include", "") for one in project.iterfind(".//{*}ProjectReference")]
    return _BuildFile(tuple(_steps(project)), _paths(file.parent, ";".join(named).split(";")))


def _steps(project: ET.Element) -> Iterator[str]:
    yield from (sdk for sdk in project.get("Sdk", "").split(";") if not re.fullmatch(r"(Microsoft\.NET\.[\w.]+)?", sdk))
    for element in project.iter():
        text = " ".join(ET.tostring(element, encoding="unicode").split())
        is_generator = element.tag.endswith("ProjectReference") and "outputitemtype" in text.lower()
        if is_generator or _RUNS_CODE.fullmatch(element.tag.rpartition("}")[2]):
            yield text


def _paths(folder: Path, names: Iterable[str]) -> tuple[Path, ...]:
    """A name with any other property in it is not followed."""
    plain = (re.sub(r"\$\(MSBuild(ThisFile|Project)Directory\)", "./", name).strip() for name in names)
    return tuple(Path(os.path.normpath(folder / name.replace("\\", "/"))) for name in plain if name)
