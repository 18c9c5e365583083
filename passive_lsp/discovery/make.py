"""The targets of a Makefile: their prerequisites, and then their recipes."""

import re
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from passive_lsp.discovery.project import Project
from passive_lsp.discovery.shell_scripts import follow_text
from passive_lsp.discovery.step import UNKNOWN, Step, all_options, values_of

NAMES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"(export\s+|override\s+)?([\w.-]+)\s*(\?|\+|::?|!)?=\s*(.*)")
_CONDITION = re.compile(r"if(n?)(?:eq\s*\((.*),(.*)\)|def\s+(\S+)|eq\s.*)")
_REFERENCE = re.compile(r"\$(?:\$|\(((?:[^()]|\([^()]*\))*)\)|\{((?:[^{}]|\{[^{}]*\})*)\}|(.))")
_OUTPUT = re.compile(r"\$\((?:[^()]|\([^()]*\))*\)")
_MOST_LEVELS, _MOST_CHARACTERS = 8, 32_000


def read_make(step: Step, project: Project) -> Iterator[Step]:
    options, words, _ = all_options(step.words[1:], "-C --directory -f --file -I")
    for folder in values_of(options, "-C --directory"):
        step = step.in_folder(folder)
    given = dict(word.split("=", 1) for word in words if "=" in word)
    makefile = Makefile(step, project, given, values_of(options, "-f --file"))
    goals = [word for word in words if "=" not in word and not word.isdigit()]
    for goal in goals or makefile.default_goal():
        yield from makefile.steps(goal)


class Makefile:
    """Owns the variables and rules that were read, and the list of targets that were made."""

    def __init__(self, step: Step, project: Project, given: dict[str, str], files: list[str]) -> None:
        self._step, self._project, self._given = step, project, given
        self._variables = {**step.env, "MAKE": "make", "CURDIR": str(step.folder), "PWD": str(step.folder)}
        self._exported: list[str] = []
        self.rules: dict[str, tuple[list[str], list[str]]] = {}
        """Each target's prerequisites and recipe."""
        self._made: set[str] = set()
        self._read_files: set[Path] = set()
        for name in files or [name for name in NAMES if project.text(step.folder / name)][:1]:
            self._read(step.folder / name)

    def default_goal(self) -> list[str]:
        return (
            self._variables.get(".DEFAULT_GOAL", "").split()
            or [t for t in self.rules if t[0] != "." and "%" not in t][:1]
        )

    def steps(self, target: str) -> Iterator[Step]:
        if target in self._made:
            return
        self._made.add(target)
        stem, (prerequisites, recipe) = self._rule_for(target)
        for prerequisite in prerequisites:
            yield from self.steps(prerequisite)
        step = self._step.with_env({name: self._expanded(f"$({name})") for name in self._exported} | self._given)
        self._variables |= {"@": target, "*": stem, "^": " ".join(prerequisites), "<": "".join(prerequisites[:1])}
        options = " ".join(self._variables.get(name, "") for name in ("SHELL", ".SHELLFLAGS"))
        lines = list(map(self._expanded, recipe))
        for line in ["\n".join(line.lstrip("@+- ") for line in lines)] if ".ONESHELL" in self.rules else lines:
            command = line.lstrip("@+- \t")
            may_fail = step.may_fail or "-" in line.removesuffix(command)
            yield from follow_text(command, evolve(step, may_fail=may_fail), self._project, options=options)

    def _rule_for(self, target: str) -> tuple[str, tuple[list[str], list[str]]]:
        """A target without a recipe takes the first pattern rule whose prerequisites have rules. Gives its stem too."""
        own = self.rules.get(target, ([], []))
        for pattern, (prerequisites, recipe) in () if own[1] else self.rules.items():
            before, is_pattern, after = pattern.partition("%")
            if is_pattern and recipe and target.startswith(before) and target.endswith(after):
                stem = target.removeprefix(before).removesuffix(after)
                needed = [name.replace("%", stem) for name in prerequisites]
                if all(name in self.rules for name in needed):
                    return stem, ([*needed, *own[0]], recipe)
        return "", own

    def _read(self, file: Path) -> None:
        if file in self._read_files:
            return
        self._read_files.add(file)
        targets, taken, is_defining = list[str](), list[bool | None](), False  # None is for a condition that is over.
        for raw in re.sub(r"\\\r?\n\s*", " ", self._project.text(file) or "").splitlines():
            line = raw.partition("#")[0].strip()
            if is_defining or raw.startswith("define "):
                is_defining = line != "endef"
            elif raw.startswith("\t") and targets:
                for target in targets if all(taken) else ():
                    self.rules[target][1].append(raw[1:])
            elif condition := _CONDITION.fullmatch(line):
                taken.append(self._holds(condition))
            elif taken and line == "endif":
                taken.pop()
            elif taken and line.startswith("else"):
                further = _CONDITION.fullmatch(line.removeprefix("else").strip())
                taken[-1] = None if taken[-1] is not False else not further or self._holds(further)
            elif line and all(taken):
                targets = self._read_line(line)

    def _read_line(self, line: str) -> list[str]:
        """Returns the targets, if the line begins a rule."""
        if assignment := _ASSIGNMENT.fullmatch(line):
            keyword, name, kind, value = assignment.groups("")
            self._exported += [name] * keyword.startswith("export")
            value = f"$(shell {value})" if kind == "!" else value
            if kind != "?" or name not in self._variables:
                self._variables[name] = f"{self._variables.get(name, '')} {value}" if kind == "+" else value
        elif included := re.fullmatch(r"[-s]?include\s+(.*)", line):
            for name in self._expanded(included[1]).split():
                self._read(self._step.folder / name)
        elif ":" in (expanded := _OUTPUT.sub(UNKNOWN, self._expanded(line.partition(";")[0]))) and "=" not in expanded:
            targets, _, prerequisites = expanded.partition(":")
            for target in targets.split():
                rule = self.rules.setdefault(target, ([], []))
                rule[0].extend(prerequisites.strip(":").replace("|", " ").split())
                rule[1].extend(line.split(";", 1)[1:])
            return targets.split()
        return []

    def _holds(self, condition: re.Match[str]) -> bool:
        negation, left, right, name = condition.groups("")
        is_true = (
            bool(self._variables.get(name)) if name else self._expanded(left).strip() == self._expanded(right).strip()
        )
        return is_true != bool(negation)

    def _expanded(self, text: str, level: int = 0) -> str:
        def value_of(reference: re.Match[str]) -> str:
            name = next(filter(None, reference.groups()), "")
            function, _, rest = name.partition(" ")
            if reference[0] == "$$":
                return "$"
            if function in ("shell", "wildcard"):
                return ("$({})" if function == "shell" else "{}").format(self._expanded(rest, level + 1))
            if "$" in name and not rest and level <= _MOST_LEVELS:
                name = self._expanded(name, level + 1)
            if (cut := re.fullmatch(r"@:([^%=]*)%=%", name)) and "@" in self._variables:
                return self._variables["@"].removeprefix(cut[1])
            if rest or ":" in name or UNKNOWN in name or level > _MOST_LEVELS:
                return UNKNOWN + re.sub(r"\W+", "_", function)
            return self._expanded(self._given.get(name, self._variables.get(name, "")), level + 1)

        return _REFERENCE.sub(value_of, text)[:_MOST_CHARACTERS]
