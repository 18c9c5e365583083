"""Which files belong to the workspace. Invariant: an ignored folder is never entered."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from passive_lsp.files.content import Stamp, change_time, has_changed, stamp_of
from passive_lsp.files.git.repository import GitError, Repository, work_tree_top
from passive_lsp.files.places import Places
from passive_lsp.files.walker import Walker, entries_of
from passive_lsp.system.spelling import as_on_disk, ignores_case

_MOST_NAMED = 100  # The most paths to pass in one git command, since git matches each against every file.


class Listing:
    """Lists the workspace's files with git, or with a `Walker` where there is no repository.

    It caches each repository's submodules, and remembers the folders that it skipped as environments, and when those
    in which it compared spellings last changed.
    """

    def __init__(self, root: Path, places: Places, exclude: Sequence[str] = ()) -> None:
        self._root, self.places = root, places
        self.rule_names = frozenset({".gitignore", ".gitmodules", *places.boundaries})
        """A change to one of these can change the listing of other files."""
        self._excluded = GitIgnoreSpec.from_lines(exclude)
        self.is_excluded = lru_cache(maxsize=2**17)(self._excluded.match_file) if exclude else lambda _: False
        self._submodules: dict[str, tuple[Stamp | None, list[str]]] = {}
        self.environments: tuple[str, ...] = ()
        self.repository = Repository.at(root)
        self._ignores_case = ignores_case(root)
        self._folder_times: dict[str, int] = {}

    def files(self) -> list[str]:
        with suppress(GitError):  # The repository may have been removed or broken under us.
            if self.repository:
                shares = (
                    (prefix, repository.files(self.places.never_source)) for prefix, repository in self.repositories()
                )
                return self.sift([prefix + path for prefix, paths in shares for path in paths])
        return self._not_excluded(list(self.walker().files()))

    def sift(self, found: list[str]) -> list[str]:
        """Return the workspace's files, given all that git lists."""
        # Git lists a nested repository as `name/`.
        marks = ("/", *(f"/{mark}" for mark in self.places.not_source_marks))
        self.environments = skipped = tuple(path.rpartition("/")[0] + "/" for path in found if path.endswith(marks))
        found = [path for path in found if not path.startswith(skipped)] if skipped else found
        return self._not_excluded(self._spelt(found))

    def may_be_respelt(self) -> bool:
        """Whether a file may have got another spelling since the last `sift`. Git does not notice that."""
        return any(has_changed(folder, seen) for folder, seen in self._folder_times.items())

    def among(self, paths: Collection[str]) -> set[str]:
        """Return the *paths* that `files` would list, provided no file in `rule_names` has changed since it ran."""
        paths = {path for path in paths if not (self.is_excluded(path) or path.startswith(self.environments))}
        if not self.repository:
            return set(filter(self.walker().reaches, paths))
        if len(paths) > _MOST_NAMED:
            return paths.intersection(self.files())
        shares = self._by_repository(paths)
        return paths & {
            as_on_disk(self._root, prefix + path)
            for prefix, repository, own in shares
            for path in repository.files(self.places.never_source, own)
        }

    def may_enter(self, folder: str) -> bool:
        """Whether *folder* is neither one that never holds sources nor excluded by the settings."""
        return folder[:-1].rpartition("/")[2] not in self.places.never_source and not self.is_excluded(folder)

    def walker(self) -> Walker:
        return Walker(self._root, self.places, self.is_excluded)

    def ignored_folders(self, folders: Collection[str], walker: Walker) -> set[str]:
        if not self.repository:
            return {folder for folder in folders if not walker.reaches(folder)}
        shares = self._by_repository(folders)
        return {prefix + folder for prefix, repository, own in shares for folder in repository.ignored(own)}

    def would_ignore(self, path: str) -> bool:
        """Whether a file of this name would be left out. Git refuses a path that is outside, or behind a link."""
        try:
            return (
                bool(self.ignored_folders([f"{path}/"], self.walker()))
                if self.repository
                else not self.walker().reaches(path)
            )
        except GitError:
            return True

    def outer_rules(self) -> list[Path]:
        return [file for _, repository in self.repositories() for file in repository.outer_rules()]

    def indexes(self) -> list[Path]:
        return [repository.index_file() for _, repository in self.repositories()]

    def _by_repository(self, paths: Iterable[str]) -> Iterator[tuple[str, Repository, list[str]]]:
        left = set(paths)
        if not left:
            return
        for prefix, repository in reversed(list(self.repositories())):
            if own := {path for path in left if path.startswith(prefix) and path != prefix}:
                left -= own
                yield prefix, repository, [path.removeprefix(prefix) for path in own]

    def repositories(self, prefix: str = "") -> Iterator[tuple[str, Repository]]:
        """The workspace's repository and its checked-out submodules, each with the prefix of its files."""
        if not self.repository:
            return
        repository = Repository(self._root / prefix) if prefix else self.repository
        yield prefix, repository
        stamp = stamp_of(f"{work_tree_top(repository.folder) or repository.folder}/.gitmodules")
        if prefix not in self._submodules or self._submodules[prefix][0] != stamp:
            self._submodules[prefix] = stamp, repository.submodules() if stamp else []
        for name in self._submodules[prefix][1]:
            if (repository.folder / name / ".git").exists():
                yield from self.repositories(f"{prefix}{name}/")

    def _spelt(self, paths: list[str]) -> list[str]:
        """Git keeps a file's old name after a rename that changed only its spelling. It may also compose accents."""
        if not self._ignores_case and all(map(str.isascii, paths)):
            return paths
        times: dict[str, int] = {}

        @cache
        def entries(folder: str) -> Collection[str]:
            times[folder] = change_time(folder)
            return entries_of(folder)

        @cache
        def is_exact(path: str) -> bool:
            folder, _, name = path.rpartition("/")
            is_plain = not path or (path.isascii() and not self._ignores_case)
            return is_plain or (name in entries(f"{self._root}/{folder}") and is_exact(folder))

        spelt = list(dict.fromkeys(path if is_exact(path) else as_on_disk(self._root, path) for path in paths))
        self._folder_times = times
        return spelt

    def _not_excluded(self, paths: list[str]) -> list[str]:
        return [path for path in paths if not self.is_excluded(path)] if self._excluded.patterns else paths


def folders_of(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - folders - {""}:
        folders.update(paths)
    return folders
