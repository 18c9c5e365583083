"""A step: one command that the project runs, with all that its declaration says about it."""

import re
from collections.abc import Container, Mapping, Sequence
from os.path import normpath
from pathlib import Path

from attrs import evolve, field, frozen

SELECTED = "@selected-files@"
"""The word that stands for the files of a step's `Selection`."""
UNKNOWN = "\ufffd"
"""It takes the place of the `$` of a value that only a run would give."""


class Glob(str):
    """A word that the shell would replace with the names that match it."""

    __slots__ = ()


@frozen
class Selection:
    """The files that are handed to a command, as pre-commit or `git ls-files` chooses them."""

    globs: tuple[str, ...] = ()
    """A file must match one of these, from the step's folder, if there are any."""
    patterns: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    """These two are regular expressions, searched in the path from the top. A file matches all, and none."""
    suffixes: tuple[str, ...] = ()


@frozen(kw_only=True)
class Step:
    """A step that runs others, as `make lint` does, hands all but its words down to them."""

    words: tuple[str, ...] = ()
    folder: Path
    env: Mapping[str, str] = field(factory=dict)
    place: str = ""
    """The file that declares it, and its job or hook."""
    job: str = ""
    """Steps of one job run one after the other, in one checkout."""
    via: tuple[str, ...] = ()
    """The commands that led to it, from the outermost."""
    script: str = ""
    """The package script in which it stands."""
    may_fail: bool = False
    is_output_read: bool = False
    """What it prints goes to another command, or to a file."""
    fails_on_changes: bool = False
    """It fails if it changes a file, so even a command that fixes is a check."""
    selection: Selection = Selection()
    program_folders: tuple[Path, ...] = ()
    """Where the program that the project pins would be."""
    pin: str = ""
    is_isolated: bool = False
    """It runs in an environment that holds nothing but the tool."""

    @property
    def program(self) -> str:
        return re.sub(r"\.(exe|cmd)$", "", re.split(r"[/\\]", self.words[0])[-1]) if self.words else ""

    @property
    def text(self) -> str:
        words = (f"'{word}'" if " " in word else word for word in self.words if word != SELECTED)
        return " ".join(words).replace(UNKNOWN, "$")

    def called_as(self, commands: Container[str]) -> str:
        """The longest of these commands, such as `uv tool run`, with which it begins. Empty if there is none."""
        program = re.sub(r"(?<=^python)[\d.]+$", "", self.program)
        starts = (" ".join([program, *self.words[1:length]]) for length in (3, 2, 1))
        return next((start for start in starts if start in commands), "")

    def running(self, words: Sequence[str]) -> "Step":
        return evolve(self, words=tuple(words))

    def in_folder(self, name: str) -> "Step":
        return evolve(self, folder=Path(normpath(self.folder / name))) if name else self

    def with_env(self, variables: Mapping[str, str]) -> "Step":
        return evolve(self, env={**self.env, **variables})


def split_options(words: Sequence[str], with_value: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The leading options with their values, and the rest. *with_value* names those whose value is the next word."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-") and (word := rest.pop(0)) != "--":
        name, has_value, value = word.partition("=")
        options.append((name, rest.pop(0) if name in with_value.split() and rest and not has_value else value))
    return options, rest


def all_options(words: Sequence[str], with_value: str) -> tuple[list[tuple[str, str]], list[str], list[str]]:
    """The options wherever they stand, the other words, and what follows `--`."""
    end = words.index("--") if "--" in words else len(words)
    options, others, rest = [], list[str](), list(words[:end])
    while rest:
        found, rest = split_options(rest, with_value)
        options += found
        others, rest = others + rest[:1], rest[1:]
    return options, others, list(words[end + 1 :])


def values_of(options: Sequence[tuple[str, str]], names: str) -> list[str]:
    return [value for name, value in options if name in names.split()]
