"""Lists a folder as git would, where there is no git."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from passive_lsp.files.content import text_or_none
from passive_lsp.system.links import is_link

NEVER_SOURCE = (".git", ".hg", ".jj", ".svn", "node_modules", "__pycache__", ".ipynb_checkpoints")
# A folder that holds one of these is an environment or a build cache, whatever it is called.
NOT_SOURCE_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")

BOUNDARIES = (".git", *NOT_SOURCE_MARKS)

_Rules = list[tuple[str, GitIgnoreSpec]]


class Walker:
    """Walks a folder and applies its `.gitignore` files. It caches the rules, so make a new one after a disk change."""

    def __init__(self, root: Path, is_excluded: Callable[[str], bool]) -> None:
        self._prefix, self._is_excluded = f"{root}/", is_excluded
        self._rules: dict[str, _Rules | None] = {}  # None for a folder that is not entered

    def files(self) -> Iterator[str]:
        folders = [""]
        while folders:  # This is a loop because very deep folders would exceed the recursion limit.
            folder = folders.pop()
            for name, is_folder in entries_of(self._prefix + folder).items():
                if not self.reaches(path := f"{folder}{name}{'/' * is_folder}"):
                    continue
                if is_folder:
                    folders.append(path)
                else:
                    yield path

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
        if folder and (not self._passes(folder) or any(os.path.lexists(self._prefix + folder + m) for m in BOUNDARIES)):
            return None
        text = text_or_none(f"{self._prefix}{folder}.gitignore")
        return [*([(folder, _ignore_rules(text))] if text else []), *(self._rules.get(_parent(folder)) or [])]

    def _passes(self, path: str) -> bool:
        rules = self._rules[folder := _parent(path)]
        if rules is None or path[len(folder) :].rstrip("/") in NEVER_SOURCE:
            return False
        return not (_is_ignored(path, rules) or self._is_excluded(path))


def _parent(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


def entries_of(folder: str) -> dict[str, bool]:
    """Map each name in *folder* to whether it is a folder."""
    try:
        with os.scandir(folder) as scan:
            return {entry.name: entry.is_dir(follow_symlinks=False) and not is_link(entry) for entry in scan}
    except OSError:
        return {}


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
