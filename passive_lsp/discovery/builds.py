"""What must be built or generated before a check that reads types, and which packages cannot affect it."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from passive_lsp.catalog.server import ServerConfig
from passive_lsp.discovery.entries import build_entry
from passive_lsp.discovery.package_scripts import script_steps
from passive_lsp.discovery.project import Project, shipped_table, string, table
from passive_lsp.discovery.step import UNKNOWN, Step
from passive_lsp.discovery.tools import Call

_MOST_APPLICATIONS = 6
_SETTINGS = "tsconfig.json"


def with_builds(entry: ServerConfig, step: Step, earlier: Sequence[Step], project: Project, root: Path) -> ServerConfig:
    """*earlier* are the steps before it in its job. A check outside a job gets its dependencies' `build` scripts."""
    home = _home_of(step, project)
    workspace = project.packages.workspace_of(home)
    read = workspace.read_by(home)
    built = [package for package in read if package in workspace.used_as_built and package != home]
    if step.job and project.packages.is_built(home) and _settings_of(step) not in (None, home / _SETTINGS):
        built.append(home)  # Another project in it, such as its tests, may import it by its name.
    if not step.job:
        scripts = (script_steps("build", (), Step(folder=one, place=step.place + str(home)), project) for one in built)
        earlier = [*(one for steps in scripts for one in steps), *earlier]
    generators = [one for one in earlier if _is_generator(one) and one.folder.is_relative_to(step.folder)]
    steps = [*_implied_generators(home, read, project), *generators]
    steps += (needed := _needed(earlier, {*built, workspace.top}, project) if built else [])
    # A command may build every package below its folder.
    builders = {one.folder for one in (*needed, *[step] * (_is_build_mode(step) and home not in built))}
    lacks_builds = any(package not in builders and builders.isdisjoint(package.parents) for package in built)
    distinct = {(one.folder, one.words): one for one in steps if one.folder.is_relative_to(root)}.values()
    builds = (_placed(build_entry(one, root), one, project, root) for one in distinct)
    assert entry.declared
    entry = evolve(entry, declared=evolve(entry.declared, lacks_builds=lacks_builds))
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
    builds = [one for one in own if (is_build_step(one) or _emits(one)) and UNKNOWN not in "".join(one.words)]
    # Once the compiler has written a package's types, its bundles and its tests add nothing to them.
    needed, compiled = [], set[Path]()
    for one in builds:
        if (package := project.packages.nearest(_home_of(one, project))) not in compiled:
            needed.append(one)
            compiled.update([package] if _writes_types(one, package, project) else ())
    return needed


def _writes_types(step: Step, package: Path, project: Project) -> bool:
    if not (_emits(step) and (file := _settings_of(step)) and file.parent == package):
        return False
    options = table(project.document(file).get("compilerOptions"))
    declares = any(options.get(name) is True for name in ("declaration", "composite"))
    folder = string(options.get("declarationDir")) or (string(options.get("outDir")) if declares else "")
    output, sources = Path(os.path.normpath(package / folder)), package / (string(options.get("rootDir")) or "src")

    def is_compiled(entry: Path) -> bool:
        """A bundle of declarations may lie among them, but has no source of its name."""
        return (
            entry.is_relative_to(output)
            and (sources / entry.relative_to(output)).with_name(entry.name.replace(".d.", ".")).exists()
        )

    entries = project.packages.type_entries(package)
    return bool(folder and entries) and all(map(is_compiled, entries))


def _settings_of(step: Step) -> Path | None:
    """The settings of the first project that a call of a compiler names. It is None for any other step."""
    if (call := Call.of(step)) is None or call.tool.kind != "typescript":
        return None
    named = (step.in_folder(word).folder for word in call.arguments if not word.startswith("-"))
    found = next((one for one in named if one.suffix == ".json" or os.path.isfile(one / _SETTINGS)), step.folder)  # noqa: PTH113
    return found if found.suffix == ".json" else found / _SETTINGS


def _emits(step: Step) -> bool:
    return (call := Call.of(step)) is not None and call.matches(call.tool.is_build) and not call.refused_flag


def _is_build_mode(step: Step) -> bool:
    return (call := Call.of(step)) is not None and call.matches(call.tool.must_emit)


def _is_generator(step: Step) -> bool:
    return bool(step.called_as(shipped_table("builds")["generators"]))
