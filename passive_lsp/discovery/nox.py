"""The sessions of `noxfile.py`, as far as their calls of `session.run` are made of literals."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress

from attrs import evolve

from passive_lsp.discovery.project import Project
from passive_lsp.discovery.step import UNKNOWN, Step, all_options, values_of

_SESSIONS = "-s -e --session --sessions"


def read_nox(step: Step, project: Project) -> Iterator[Step]:
    options, more, _ = all_options(step.words[1:], f"{_SESSIONS} -p --python")
    names = [name.partition("(")[0] for name in (*values_of(options, _SESSIONS), *more, step.env.get("NOXSESSION", ""))]
    try:
        module = ast.parse(project.text(file := step.folder / "noxfile.py") or "")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        project.complain(file, str(error))
        return
    constants = {ast.unparse(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)}
    wanted = list(filter(None, names)) or _words(constants.get("nox.options.sessions", ast.List([])), constants)
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef) and node.decorator_list):
        if not wanted or function.name in (name.partition("-3")[0].replace("-", "_") for name in wanted):
            pinned = tuple(step.folder / ".nox" / function.name / scripts for scripts in ("bin", "Scripts"))
            calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
            for call in (one for one in calls if isinstance(one.func, ast.Attribute) and one.func.attr == "run"):
                words = [word for argument in call.args for word in _words(argument, constants)]
                yield from project.follow(evolve(step, words=tuple(words), program_folders=pinned))


def _words(node: ast.expr, constants: Mapping[str, ast.expr]) -> list[str]:
    """CI passes no further arguments, so `session.posargs` is empty."""
    node = node.value if isinstance(node, ast.Starred) else node
    node = constants.get(node.id, node) if isinstance(node, ast.Name) else node
    if isinstance(node, ast.Attribute) and node.attr == "posargs":
        return []
    with suppress(ValueError, TypeError):
        value = ast.literal_eval(node)
        return list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]
    return [UNKNOWN]
