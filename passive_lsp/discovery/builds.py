"""What must be built or generated before a check that reads types, and which packages cannot affect it."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.server import ServerConfig
from passive_lsp.discovery.entries import build_entry
from passive_lsp.discovery.package_scripts import script_steps
from passive_lsp.discovery.project import Project, shipped_table
from passive_lsp.discovery.step import UNKNOWN, Step
from passive_lsp.discovery.tools import Call

_MOST_APPLICATIONS = 6


def with_builds(entry: ServerConfig, step: Step, earlier: Sequence[Step], project: Project, root: Path) -> ServerConfig:
    """*earlier* are the steps before it in its job. A check outside a job gets its dependencies' `build` scripts."""
    home = _home_of(step, project)
    workspace = project.packages.workspace_of(home)
    read = workspace.read_by(home)
    built = [package for package in read if package in workspace.used_as_built and package != home]
    if not step.job:
        scripts = (script_steps("build", (), Step(folder=one, place=step.place + str(home)), project) for one in built)
        earlier = [*(one for steps in scripts for one in steps), *earlier]
    generators = [one for one in earlier if _is_generator(one) and one.folder.is_relative_to(step.folder)]
    steps = [*_implied_generators(home, read, project), *generators]
    steps += _needed(earlier, {*built, workspace.top}, project) if built else ()
    distinct = {(one.folder, one.words): one for one in steps if one.folder.is_relative_to(root)}.values()
    builds = (_placed(build_entry(one, root), one, project, root) for one in distinct)
    return _placed(entry, step, project, root, tuple(builds))


def is_build_step(step: Step) -> bool:
    return bool(step.called_as(shipped_table("builds")["builders"])) or _is_generator(step)


def _home_of(step: Step, project: Project) -> Path:
    """Its folder, or the member of a workspace whose settings it is pointed at."""
    package = project.packages.nearest(call.project) if (call := Call.of(step)) else step.folder
    return package if package in project.packages.workspace_of(step.folder).members else step.folder


def _placed(
    entry: ServerConfig, step: Step, project: Project, root: Path, builds: tuple[ServerConfig, ...] = ()
) -> ServerConfig:
    home, depth = _home_of(step, project), len(root.parts)
    workspace = project.packages.workspace_of(home)
    needed = {one.parts[:length] for one in workspace.read_by(home) for length in range(depth, len(one.parts) + 1)}
    others = (one.parts for one in workspace.members if one.parts not in needed and one.parts[:depth] == root.parts)
    unaffected_by = tuple("/".join([*parts[depth:], ""]) for parts in others)
    assert entry.declared
    return evolve(entry, declared=evolve(entry.declared, builds=builds, unaffected_by=unaffected_by))


def _implied_generators(home: Path, read: Sequence[Path], project: Project) -> Iterator[Step]:
    """A package with many applications inside it has them as test data, and does not check their types."""
    own, generators = project.packages.nearest(home), shipped_table("builds")["generators"]
    inside = (one for one in read if one.parts[: len(home.parts)] == home.parts)
    steps = [
        Step(words=tuple(command.split()), folder=package)
        for package in dict.fromkeys([own, *inside])
        for command, dependency in generators.items()
        if dependency in project.packages.declared(package)
    ]
    return (step for step in steps if step.folder == own or len(steps) <= _MOST_APPLICATIONS)


def _needed(earlier: Sequence[Step], packages: Collection[Path], project: Project) -> list[Step]:
    """If any part of these packages' builds is unknown, no part is run, since half a build would give false errors."""
    own = [one for one in earlier if project.packages.nearest(_home_of(one, project)) in packages]
    harmless = (*shipped_table("builds")["harmless"], "rm", "mkdir", "echo", "chmod")
    unknown = (one for one in own if not (is_build_step(one) or one.called_as(harmless) or Call.of(one)))
    if any(one.script.partition(":")[0] == "build" for one in unknown):
        return []
    return [one for one in own if (is_build_step(one) or _emits(one)) and UNKNOWN not in "".join(one.words)]


def _emits(step: Step) -> bool:
    return (call := Call.of(step)) is not None and call.matches(call.tool.is_build) and not call.refused_flag


def _is_generator(step: Step) -> bool:
    return bool(step.called_as(shipped_table("builds")["generators"]))
