"""GitLab's `.gitlab-ci.yml`, with the local files that it includes."""

import re
from collections.abc import Iterator, Mapping
from glob import glob
from itertools import islice
from pathlib import Path
from typing import Any

from passive_lsp.discovery.project import Project, is_true, listed, string, strings, table
from passive_lsp.discovery.shell_scripts import follow_text
from passive_lsp.discovery.step import Step

_FILE = ".gitlab-ci.yml"
_NO_JOBS = ("default", "include", "stages", "variables", "workflow")
_NO_CHANGE = re.compile(r"\$CI_COMMIT_TAG( =~.*)?|\$CI_PIPELINE_SOURCE == .(schedule|web).|tags|schedules|web")
_MOST_LEVELS, _MOST_LINES = 4, 2000


def pipeline_steps(project: Project) -> Iterator[Step]:
    pipeline = _with_includes(project.top / _FILE, project, {})
    for name in pipeline:
        job = {} if name.startswith(".") or name in _NO_JOBS else _extended(pipeline, name, 0)
        if "script" not in job or not _runs_on_changes(job):
            continue
        before = {**pipeline, **table(pipeline.get("default")), **job}.get("before_script")
        variables = {**table(pipeline.get("variables")), **table(job.get("variables"))}
        env = {key: string(table(value).get("value", value)) for key, value in variables.items()}
        step = Step(
            folder=project.top,
            env={"CI_PROJECT_DIR": str(project.top), "CI": "true", **env},
            place=f"{_FILE}: {name}",
            job=f"{_FILE}: {name}",
            may_fail=is_true(job.get("allow_failure")),
        )
        lines = islice(_lines([before, job["script"]], pipeline, 0), _MOST_LINES)
        yield from follow_text("\n".join(lines), step, project, options="-eo pipefail")


def _with_includes(file: Path, project: Project, seen: dict[Path, None]) -> dict[str, Any]:
    seen[file] = None
    own, merged = project.document(file), dict[str, Any]()
    for entry in listed(own.get("include")):
        name = string(table(entry).get("local", entry))
        if not name or "://" in name:
            project.complain(file, "it includes a file from outside the repository")
            continue
        for included in sorted(glob(name.lstrip("/"), root_dir=project.top, recursive=True)):  # noqa: PTH207
            if project.top / included not in seen:
                merged |= _with_includes(project.top / included, project, seen)
    return merged | dict(own)


def _extended(pipeline: Mapping[str, Any], name: str, level: int) -> dict[str, Any]:
    job = table(pipeline.get(name))
    parents = strings(job.get("extends")) if level < _MOST_LEVELS else ()
    parts = [*(_extended(pipeline, parent, level + 1) for parent in parents), job]
    variables = {key: value for part in parts for key, value in table(part.get("variables")).items()}
    return {key: value for part in parts for key, value in part.items()} | {"variables": variables}


def _runs_on_changes(job: Mapping[str, Any]) -> bool:
    rules = [rule for rule in map(table, listed(job.get("rules"))) if rule.get("when") not in ("never", "manual")]
    conditions = [string(rule.get("if")) for rule in rules] if "rules" in job else strings(job.get("only")) or [""]
    return job.get("when") not in ("never", "manual") and not all(map(_NO_CHANGE.fullmatch, conditions))


def _lines(script: Any, pipeline: Mapping[str, Any], level: int) -> Iterator[str]:
    from passive_lsp.discovery.yaml_text import Reference

    if isinstance(script, str):
        yield script
    elif isinstance(script, Reference):
        found: Any = pipeline
        for key in strings(script.keys):
            found = table(found).get(key)
        yield from _lines([found], pipeline, level)
    elif isinstance(script, list) and level <= _MOST_LEVELS:
        for item in script:
            yield from _lines(item, pipeline, level + 1)
