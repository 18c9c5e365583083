"""The tasks of runners that keep them in a table, such as Task and poe. `config/checks/tasks.toml` lists them."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve

from passive_lsp.discovery.project import Project, is_true, listed, shipped_table, string, strings, table
from passive_lsp.discovery.shell_scripts import follow_text
from passive_lsp.discovery.step import UNKNOWN, Step, split_options

_COMMANDS = ("cmds", "cmd", "shell", "run", "composite", "sequence")
_EARLIER = ("deps", "depends", "depends-on")
_ARGUMENTS = re.compile(r"\{args(?::([^{}]*))?\}|\{\{ *\.CLI_ARGS *\}\}")
_TEMPLATE = re.compile(r"\{\{ *\.?(.*?) *\}\}")


def read_task(step: Step, project: Project) -> Iterator[Step]:
    runner = step.called_as(shipped_table("tasks"))
    entry = shipped_table("tasks")[runner]
    _, words = split_options(step.words[len(runner.split()) :], "-e --environment")
    name, *arguments = words or [""]
    group, _, name = name.rpartition(":") if "{group}" in repr(entry["tables"]) else ("", "", name)
    for place in entry["tables"]:
        file, _, keys = place.replace("{group}", group or "default").partition("#")
        tasks = document = project.document(step.folder / file)
        for key in filter(None, keys.split(".")):
            tasks = table(tasks.get(key))
        if name in tasks:
            yield from _steps(name, [word for word in arguments if word != "--"], tasks, document, step, project)
            return
    if entry.get("runs_programs") and name:
        yield from project.follow(step.running([name, *arguments]))


def _steps(
    name: str, arguments: list[str], tasks: Mapping[str, Any], document: Mapping[str, Any], step: Step, project: Project
) -> Iterator[Step]:
    if not project.is_first(step.job or step.place, step.folder, name, *arguments):
        return
    task = table(tasks.get(name))
    variables = {**table(document.get("vars")), **table(task.get("vars"))}
    step = evolve(step, may_fail=step.may_fail or is_true(task.get("ignore_error")))
    parts = (
        [part for key in (*_EARLIER, *_COMMANDS) for part in listed(task.get(key))] if task else listed(tasks.get(name))
    )
    if (words := task.get("cmd")) and words == strings(words):  # PDM and pixi take the words of one command.
        parts[-len(words) :] = [shlex.join(words)]
    for part in parts:
        text = string(part) or next(
            (string(table(part)[key]) for key in ("task", "ref", *_COMMANDS) if key in table(part)), ""
        )
        text = _TEMPLATE.sub(
            lambda found: string(variables.get(found[1], UNKNOWN)),
            _ARGUMENTS.sub(lambda found: shlex.join(arguments) or found[1] or "", text),
        )
        other, *passed = text.split() or [""]
        if other in tasks and other != name:
            yield from _steps(other, passed, tasks, document, step, project)
        else:
            yield from follow_text(text, step.in_folder(string(task.get("dir") or task.get("cwd"))), project)
