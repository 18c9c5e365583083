"""GitHub's workflows for pushes and pull requests, with the local workflows and actions that they use."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice, product
from pathlib import Path
from typing import Any

from attrs import evolve

from passive_lsp.discovery.project import Project, is_true, listed, shipped_table, string, strings, table
from passive_lsp.discovery.shell_scripts import follow_text
from passive_lsp.discovery.step import UNKNOWN, Step

FOLDER = ".github/workflows"
_EVENTS = ("push", "pull_request", "merge_group")
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_COMPARISON = re.compile(r"(matrix\.[\w.-]+)\s*([!=])=\s*'([^']*)'")
_OTHER_EVENT = re.compile(
    r"github\.event_name\s*==\s*'(schedule|release|workflow_dispatch)'|startsWith\(github\.ref,\s*'refs/tags.*'\)"
)
_MOST_COMBINATIONS, _MOST_LEVELS = 256, 8
_Values = Mapping[str, Any]
"""What expressions can name: `matrix`, `inputs`, `env` and `github`."""


def workflow_steps(project: Project) -> Iterator[Step]:
    for file in sorted((project.top / FOLDER).glob("*.y*ml")):
        may_count = any(event in (project.text(file) or "") for event in _EVENTS)
        if may_count and _runs_on_changes(project.document(file).get("on")):
            yield from _of_workflow(file, {}, project, 0)


def _runs_on_changes(triggers: object) -> bool:
    events = table(triggers) or dict.fromkeys(strings(triggers))
    filters = table(events.get("push"))
    is_for_tags = "tags" in filters and not {"branches", "branches-ignore"} & filters.keys()
    return any(event in events for event in (_EVENTS[1:] if is_for_tags else _EVENTS))


def _of_workflow(file: Path, inputs: _Values, project: Project, level: int) -> Iterator[Step]:
    workflow = project.document(file)
    declared = table(table(workflow.get("on")).get("workflow_call")).get("inputs")
    outer = {"inputs": _with_defaults(inputs, declared), "github": {"workspace": str(project.top)}}
    for name, job in table(workflow.get("jobs")).items():
        job, place, seen = table(job), f"{project.name_of(file)}: {name}", set()
        for number, matrix in enumerate(_combinations(table(table(job.get("strategy")).get("matrix")))):
            values = {**outer, "matrix": matrix}
            values["env"] = _rendered_table(workflow.get("env"), values) | _rendered_table(job.get("env"), values)
            # Most of a matrix differs only in the versions that actions set up.
            used = [job.get(key) for key in ("env", "with", "defaults", "continue-on-error", "if")]
            used += [one for one in map(table, listed(job.get("steps"))) if "/setup-" not in string(one.get("uses"))]
            if (text := _fingerprint(used, values)) in seen or _is_skipped(job, values):
                continue
            seen.add(text)
            if (called := string(job.get("uses"))).startswith("./") and level < _MOST_LEVELS:
                yield from _of_workflow(
                    project.top / called, _rendered_table(job.get("with"), values), project, level + 1
                )
                continue
            defaults = {
                key: v for part in (workflow, job) for key, v in table(table(part.get("defaults")).get("run")).items()
            }
            env = {"GITHUB_WORKSPACE": str(project.top), "CI": "true", **values["env"]}
            may_fail = is_true(_rendered(job.get("continue-on-error"), values))
            start = Step(folder=project.top, env=env, place=place, job=f"{place} {number}", may_fail=may_fail)
            if called:
                yield start.running([called.partition("@")[0]])
            yield from _of_steps(job.get("steps"), start, defaults, values, project, level)


def _of_steps(
    steps: object, start: Step, defaults: _Values, values: _Values, project: Project, level: int
) -> Iterator[Step]:
    for data in map(table, listed(steps)):
        if _is_skipped(data, values):
            continue
        step = start.with_env(_rendered_table(data.get("env"), values))
        known = {**values, "env": step.env}
        step = evolve(step, may_fail=step.may_fail or is_true(_rendered(data.get("continue-on-error"), known)))
        if "parallel" in data and level < _MOST_LEVELS:
            yield from _of_steps(data["parallel"], step, defaults, known, project, level + 1)
        elif text := _rendered(data.get("run"), known):
            settings = {**defaults, **data}
            options = "-e" + " -o pipefail" * ((shell := string(settings.get("shell"))) == "bash") + f" {shell}"
            if not shell.startswith(("python", "node")):
                there = step.in_folder(_rendered(settings.get("working-directory"), known))
                yield from follow_text(text, there, project, options=options)
        elif (action := string(data.get("uses"))).startswith("./") and level < _MOST_LEVELS:
            files = (project.top / action / f"action.{suffix}" for suffix in ("yml", "yaml"))
            local = next(filter(None, map(project.document, files)), table(None))
            inputs = _with_defaults(_rendered_table(data.get("with"), known), local.get("inputs"))
            inner = table(local.get("runs")).get("steps")
            yield from _of_steps(inner, step, {}, {**known, "inputs": inputs}, project, level + 1)
        elif action:
            yield from _of_action(action, _rendered_table(data.get("with"), known), step, project)


def _of_action(action: str, given: Mapping[str, str], step: Step, project: Project) -> Iterator[Step]:
    name = action.partition("@")[0]
    if not (entry := shipped_table("actions").get(name.lower())):
        if re.search(r"lint|check(?!out)|fmt|format|spell|style", name, re.IGNORECASE):
            yield step.running([name])
        return
    inputs = entry.get("inputs", {}) | {key: " ".join(value.split()) for key, value in given.items()}
    if is_true(inputs.get(entry.get("only_installs", ""))):
        return
    parts = (part if isinstance(part, str) else part[1] if inputs.get(part[0]) else "" for part in entry["run"])
    text = re.sub(r"\$\{([\w-]+)\}", lambda found: inputs.get(found[1], ""), " ".join(parts))
    may_fail = any(inputs.get(key, "").lower() == value for key, value in entry.get("may_fail", {}).items())
    step = evolve(step, via=(*step.via, name), may_fail=step.may_fail or may_fail, pin=inputs.get("version", ""))
    yield from follow_text(text, step.in_folder(inputs.get(entry.get("folder", ""), "")), project)


def _combinations(matrix: _Values) -> list[_Values]:
    axes = {key: listed(values) for key, values in matrix.items() if key not in ("include", "exclude")}
    combinations = islice(product(*axes.values()), _MOST_COMBINATIONS) if axes else ()
    rows = [dict(zip(axes, row, strict=True)) for row in combinations]
    for left_out in filter(None, map(table, listed(matrix.get("exclude")))):
        rows = [row for row in rows if any(row.get(key) != value for key, value in left_out.items())]
    added = []
    for extra in map(table, listed(matrix.get("include"))[:_MOST_COMBINATIONS]):
        fitting = [row for row in rows if all(row[key] == value for key, value in extra.items() if key in axes)]
        for row in fitting:
            row.update(extra)
        added += [] if fitting else [extra]
    return [*rows, *added] or [{}]


def _is_skipped(data: _Values, values: _Values) -> bool:
    """Only a condition that is plainly false counts."""
    condition = _EXPRESSION.sub(r"\1", string(data.get("if"))).strip()
    if "||" in condition:
        return False
    comparisons = filter(None, (_COMPARISON.fullmatch(part.strip()) for part in condition.split("&&")))
    if any(_OTHER_EVENT.fullmatch(part.strip()) for part in condition.split("&&")):
        return True
    return condition == "false" or any((_value(c[1], values) == c[3]) != (c[2] == "=") for c in comparisons)


def _with_defaults(inputs: _Values, declared: object) -> _Values:
    return {name: table(data).get("default", "") for name, data in table(declared).items()} | dict(inputs)


def _fingerprint(parts: list[Any], values: _Values) -> str:
    flat = [item for part in parts for item in (table(part).values() or [part])]
    texts = [text for item in flat for text in (table(item).values() or [item]) if isinstance(text, str)]
    names = sorted({name for text in texts for name in re.findall(r"matrix\.([\w-]+)", text)})
    return json.dumps([values["matrix"].get(name) for name in names])


def _rendered_table(data: object, values: _Values) -> dict[str, str]:
    if named := re.fullmatch(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}", string(data)):
        data = values["matrix"].get(named[1])
    return {key: _rendered(value, values) for key, value in table(data).items()}


def _rendered(text: object, values: _Values) -> str:
    return _EXPRESSION.sub(lambda found: _value(found[1], values), string(text))


def _value(expression: str, values: _Values) -> str:
    """Names, quoted strings and `||` are understood."""
    for choice in map(str.strip, expression.split("||")):
        if literal := re.fullmatch(r"'([^']*)'|(true|false)", choice):
            return literal[1] or literal[2] or ""
        if not re.fullmatch(r"(matrix|inputs|env)\.[\w.-]+|github\.workspace", choice):
            return UNKNOWN + re.sub(r"[^\w.-]+", "_", choice)
        value: Any = values
        for key in choice.split("."):
            value = table(value).get(key)
        if value is None and choice.startswith("env."):  # An earlier step may have set it.
            return UNKNOWN + choice
        if value:
            return string(value).replace("${{", UNKNOWN)
    return ""
