"""Which files belong to the workspace. Invariant: an ignored folder is never entered."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from passive_lsp.files.content import Stamp, stamp_of, text_or_none
from passive_lsp.files.git import GitError, Repository, work_tree_top

_NEVER_SOURCE = (".git", ".hg", ".jj", ".svn", "node_modules", "__pycache__")
# A folder that holds one of these is an environment or a build cache, whatever it is called.
_NOT_SOURCE_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")

_Rules = list[tuple[str, GitIgnoreSpec]]


class Listing:
    def __init__(self, root: Path, exclude: Sequence[str]) -> None:
        self._root = root
        self._excluded = GitIgnoreSpec.from_lines(exclude)
        self.is_excluded = lru_cache(maxsize=None)(self._excluded.match_file) if exclude else lambda _: False
        self._submodules: dict[str, tuple[Stamp | None, list[str]]] = {}
        self.repository = Repository.at(root)

    def files(self) -> list[str]:
        try:
            found = self._from_git() if self.repository else list(self._walk())
        except GitError:  # the repository was removed or broken under us
            found = list(self._walk())
        return [path for path in found if not self.is_excluded(path)] if self._excluded.patterns else found

    def repositories(self, prefix: str = "") -> Iterator[tuple[str, Repository]]:
        """The workspace's repository and its checked-out submodules, each with the prefix of its files."""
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
            prefix + path for prefix, repository in self.repositories() for path in repository.files(_NEVER_SOURCE)
        ]
        marks = tuple(f"/{mark}" for mark in _NOT_SOURCE_MARKS)
        skipped = tuple(path.rpartition("/")[0] + "/" for path in found if path.endswith(marks))
        return [path for path in found if not path.startswith(skipped)] if skipped else found

    def _walk(self) -> Iterator[str]:
        folders: list[tuple[str, _Rules]] = [("", [])]
        while folders:  # not by recursion, which deep enough folders would exhaust
            yield from self._list(*folders.pop(), folders)

    def _list(self, prefix: str, rules: _Rules, folders: list[tuple[str, _Rules]]) -> Iterator[str]:
        try:
            with os.scandir(self._root / prefix) as scan:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
        except OSError:
            return
        if prefix and not entries.keys().isdisjoint((".git", *_NOT_SOURCE_MARKS)):
            return
        if ".gitignore" in entries:
            rules = [(prefix, _ignore_rules(text_or_none(self._root / prefix / ".gitignore") or "")), *rules]
        for name, is_folder in entries.items():
            path = f"{prefix}{name}{'/' * is_folder}"
            if name in _NEVER_SOURCE or _is_ignored(path, rules):
                continue
            if not is_folder:
                yield path
            elif not self.is_excluded(path):
                folders.append((path, rules))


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
