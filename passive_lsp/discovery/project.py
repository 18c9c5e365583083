"""The project's files, as the readers see them."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import tomli
from attrs import evolve

from passive_lsp.catalog.settings import read_toml
from passive_lsp.core import jsonc
from passive_lsp.discovery.packages import Packages
from passive_lsp.discovery.step import Step
from passive_lsp.files.content import Unreadable, read_source
from passive_lsp.system.state_dir import shipped

Reader = Callable[[Step, "Project"], Iterator[Step]]
"""Yields the steps that a step runs. It yields none if it cannot tell."""

_MOST_STEPS, _MOST_LEVELS = 20_000, 16


class Project:
    """Owns the record of which files were asked for, and of what could not be understood."""

    def __init__(self, top: Path, reader_of: Callable[[Step], Reader | None]) -> None:
        self.top, self._reader_of = top, reader_of
        self.sources: set[Path] = set()
        """A change to one of these may change the steps, whether or not it exists now."""
        self.faults: dict[str, None] = {}
        self._documents: dict[Path, Any] = {}
        self._seen: set[object] = set()
        self._steps_left = _MOST_STEPS

    @cached_property
    def packages(self) -> Packages:
        return Packages(self.top, self.document)

    def follow(self, step: Step) -> Iterator[Step]:
        """The commands that *step* comes down to."""
        self._steps_left -= 1
        if self._steps_left < 0:
            self.faults[f"The declarations lead to more than {_MOST_STEPS:,} commands. The rest were not read."] = None
        elif step.words and "\0" not in "".join([*step.words, *step.env.values(), str(step.folder)]):
            is_endless = len(step.via) >= _MOST_LEVELS or step.via.count(step.text) > 1
            reader = None if is_endless else self._reader_of(step)
            inner = list(reader(evolve(step, via=(*step.via, step.text)), self)) if reader else []
            yield from inner or [step]

    def is_first(self, *key: object) -> bool:
        """Whether this is the first call with this key."""
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def name_of(self, file: Path) -> str:
        return Path(os.path.relpath(file, self.top)).as_posix()

    def text(self, file: Path) -> str | None:
        if not file.is_relative_to(self.top):
            return None
        self.sources.add(file)
        try:
            return read_source(file)
        except Unreadable as error:
            self.complain(file, f"it is {error}")
            return None

    def document(self, file: Path) -> Mapping[str, Any]:
        """A YAML, TOML or JSON file. It is empty if the file is missing, or is named as a fault."""
        if file not in self._documents:
            try:
                text = self.text(file)
                self._documents[file] = _parse(text, file.suffix) if text and text.strip() else {}
            except (ValueError, RecursionError) as error:
                self._documents[file] = {}
                self.complain(file, str(error))
        return table(self._documents[file])

    def complain(self, file: Path, cause: str) -> None:
        self.faults[f"{self.name_of(file)} could not be read for its checks: {' '.join(cause.split())}"] = None


def _parse(text: str, suffix: str) -> Any:
    if suffix in (".yml", ".yaml"):
        from passive_lsp.discovery.yaml_text import load

        return load(text)
    return tomli.loads(text) if suffix == ".toml" else jsonc.loads(text)


def table(value: object) -> Mapping[str, Any]:
    """A value that should be a table, with what YAML's `<<` merges into it. A key that is a list is left out."""
    if not isinstance(value, Mapping):
        return {}
    merged = (part for part in reversed(listed(value.get("<<"))) if isinstance(part, Mapping))
    return {
        key: item for part in (*merged, value) for key, item in part.items() if isinstance(key, str) and key != "<<"
    }


def listed(value: object) -> list[Any]:
    """A value that should be a list, or one item of it."""
    return value if isinstance(value, list) else [value] if value else []


def strings(value: object) -> list[str]:
    return [item for item in listed(value) if isinstance(item, str)]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def is_true(value: object) -> bool:
    return value is True or string(value).lower() in ("true", "yes", "on")


@cache
def shipped_table(name: str) -> dict[str, Any]:
    return read_toml(shipped(f"config/checks/{name}.toml"))
