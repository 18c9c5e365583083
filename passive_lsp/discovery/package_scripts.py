"""The scripts of `package.json`, as package managers and task runners run them."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import evolve
from wcmatch import fnmatch

from passive_lsp.discovery.launchers import launched
from passive_lsp.discovery.project import Project, strings, table
from passive_lsp.discovery.shell_scripts import follow_text
from passive_lsp.discovery.step import UNKNOWN, Step, all_options, split_options, values_of

MANAGERS = ("npm", "pnpm", "yarn", "bun", "nr")
TASK_RUNNERS = ("turbo", "lerna", "nx")
SEVERAL = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
_FOLDERS = "-C --dir --prefix --cwd"
_FILTERS = "-F --filter --workspace --scope --include"
_WITH_VALUE = f"{_FOLDERS} {_FILTERS} --shell --workspace-concurrency --concurrency --reporter --loglevel --exclude"
_PROGRAM_VERBS = ("exec", "dlx", "x")
_OWN_COMMANDS = ("install", "i", "ci", "add", "publish", "pack", "audit", "config", "version", "link", "update")


def read_manager(step: Step, project: Project) -> Iterator[Step]:
    is_npm = step.program == "npm"
    with_value = _WITH_VALUE + " -w" * is_npm
    options, words = split_options([word for word in step.words[1:] if word != "--run"], with_value)
    if words[:1] == ["workspace"]:
        options, words = [("--filter", "".join(words[1:2]))], words[2:]
    elif words[:1] == ["workspaces"]:
        options, words = split_options(words[2:] if words[1:2] == ["foreach"] else words[1:], with_value)
        options.append(("-r", ""))
    verb = words.pop(0) if words[:1] and words[0] in ("run", "run-script", *_PROGRAM_VERBS) else ""
    more, words = split_options(words, with_value)
    if is_npm and verb != "exec":  # npm keeps every option before `--` for itself.
        own, words, passed = all_options(words, with_value)
        more, words = more + own, words + passed
    options += more
    if not words or (not verb and words[0] in (*_OWN_COMMANDS, *("build", "test") * (step.program == "bun"))):
        return
    step = step.in_folder("/".join(values_of(options, _FOLDERS)))
    for folder in (folders := _chosen(options, step, project)):
        there = evolve(step, folder=folder)
        scripts = [] if verb in _PROGRAM_VERBS else _named(words[0], project.packages.nearest(folder), project)
        for name in scripts:
            yield from script_steps(name, [word for word in words[1:] if word != "--" or is_npm], there, project)
        if not scripts and (verb in _PROGRAM_VERBS or not (is_npm or (verb and len(folders) > 1))):
            yield from project.follow(launched(there, words))


def read_task_runner(step: Step, project: Project) -> Iterator[Step]:
    """Each task is taken for the members' script of that name."""
    words = [word for word in step.words[1:] if word not in ("-t", "--target", "--targets")]
    options, tasks, passed = all_options(
        words, f"{_WITH_VALUE} --cache-dir --log-order --output-logs --parallel --base"
    )
    tasks += [task for value in values_of(options, "--target --targets") for task in value.split(",")]
    workspace = project.packages.workspace_of(step.folder)
    top = workspace.top
    turbo = project.document(top / "turbo.json") or project.document(top / "turbo.jsonc")
    defined = table(turbo.get("tasks") or turbo.get("pipeline")) if step.program == "turbo" else {}

    def run(package: Path, task: str, arguments: Sequence[str]) -> Iterator[Step]:
        if not project.is_first(step.job or step.place, package, task, *arguments):  # Its cache would answer.
            return
        own = "//" if package == top else project.packages.name(package)
        for earlier in strings(table(defined.get(f"{own}#{task}") or defined.get(task)).get("dependsOn")):
            owner, _, name = earlier.rpartition("#")
            others = workspace.dependencies.get(package, []) if name.startswith("^") else [package]
            for other in [top] if owner == "//" else _matching(owner, top, project) if owner else others:
                yield from run(other, name.lstrip("^"), ())
        if task in project.packages.scripts(package):
            yield from script_steps(task, arguments, evolve(step, folder=package), project)

    members = _chosen([*options, ("-r", "")], evolve(step, folder=top), project)
    for task in (task.removeprefix("//#") for task in tasks if task not in ("run", "run-many", "affected")):
        for package in [top] * (f"//#{task}" in defined) + [one for one in members if one != top]:
            yield from run(package, task, passed)


def read_several(step: Step, project: Project) -> Iterator[Step]:
    """npm-run-all names scripts. concurrently takes commands, and `npm:NAME` for a script."""
    is_concurrently = step.program == "concurrently"
    _, words, _ = all_options(step.words[1:], "-n --names -c --prefix-colors --max-parallel" * is_concurrently)
    for word in words:
        if is_concurrently and not re.match(r"(npm|pnpm|yarn|bun):", word):
            yield from follow_text(word, step, project)
            continue
        pattern, *arguments = re.sub(r"^(npm|pnpm|yarn|bun):|\(!.*\)", "", word).split() or [""]
        for name in project.packages.scripts(project.packages.nearest(step.folder)):
            is_deeper = not is_concurrently and "**" not in pattern and name.count(":") != pattern.count(":")
            if fnmatchcase(name, pattern) and not is_deeper:
                yield from script_steps(name, [word for word in arguments if word != "--"], step, project)


def script_steps(name: str, arguments: Sequence[str], step: Step, project: Project) -> Iterator[Step]:
    package = project.packages.nearest(step.folder)
    scripts = project.packages.scripts(package)
    for own, text in ((f"pre{name}", ""), (name, shlex.join(arguments)), (f"post{name}", "")):
        if own in scripts:
            yield from follow_text(f"{scripts[own]} {text}", evolve(step, folder=package, script=own), project)


def _named(word: str, package: Path, project: Project) -> list[str]:
    """pnpm takes a regular expression between slashes."""
    scripts = project.packages.scripts(package)
    with suppress(re.error):
        if pattern := re.fullmatch("/(.+)/", word):
            return [name for name in scripts if re.search(pattern[1], name)]
    return [word] if word in scripts else []


def _chosen(options: Sequence[tuple[str, str]], step: Step, project: Project) -> list[Path]:
    """The folders in which these options make a command run."""
    packages, names = project.packages, {name for name, _ in options}
    filters = values_of(options, _FILTERS + " -w" * (step.program == "npm"))
    if not filters and names.isdisjoint(("-r", "--recursive", "--workspaces", "-ws")):
        return [packages.workspace_of(step.folder).top if names & {"-w", "--workspace-root"} else step.folder]
    members = packages.workspace_of(step.folder).members or [step.folder]
    wanted = [_matching(one, step.folder, project) for one in filters if not one.startswith("!")] or [members]
    chosen = {package for found in wanted for package in found}
    excluded = {
        package for one in filters if one.startswith("!") for package in _matching(one[1:], step.folder, project)
    }
    return [one for one in members if one not in excluded and one in chosen]


def _matching(selector: str, folder: Path, project: Project) -> list[Path]:
    """A selector of what has changed, or an unknown one, can come to mean any member."""
    packages, pattern = project.packages, re.sub(r"^\.{3}\^?|\^?\.{3}$|\[.*\]", "", selector)
    pattern = re.sub(r"\{([^,]*)\}", r"\1", pattern)  # pnpm puts a folder in braces.
    if not pattern or UNKNOWN in pattern:
        return packages.workspace_of(folder).members
    place = Path(os.path.normpath(folder / pattern)).as_posix()
    is_named = fnmatch.compile(pattern, flags=fnmatch.EXTMATCH | fnmatch.BRACE | fnmatch.FORCEUNIX).match
    found = [
        one
        for one in packages.workspace_of(folder).members
        if any(map(is_named, (packages.name(one), packages.name(one).rpartition("/")[2])))
        or fnmatchcase(one.as_posix(), place)
    ]
    return packages.workspace_of(folder).with_dependencies(found) if selector.endswith("...") else found
