"""Every step that a project declares, from the strongest source to the weakest."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.markers import marked
from passive_lsp.discovery import (
    angular,
    github,
    gitlab,
    just,
    launchers,
    make,
    nox,
    package_scripts,
    pre_commit,
    shell_scripts,
    tasks,
    tox,
)
from passive_lsp.discovery.project import Project, Reader, shipped_table
from passive_lsp.discovery.step import Step
from passive_lsp.discovery.tools import Call, KnownTool
from passive_lsp.files.walker import entries_of

_READERS: dict[str, Reader] = {
    **dict.fromkeys(("make", "gmake"), make.read_make),
    "ng": angular.read_ng,
    "just": just.read_just,
    "tox": tox.read_tox,
    "nox": nox.read_nox,
    **dict.fromkeys(pre_commit.PROGRAMS, pre_commit.read_pre_commit),
    **dict.fromkeys(package_scripts.MANAGERS, package_scripts.read_manager),
    **dict.fromkeys(package_scripts.TASK_RUNNERS, package_scripts.read_task_runner),
    **dict.fromkeys(package_scripts.SEVERAL, package_scripts.read_several),
    **dict.fromkeys(shell_scripts.SHELLS, shell_scripts.read_script),
}
_CHECKING_SCRIPT = re.compile(
    r"(?!.*(fix|write|watch|staged))"
    r"((lint|check|type-?check)([:_-].*)?|(format|fmt|prettier)[:_-]check|test:(types|lint)|knip|vet|mypy)"
)
_SHOWS_CHANGES = re.compile(r"git (diff\S* .*--(exit-code|quiet)|status (--porcelain|-s))")
_MOST_FOLDERS = 200


def reader_of(step: Step) -> Reader | None:
    if step.called_as(shipped_table("launchers")):
        return launchers.read_launcher
    if step.called_as(shipped_table("tasks")):
        return tasks.read_task
    if step.program == "node" and step.words[1:2] == ("--run",):
        return package_scripts.read_manager
    is_path = "/" in step.words[0] and Call.of(step) is None
    return _READERS.get(step.program) or (shell_scripts.read_script if is_path else None)


def enforced_steps(project: Project) -> Iterator[Step]:
    """Those of CI and of pre-commit."""
    for _, job in groupby([*github.workflow_steps(project), *gitlab.pipeline_steps(project)], lambda step: step.job):
        steps = list(job)
        # A job that goes on to commit the changes does not fail on them.
        commits = any(re.match(r"git (commit|push)", step.text) for step in steps)
        last = max((at for at, step in enumerate(steps) if _SHOWS_CHANGES.match(step.text) and not commits), default=0)
        yield from (evolve(step, fails_on_changes=True) if at < last else step for at, step in enumerate(steps))
    yield from pre_commit.hook_steps(project)


def checking_scripts(folders: Iterable[Path], project: Project) -> Iterator[list[Step]]:
    """The steps of each script, target or recipe whose name says that it checks."""
    for folder in folders:
        start = Step(folder=folder)
        for name in filter(_CHECKING_SCRIPT.fullmatch, project.packages.scripts(folder)):
            step = evolve(start, place=f"{project.name_of(folder / 'package.json')}: {name}")
            yield list(package_scripts.script_steps(name, (), step, project))
        for program, names in (("make", make.NAMES), ("just", just.NAMES)):
            file = next((folder / name for name in names if project.text(folder / name)), None)
            targets = re.findall(r"(?m)^@?([\w-]+)[^\n:=]*:(?!=)", project.text(file) or "") if file else ()
            for name in filter(_CHECKING_SCRIPT.fullmatch, dict.fromkeys(targets)):
                step = evolve(start, words=(program, name), place=f"{project.name_of(file or folder)}: {name}")
                yield list(project.follow(step))


def settings_steps(tool: KnownTool, folder: Path, project: Project) -> Iterator[Step]:
    for marker in tool.settings:
        if marked([folder], [marker]):
            step = Step(folder=folder, place=project.name_of(folder / marker))
            yield from shell_scripts.follow_text(tool.by_settings, step, project)
            return


def project_folders(root: Path, project: Project) -> list[Path]:
    """Where scripts and settings are looked for: the workspace, its packages, and its own folders."""
    names = sorted(name for name, is_folder in entries_of(str(root)).items() if is_folder and name[0] != ".")
    own = [root / name for name in names[:_MOST_FOLDERS] if name != "node_modules"]
    members = (one for one in project.packages.workspace_of(root).members if one.is_relative_to(root))
    return list(dict.fromkeys([root, *members, *(one for one in own if not (one / ".git").exists())]))
