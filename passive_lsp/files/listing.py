"""Which files belong to the workspace. Invariant: an ignored folder is never entered."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from passive_lsp.files.content import Stamp, stamp_of, text_or_none
from passive_lsp.files.git import GitError, Repository, work_tree_top

_NEVER_SOURCE = (".git", ".hg", ".jj", ".svn", "node_modules", "__pycache__")
# A folder that holds one of these is an environment or a build cache, whatever it is called.
_NOT_SOURCE_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")

BOUNDARIES = (".git", *_NOT_SOURCE_MARKS)
RULE_NAMES = frozenset({".gitignore", ".gitmodules", *BOUNDARIES})
"""A change to one of these can change the listing of other files."""
_MOST_NAMED = 100  # paths in one question to git, which tries each on every file

_Rules = list[tuple[str, GitIgnoreSpec]]


class Listing:
    def __init__(self, root: Path, exclude: Sequence[str]) -> None:
        self._root = root
        self._excluded = GitIgnoreSpec.from_lines(exclude)
        self.is_excluded = lru_cache(maxsize=None)(self._excluded.match_file) if exclude else lambda _: False
        self._submodules: dict[str, tuple[Stamp | None, list[str]]] = {}
        self._environments: tuple[str, ...] = ()
        self.repository = Repository.at(root)

    def files(self) -> list[str]:
        try:
            found = self._from_git() if self.repository else list(self._walk())
        except GitError:  # the repository was removed or broken under us
            found = list(self._walk())
        return [path for path in found if not self.is_excluded(path)] if self._excluded.patterns else found

    def among(self, paths: Collection[str]) -> set[str]:
        """Those that `files` would give, provided that none of `RULE_NAMES` has changed since it last ran."""
        paths = {path for path in paths if not (self.is_excluded(path) or path.startswith(self._environments))}
        if not self.repository:
            return set(filter(self._walk_reaches, paths))
        if len(paths) > _MOST_NAMED:
            return paths.intersection(self.files())
        shares = self._by_repository(paths)
        return paths & {
            prefix + path for prefix, repository, own in shares for path in repository.files(_NEVER_SOURCE, own)
        }

    def may_enter(self, folder: str) -> bool:
        """Whether neither its name nor the settings rule it out."""
        return folder[:-1].rpartition("/")[2] not in _NEVER_SOURCE and not self.is_excluded(folder)

    def ignored_folders(self, folders: Collection[str]) -> set[str]:
        if not self.repository:
            return {folder for folder in folders if not self._walk_reaches(folder)}
        shares = self._by_repository(folders)
        return {prefix + folder for prefix, repository, own in shares for folder in repository.ignored(own)}

    def outer_rules(self) -> list[Path]:
        return [file for _, repository in self.repositories() for file in repository.outer_rules()]

    def indexes(self) -> list[Path]:
        return [repository.index_file() for _, repository in self.repositories()]

    def _by_repository(self, paths: Iterable[str]) -> Iterator[tuple[str, Repository, list[str]]]:
        left = set(paths)
        for prefix, repository in reversed(list(self.repositories()) if left else []):
            if own := {path for path in left if path.startswith(prefix) and path != prefix}:
                left -= own
                yield prefix, repository, [path.removeprefix(prefix) for path in own]

    def repositories(self, prefix: str = "") -> Iterator[tuple[str, Repository]]:
        """The workspace's repository and its checked-out submodules, each with the prefix of its files."""
        if not self.repository:
            return
        repository = Repository(self._root / prefix)
        yield prefix, repository
        stamp = stamp_of((work_tree_top(repository.folder) or repository.folder) / ".gitmodules")
        if prefix not in self._submodules or self._submodules[prefix][0] != stamp:
            self._submodules[prefix] = stamp, repository.submodules() if stamp else []
        for name in self._submodules[prefix][1]:
            if (repository.folder / name / ".git").exists():
                yield from self.repositories(f"{prefix}{name}/")

    def _from_git(self) -> list[str]:
        found = [
            prefix + path
            for prefix, repository in self.repositories()
            for path in repository.files(_NEVER_SOURCE)
            if path[-1] != "/"  # a nested repository
        ]
        marks = tuple(f"/{mark}" for mark in _NOT_SOURCE_MARKS)
        self._environments = skipped = tuple(path.rpartition("/")[0] + "/" for path in found if path.endswith(marks))
        return [path for path in found if not path.startswith(skipped)] if skipped else found

    def _walk(self) -> Iterator[str]:
        folders: list[tuple[str, _Rules]] = [("", [])]
        while folders:  # not by recursion, which deep enough folders would exhaust
            yield from self._list(*folders.pop(), folders)

    def _list(self, prefix: str, rules: _Rules, folders: list[tuple[str, _Rules]]) -> Iterator[str]:
        entries = entries_of(f"{self._root}/{prefix}")
        if prefix and not entries.keys().isdisjoint(BOUNDARIES):
            return
        if ".gitignore" in entries:
            rules = [self._rules_in(prefix), *rules]
        for name, is_folder in entries.items():
            path = f"{prefix}{name}{'/' * is_folder}"
            if name in _NEVER_SOURCE or _is_ignored(path, rules):
                continue
            if not is_folder:
                yield path
            elif not self.is_excluded(path):
                folders.append((path, rules))

    def _walk_reaches(self, path: str) -> bool:
        prefix, rules = "", _Rules()
        for name in filter(None, path.split("/")):
            if prefix and any(os.path.lexists(f"{self._root}/{prefix}{mark}") for mark in BOUNDARIES):
                return False
            rules.insert(0, self._rules_in(prefix))
            prefix = path[: len(prefix) + len(name) + 1]
            if name in _NEVER_SOURCE or _is_ignored(prefix, rules) or self.is_excluded(prefix):
                return False
        return True

    def _rules_in(self, prefix: str) -> tuple[str, GitIgnoreSpec]:
        return prefix, _ignore_rules(text_or_none(f"{self._root}/{prefix}.gitignore") or "")


def entries_of(folder: str) -> dict[str, bool]:
    """For each name, whether it is a folder."""
    try:
        with os.scandir(folder) as scan:
            return {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
    except OSError:
        return {}


def folders_of(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - folders - {""}:
        folders.update(paths)
    return folders


@lru_cache(maxsize=1024)
def _ignore_rules(text: str) -> GitIgnoreSpec:
    # To pathspec `build/**` matches the folder too, and no exception inside it would be seen.
    lines = (f"{line}/*" if line.endswith("/**") else line for line in text.splitlines())
    return GitIgnoreSpec.from_lines(filter(_is_pattern, lines))


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line; pathspec would refuse the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _verdict(spec: GitIgnoreSpec, path: str) -> bool | None:
    if not path.endswith("/"):
        return spec.check_file(path).include
    # The spec ranks rules for files above rules for folders, so after `*` it would not heed `!*/`.
    return next((rule.include for rule in reversed(spec.patterns) if rule.match_file(path)), None)


def _is_ignored(path: str, rules: _Rules) -> bool:
    verdicts = (_verdict(spec, path.removeprefix(prefix)) for prefix, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)
