"""The recipes of a justfile."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import evolve

from passive_lsp.catalog.markers import folders_above
from passive_lsp.discovery.project import Project
from passive_lsp.discovery.shell_scripts import follow_text
from passive_lsp.discovery.step import UNKNOWN, Step, split_options, values_of

NAMES = ("justfile", "Justfile", ".justfile")
_STRING = r"""(?:'[^'\n]*'|"[^"\n]*")"""
_VARIABLE = re.compile(r"^(export +|alias +|set +)?([\w-]+) *:= *(.*?) *$", re.MULTILINE)
_RECIPE = re.compile(
    rf"^((?:\[.*\]\n)*)@?([\w-]+)((?: +[+*$]*[\w-]+(?:=(?:{_STRING}|[\w-]+))?)*) *:(?!=)"
    r"([^\n#]*).*\n((?:(?:[ \t].*)?\n)*)",
    re.MULTILINE,
)


class _Recipe(NamedTuple):
    attributes: str
    parameters: list[tuple[str, str, str]]
    """Each has its sign, its name and its default."""
    dependencies: str
    body: str


def read_just(step: Step, project: Project) -> Iterator[Step]:
    options, words = split_options(step.words[1:], "-f --justfile -d --working-directory")
    folders = folders_above(step.folder, project.top)
    files = [step.folder / name for name in values_of(options, "-f --justfile")]
    if file := next(filter(project.text, files or (folder / name for folder in folders for name in NAMES)), None):
        justfile = Justfile(project.text(file) or "", evolve(step, folder=file.parent), project)
        words = words or list(justfile.recipes)[:1]
        while words and (recipe := justfile.recipes.get(name := words.pop(0))):
            taken = len(words) if any(sign.strip("$") for sign, _, _ in recipe.parameters) else len(recipe.parameters)
            yield from justfile.steps(name, words[:taken])
            del words[:taken]


class Justfile:
    """Owns the variables and recipes that were read, and the list of recipes that have run."""

    def __init__(self, text: str, step: Step, project: Project) -> None:
        text = text.replace("\r\n", "\n") + "\n"
        self._step, self._project = step, project
        self._variables = {"justfile_directory()": str(step.folder), "just_executable()": "just"}
        self._done: set[tuple[str, ...]] = set()
        self.recipes = {
            name: _Recipe(attributes, re.findall(rf"([+*$]*)([\w-]+)(?:=({_STRING}|[\w-]+))?", parameters), *rest)
            for attributes, name, parameters, *rest in _RECIPE.findall(text)
        }
        for keyword, name, expression in _VARIABLE.findall(text):
            value = self._variables[name] = self._value(expression, {})
            if keyword.startswith("export"):
                self._step = self._step.with_env({name: value})
            elif keyword.startswith("alias") and expression in self.recipes:
                self.recipes[name] = self.recipes[expression]
            elif keyword and name == "working-directory":
                self._step = self._step.in_folder(value)

    def steps(self, name: str, arguments: Sequence[str] = ()) -> Iterator[Step]:
        if (name, *arguments) in self._done or not (recipe := self.recipes.get(name)):
            return
        self._done.add((name, *arguments))
        own = {}
        for at, (sign, parameter, default) in enumerate(recipe.parameters):
            given = " ".join(arguments[at:] if sign.strip("$") else arguments[at : at + 1])
            own[parameter] = given or (self._value(default, {}) if default else "")
        for call, plain in re.findall(r"\(([^()]*)\)|([\w-]+)", recipe.dependencies):
            dependency, *values = re.findall(rf"{_STRING}|[\w-]+", call) or [plain]
            yield from self.steps(dependency, [self._value(value, own) for value in values])
        step = self._step.in_folder("".join(re.findall(r"""working-directory\W+['"](.*?)['"]""", recipe.attributes)))
        body = re.sub(r"\{\{(.*?)\}\}", lambda found: self._value(found[1], own), recipe.body)
        for line in [body] if body.lstrip().startswith("#!") else body.replace("\\\n", " ").splitlines():
            command = line.strip().lstrip("@-")
            may_fail = step.may_fail or "-" in line.strip().removesuffix(command)
            yield from follow_text(command, evolve(step, may_fail=may_fail), self._project, [name, *arguments])

    def _value(self, expression: str, own: dict[str, str]) -> str:
        """Strings, names and `+` are understood."""
        parts = [part.strip() for part in re.findall(rf"\s*{_STRING}\s*|[^+]+", expression)]
        known = self._variables | own
        if not all(part in known or re.fullmatch(_STRING, part) for part in parts):
            return UNKNOWN + re.sub(r"\W+", "_", expression.strip())
        return "".join(known.get(part, part[1:-1]) for part in parts)
