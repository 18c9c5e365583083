"""Queries to git. Invariant: no command here writes to the repository."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from attrs import frozen

from passive_lsp.files.content import MODIFIED, SIZE, stamp_of
from passive_lsp.files.git.command import GitError as GitError
from passive_lsp.files.git.command import run, run_without_filters

_SUBMODULE_MODE = "160000"
_CONVERSIONS = frozenset({"filter", "ident", "working-tree-encoding"})
_MOST_NAMED = 100  # The most paths to pass in one command, since git matches each against every file.
_INDEX_ENTRY = re.compile(r"^\d+ (\w+) 0\t([^\0]*)\0[^\0]*?mtime: (\d+):(\d+)[^\0]*?size: (\d+)", re.MULTILINE)


@frozen
class Repository:
    """Read-only git queries for one folder. Paths are relative to `folder`, which may be below the work tree's top."""

    folder: Path

    @classmethod
    def at(cls, folder: Path) -> "Repository | None":
        """Return None if git is missing, or if *folder* is outside a work tree or ignored by the repository."""
        repository = cls(folder)
        try:
            inside, _, prefix = repository._run("rev-parse", "--is-inside-work-tree", "--show-prefix").partition(b"\n")
        except GitError:
            return None
        with suppress(GitError):
            if prefix.strip() and repository._run("check-ignore", "."):
                return None
        return repository if inside == b"true" else None

    def files(self, skip: Iterable[str] = (), among: Iterable[str] = ()) -> list[str]:
        """List the tracked files, and the untracked ones that are not ignored.

        A nested repository is listed as `name/`, and a submodule as `name`.
        """
        return self._list("-co", skip, among)

    def untracked(self, skip: Iterable[str] = ()) -> list[str]:
        return self._list("-o", skip, ())

    def tracked(self) -> dict[str, bool]:
        """Map each tracked file to whether git looks at it. It is told not to for an assumed or a sparse one."""
        return {entry[2:]: entry[0] == "H" for entry in self._names("ls-files", "-z", "-v")}

    def restamped(self) -> list[str]:
        """List the tracked files that are gone, or whose stamp is not the one in the index, to the second."""
        strict = ("-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.preloadIndex=true")
        options = ("-z", "--name-only", "--no-renames", "--relative", "--ignore-submodules")
        return _split(run_without_filters(self.folder, *strict, "diff-files", *options, "--", "."))

    def ignored(self, folders: Iterable[str]) -> set[str]:
        """Return the *folders* that the ignore rules match, whether or not they hold tracked files.

        Each folder ends with a slash. That is removed for git, which would read it as an empty name inside the folder.
        """
        asked = b"".join(os.fsencode(f"./{folder[:-1]}\0") for folder in folders)
        answer = self._run("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, none_is_an_answer=True)
        return {f"{name[2:]}/" for name in os.fsdecode(answer).split("\0")[:-1]}

    def outer_rules(self) -> list[Path]:
        """Return the files outside `folder`, or inside `.git`, that can affect what is ignored."""
        named = self._run("config", "--path", "core.excludesFile", none_is_an_answer=True)
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore")  # noqa: PTH111
        top = work_tree_top(self.folder) or self.folder
        above = (folder / ".gitignore" for folder in self.folder.parents if folder.is_relative_to(top))
        own = map(self._own_file, ("info/exclude", "config"))
        return [top / os.fsdecode(named).rstrip("\n") if named else usual, *above, *own]

    def submodules(self) -> list[str]:
        entries = self._names("ls-files", "-z", "--stage")
        return [entry.partition("\t")[2] for entry in entries if entry.startswith(_SUBMODULE_MODE)]

    def clean_blobs(self) -> dict[str, str]:
        """Return the object id of each file whose blob equals its content on disk, apart from line ends."""
        entries = self._names("ls-files", "-z", "--stage", "-v")  # each is `H MODE ID STAGE<tab>PATH`
        tab = entries[0].index("\t") if entries else 0
        blobs = {entry[tab + 1 :]: entry[len("H 100644 ") : tab - 2] for entry in entries if entry[0] == "H"}
        for path in (*self._modified(), *self.converted(blobs)):
            blobs.pop(path, None)
        return blobs

    def converted(self, paths: Collection[str]) -> set[str]:
        """Return the *paths* that git converts on checkout. Their blob may differ from the file, even at equal size."""
        if not paths:
            return set()
        # With `--all` git is silent about a file that has no attribute.
        answer = self._run("check-attr", "--all", "-z", "--stdin", stdin=os.fsencode("\0".join(paths) + "\0"))
        fields = os.fsdecode(answer).split("\0")[:-1]
        attributes = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        return {path for path, name, value in attributes if name in _CONVERSIONS and value != "unset"}

    def untouched(self, paths: Collection[str]) -> dict[str, str]:
        """Return the object id of each of *paths* that still has the mtime and size that the index records.

        Git would have to run the file's filter to decide this for a file written in the same second as the index.
        """
        if not paths:
            return {}
        named = paths if len(paths) <= _MOST_NAMED else ()
        listed = self._run("--literal-pathspecs", "ls-files", "-z", "--stage", "--debug", "--", *named)
        blobs = {}
        for blob, path, seconds, fraction, size in _INDEX_ENTRY.findall(os.fsdecode(listed)):
            if path in paths and (stamp := stamp_of(self.folder / path)) and stamp[SIZE] == int(size):
                whole, rest = divmod(stamp[MODIFIED], 10**9)
                if whole == int(seconds) and int(fraction) in (rest, 0):  # Some builds of git record only seconds.
                    blobs[path] = blob
        return blobs

    def read(self, objects: Sequence[str]) -> list[bytes | None]:
        if not objects:
            return []
        output = self._run("cat-file", "--batch", stdin="".join(f"{name}\n" for name in objects).encode())
        contents: list[bytes | None] = []
        at = 0
        for _ in objects:
            end = output.index(b"\n", at)
            size = output[at:end].rpartition(b" ")[2]
            at = end + 1
            contents.append(output[at : at + int(size)] if size.isdigit() else None)
            at += int(size) + 1 if size.isdigit() else 0
        return contents

    def difference(self, old: str, new: str) -> dict[str, tuple[str, str]]:
        """The object ids, before and after, of each file that differs between two commits."""
        fields = self._names("diff-tree", "-r", "-z", "--no-renames", "--relative", old, new)
        described = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return {path: (before, after) for (_, _, before, after, _), path in described}

    def commit_of(self, ref: str) -> str | None:
        try:
            return self._run("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
        except (GitError, ValueError):
            return None

    def blobs_of(self, commit: str) -> dict[str, str]:
        entries = (entry.partition("\t") for entry in self._names("ls-tree", "-r", "-z", commit))
        return {path: details.split()[2] for details, _, path in entries if details.startswith("100")}

    def changed_since(self, commit: str | None) -> set[str]:
        """List staged, modified, deleted and untracked files. `git diff` is avoided because it writes the index."""
        if commit is None:
            return set(self.files())
        staged = self._names("diff-index", "--cached", "-z", "--name-only", "--no-renames", "--relative", commit)
        modified = self._modified()
        modified.difference_update(self.untouched(self.converted(modified)))
        return {*staged, *modified, *self._names("ls-files", "-z", "--others", "--exclude-standard")}

    def index_file(self) -> Path:
        return self._own_file("index")

    def objects_folder(self) -> Path:
        return self._own_file("objects")

    def _modified(self) -> set[str]:
        """List the modified files, which may include an unchanged file that has a filter.

        Filters are turned off here, as in `restamped`, because git may read the content of files.
        """
        return set(_split(run_without_filters(self.folder, "ls-files", "-z", "--modified")))

    def _list(self, kinds: str, skip: Iterable[str], among: Iterable[str]) -> list[str]:
        options = ("-z", kinds, "--exclude-standard", *(f"--exclude={name}" for name in skip))
        return self._names("--literal-pathspecs", "ls-files", *options, "--", *among)

    def _own_file(self, name: str) -> Path:
        return self.folder / os.fsdecode(self._run("rev-parse", "--git-path", name)).rstrip("\n")

    def _names(self, *arguments: str) -> list[str]:
        return _split(self._run(*arguments))

    def _run(self, *arguments: str, stdin: bytes = b"", none_is_an_answer: bool = False) -> bytes:
        return run(self.folder, *arguments, stdin=stdin, none_is_an_answer=none_is_an_answer)


def work_tree_top(folder: Path) -> Path | None:
    tops = chain([folder], folder.parents)  # This runs for every edit, and the first is nearly always the one.
    return next((top for top in tops if os.path.exists(f"{top}/.git")), None)  # noqa: PTH110


def _split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
