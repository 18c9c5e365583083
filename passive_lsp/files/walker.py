"""The one walk through folders, and with it the listing that git would give, where there is no git."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from passive_lsp.files.content import text_or_none
from passive_lsp.files.places import Places
from passive_lsp.system.links import is_link

_Rules = list[tuple[str, GitIgnoreSpec]]
Entries = dict[str, os.DirEntry[str]]


def walk(
    prefix: str, level: list[str], enter: Callable[[list[str]], Iterable[str]], *, through_links: bool = False
) -> Iterator[tuple[str, Entries]]:
    """The folders in *level* and below, shallow ones first, with their entries. Their paths end with a slash.

    *enter* chooses among the folders of each level, and each is listed only after it has been chosen. A folder that
    the caller removes from the entries is left out.
    """
    while level:
        inner = []
        for folder in enter(level):
            yield folder, (entries := entries_in(prefix + folder))
            inner += [f"{folder}{name}/" for name in sorted(entries) if is_folder(entries[name], through_links)]
        level = inner


class Walker:
    """A folder's `.gitignore` files. It caches the rules, so make a new one after a disk change."""

    def __init__(self, root: Path, places: Places, is_excluded: Callable[[str], bool]) -> None:
        self._prefix, self._places, self._is_excluded = f"{root}/", places, is_excluded
        self._rules: dict[str, _Rules | None] = {}  # None for a folder that is not entered

    def files(self) -> Iterator[str]:
        for folder, entries in walk(self._prefix, [""], lambda level: (f for f in level if not f or self.reaches(f))):
            yield from filter(self.reaches, (folder + name for name in entries if not is_folder(entries[name])))

    def reaches(self, path: str) -> bool:
        """Whether the walk would reach *path*. A folder's path must end with a slash."""
        unread = [_parent(path)]
        while unread[-1] and unread[-1] not in self._rules:
            unread.append(_parent(unread[-1]))
        for folder in reversed(unread):
            if folder not in self._rules:
                self._rules[folder] = self._read_rules(folder)
        return self._passes(path)

    def _read_rules(self, folder: str) -> _Rules | None:
        marks = (self._prefix + folder + mark for mark in self._places.boundaries)
        if folder and (not self._passes(folder) or any(map(os.path.lexists, marks))):
            return None
        text = text_or_none(f"{self._prefix}{folder}.gitignore")
        return [*([(folder, _ignore_rules(text))] if text else []), *(self._rules.get(_parent(folder)) or [])]

    def _passes(self, path: str) -> bool:
        rules = self._rules[folder := _parent(path)]
        if rules is None or path[len(folder) :].rstrip("/") in self._places.never_source:
            return False
        return not (_is_ignored(path, rules) or self._is_excluded(path))


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


def entries_in(folder: str | os.PathLike[str]) -> Entries:
    try:
        with os.scandir(folder) as scan:
            return {entry.name: entry for entry in scan}
    except (OSError, ValueError):  # A name from a project's settings may be one that no file can have.
        return {}


def entries_of(folder: str) -> dict[str, bool]:
    """Map each name in *folder* to whether it is a folder."""
    return {name: is_folder(entry) for name, entry in entries_in(folder).items()}


def is_folder(entry: os.DirEntry[str], through_links: bool = False) -> bool:
    try:
        return entry.is_dir(follow_symlinks=through_links) and (through_links or not is_link(entry))
    except OSError:  # The link leads to itself.
        return False


@lru_cache(maxsize=1024)
def _ignore_rules(text: str) -> GitIgnoreSpec:
    # In pathspec, `build/**` matches the folder too, so a `!` rule for a file inside it would never apply.
    lines = (f"{line}/*" if line.endswith("/**") else line for line in text.splitlines())
    return GitIgnoreSpec.from_lines(filter(_is_pattern, lines))


def _is_pattern(line: str) -> bool:
    """Whether *line* is valid. Git skips a malformed line, but pathspec would reject the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _match_rules(spec: GitIgnoreSpec, path: str) -> bool | None:
    if not path.endswith("/"):
        return spec.check_file(path).include
    # pathspec ranks file rules above folder rules, so it would ignore `!*/` after `*`. Use the last matching rule.
    return next((rule.include for rule in reversed(spec.patterns) if rule.match_file(path)), None)


def _is_ignored(path: str, rules: _Rules) -> bool:
    matches = (_match_rules(spec, path.removeprefix(prefix)) for prefix, spec in rules)
    return next((matched for matched in matches if matched is not None), False)
