"""The hooks in `.pre-commit-config.yaml`. `config/checks/hooks.toml` says what the published ones run."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from attrs import evolve

from passive_lsp.discovery.project import Project, is_true, listed, shipped_table, string, strings, table
from passive_lsp.discovery.step import SELECTED, Selection, Step, all_options, values_of

PROGRAMS = ("pre-commit", "pre_commit", "prek")
_FILE = ".pre-commit-config.yaml"
_USUAL_STAGES = ("pre-commit", "commit", "pre-push", "push")
_WITHOUT_ENVIRONMENT = ("system", "script", "unsupported", "unsupported_script")


def hook_steps(project: Project) -> Iterator[Step]:
    yield from _of_config(project.top / _FILE, Step(folder=project.top), _USUAL_STAGES, [], project)


def read_pre_commit(step: Step, project: Project) -> Iterator[Step]:
    """A run in CI, which can ask for another stage or file."""
    options, words, _ = all_options(step.words[1:], "-c --config --hook-stage --stage --from-ref --to-ref --color")
    if words[:1] in (["run"], []):
        file = step.folder / [_FILE, *values_of(options, "-c --config")][-1]
        stages = tuple(values_of(options, "--hook-stage --stage")) or _USUAL_STAGES
        start = Step(folder=project.top, via=step.via, may_fail=step.may_fail)
        yield from _of_config(file, start, stages, words[1:2], project)


def _of_config(file: Path, start: Step, stages: tuple[str, ...], only: list[str], project: Project) -> Iterator[Step]:
    config = project.document(file)
    for repository in map(table, listed(config.get("repos"))):
        for given in map(table, listed(repository.get("hooks"))):
            name, is_local = string(given.get("id")), repository.get("repo") == "local"
            hook = {**({} if is_local else shipped_table("hooks")["hooks"].get(name, {})), **given}
            own_stages = strings(hook.get("stages")) or strings(config.get("default_stages"))
            if (own_stages and set(stages).isdisjoint(own_stages)) or (
                only and only[0] not in (name, hook.get("alias"))
            ):
                continue
            step = evolve(start, place=f"{project.name_of(file)}: {name}", via=(), fails_on_changes=True)
            if not (is_local or hook.get("language") in _WITHOUT_ENVIRONMENT):
                step = _pinned(step, repository, strings(hook.get("additional_dependencies")))
            try:
                entry = [] if hook.get("language") in ("pygrep", "fail") else shlex.split(string(hook.get("entry")))
                step = evolve(step, selection=_selection(hook, config))
            except (ValueError, re.error) as error:
                project.complain(file, f"the hook {name}: {error}")
                continue
            files = [SELECTED] * is_true(hook.get("pass_filenames", True))
            if entry:
                yield from project.follow(step.running([*entry, *strings(hook.get("args")), *files]))
            else:
                yield step.running([f"hook:{name}"])


def _selection(hook: Mapping[str, Any], config: Mapping[str, Any]) -> Selection:
    patterns, excluded = (
        tuple(filter(None, (string(part.get(key)) for part in (config, hook)))) for key in ("files", "exclude")
    )
    excluded += tuple(f"{re.escape(suffix)}$" for suffix in _suffixes(strings(hook.get("exclude_types"))))
    for pattern in (*patterns, *excluded):
        re.compile(pattern)
    groups = [_suffixes([tag]) for tag in strings(hook.get("types"))] + [_suffixes(strings(hook.get("types_or")))]
    known = [set(group) for group in groups if group]
    suffixes = tuple(sorted(set.intersection(*known))) or ("/",) if known else ()  # No name ends with a slash.
    return Selection(patterns=patterns, excluded=excluded, suffixes=suffixes)


def _suffixes(tags: list[str]) -> list[str]:
    """Most of pre-commit's tags are a suffix. It is empty if one of them says nothing about the name."""
    named = shipped_table("hooks")["tags"]
    groups = [named.get(tag, [f".{tag}"]) for tag in tags]
    return [suffix for group in groups for suffix in group] if all(groups) else []


def _pinned(step: Step, repository: Mapping[str, Any], additions: list[str]) -> Step:
    """pre-commit keeps an environment for each repository, revision and list of further packages."""
    import sqlite3

    home = os.environ.get("PRE_COMMIT_HOME") or f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/pre-commit"
    database = Path(os.path.abspath(os.path.expanduser(home)), "db.db")  # noqa: PTH100, PTH111 - Path's can raise
    name, revision = string(repository.get("repo")), string(repository.get("rev"))
    key, folders = f"{name}:{','.join(additions)}" if additions else name, list[Path]()
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as store:
        for (path,) in store.execute("SELECT path FROM repos WHERE repo = ? AND ref = ?", (key, revision)):
            folders += sorted(folder for name in ("bin", "Scripts") for folder in Path(path).glob(f"*env-*/{name}"))
    return evolve(step, pin=revision, program_folders=tuple(folders), is_isolated=not additions)
