"""What a hook's shell commands and unknown tools may have done to files. Only a hook with such a call loads this."""

import os

from passive_lsp.files.root import native_path
from passive_lsp.system.spelling import real_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from passive_lsp.hosts.effects.programs import Use
    from passive_lsp.system.shell import SimpleCommand

_MOST_PATHS = 300
_MOST_BASES = 4
_MOST_CHARACTERS = 32_000  # of each here-document, in which folders are looked for
_MOST_NESTED = 4
_UNKNOWN = "$"  # It stands for a name that must not be looked up, and counts as a pattern.
_NO_FILES = ("", "-", "/dev/null", "/dev/stderr", "/dev/stdout", "$null", "nul")
_SEPARATORS = str.maketrans(dict.fromkeys(";&|()<>=`,\"'", " "))
_PATH_ARGUMENTS = ("path", "file", "dest", "target", "uri")
_WRITING_VERBS = {"apply", "create", "delete", "edit", "fix", "insert", "move", "patch", "rename", "replace", "write"}
_READING_VERBS = {
    *("analyze", "check", "describe", "diagnostics", "diff", "fetch", "find", "get", "grep", "hover", "inspect"),
    *("lint", "list", "lookup", "open", "query", "read", "references", "search", "show", "test", "tests", "view"),
}


class Effects:
    """The sum of one hook's calls. Its lists hold whole paths, and match the fields of the daemon's `Hook`."""

    def __init__(self, cwd: str) -> None:
        self.may_write = False
        self.detaches = False
        self.read: list[str] = []
        self.targets: list[str] = []
        self.likely_targets: list[str] = []
        self.background_targets: list[str] = []
        self.words: list[str] = []
        """All that may name a folder, for `named_folders`."""
        self._cwd = self._folder = cwd
        self._has_moved = self._has_missed = False

    def add_command(self, text: str, folder: str = "", *, is_background: bool, is_powershell: bool = False) -> None:
        """*folder* is the one in which the tool was told to run it."""
        self._folder = self._cwd
        if folder:
            self._folder = self._whole(folder)
            self.words.append(self._folder)
        self._add_script(text, 0, is_background=is_background, is_powershell=is_powershell)
        # Some hosts give the folder in which the shell ended, so after a `cd` a target may lie elsewhere.
        self.may_write |= self._has_moved and self._has_missed

    def add_unknown_tool(self, name: str, arguments: "dict[str, Any]", folder: str = "") -> None:
        """It has probably written the files in its arguments, unless its name says that it reads."""
        if isinstance(text := arguments.get("command"), str):  # It may be a shell, but only its targets count.
            shell = Effects(self._cwd)
            shell.add_command(text, folder, is_background=False)
            self.likely_targets += shell.targets
            self.words += shell.words
        spaced = "".join(f" {c}" if c.isupper() else c if c.isalpha() else " " for c in name.rpartition("__")[2])
        verbs = {*spaced.lower().split(), str(arguments.get("command")), str(arguments.get("action"))}
        if verbs & _WRITING_VERBS or not verbs & _READING_VERBS:
            self._folder = self._cwd
            paths = [self._whole(path) for path in _paths_in(arguments, 0, is_path=False) if path.isprintable()]
            self.likely_targets += paths
            self.words += paths

    def fields(self) -> "dict[str, Any]":
        return {
            "may_write": self.may_write or len(self.targets) > _MOST_PATHS,
            "detaches": self.detaches,
            "read": self.read[:_MOST_PATHS],
            "targets": self.targets[:_MOST_PATHS],
            "likely_targets": self.likely_targets[:_MOST_PATHS],
            "background_targets": self.background_targets[:_MOST_PATHS],
            "words": self.words,
        }

    def _add_script(self, text: str, depth: int, *, is_background: bool, is_powershell: bool) -> None:
        from passive_lsp.hosts.effects.programs import Use
        from passive_lsp.system.shell import Script

        script = Script(text, is_powershell=is_powershell, depth=depth)
        self.may_write |= not (script.is_understood or is_background)
        folders: dict[tuple[int, ...], str] = {(): self._folder}
        for command in script.commands:
            use, around = Use(command.words), (command.subshells[:end] for end in range(len(command.subshells), -1, -1))
            self._folder = folders[next(filter(folders.__contains__, around))]
            is_detached = command.is_detached or use.detaches
            self.detaches |= is_detached
            self.words += _words_of(command)
            self._add_use(command, use, is_background=(runs_behind := is_background or is_detached))
            folders[command.subshells] = self._folder
            if use.script:
                is_for_windows = use.program in ("cmd", "powershell", "pwsh")
                self._add_script(use.script, depth + 1, is_background=runs_behind, is_powershell=is_for_windows)
        self.words += [word for data in script.data for word in _pieces(data[:_MOST_CHARACTERS])]

    def _add_use(self, command: "SimpleCommand", use: "Use", *, is_background: bool) -> None:
        def whole(words: list[str]) -> list[str]:
            files = (word for word in words if word.lower() not in _NO_FILES)
            return [self._whole(word.replace("\\", "/") if command.is_powershell else word) for word in files]

        written, outputs = whole(use.written), whole(command.outputs)
        if written and use.copied and os.path.isdir(written[0]):
            inside = [os.path.join(written[0], os.path.basename(path)) for path in whole(use.copied)]
            written = inside if all(map(os.path.lexists, inside)) else written
        named = [*written, *outputs, *whole(use.removed)]
        files = [path for path in named if not _is_pattern(path, self._folder) and not os.path.isdir(path)]
        self.read += whole(use.read)
        if is_background:
            self.background_targets += files
        else:
            self.targets += files
            missing = {path for path in files if not os.path.lexists(path)}
            self._has_missed |= bool(missing)
            self.may_write |= use.may_write or len(files) < len(named) or bool(written and missing >= set(written))
        if use.new_folder is not None:
            self._has_moved = True
            self._folder = next(filter(os.path.isdir, whole([use.new_folder])), self._folder)

    def _whole(self, word: str) -> str:
        path = os.path.join(self._folder, _expanded(word))
        return path if not _is_remote(path, self._cwd) else os.path.join(self._folder, _UNKNOWN)


def named_folders(words: list[str], starts: list[str], since: int) -> list[str]:
    """Return the real paths of the folders that are named, and of those with a named file that changed after *since*.

    A word may be relative to one of *starts*, or to a folder that was named just before it, as after `cd`. A wrong
    guess costs one scan, and a missed folder joins when it is next named.
    """
    distinct = [word for word in dict.fromkeys(words) if word and word.isprintable() and not word.startswith("-")]
    if len(distinct) > _MOST_PATHS:  # A long script must not crowd out the paths that come after it.
        distinct.sort(key=lambda word: not os.path.dirname(word))
    found: dict[str, None] = {}
    for word in distinct[:_MOST_PATHS]:
        for base in dict.fromkeys((*starts, *list(found)[-_MOST_BASES:])):
            path = os.path.join(base, _expanded(word))
            if not _is_remote(path, base) and (folder := _folder_of(path, since)):
                found[real_path(folder)] = None
    return list(found)


def _words_of(command: "SimpleCommand") -> list[str]:
    """An argument may be a path, or a program's text with paths in it."""
    words = [piece for word in (*command.words, *command.outputs) for piece in (word, *_pieces(word))]
    if "clone" in command.words:  # Without a target, the clone is named after its source.
        words += [word.rstrip("/").rpartition("/")[2].removesuffix(".git") for word in words if "/" in word]
    return words


def _pieces(text: str) -> list[str]:
    quoted = (part for quote in "\"'" for part in text.split(quote)[1::2] if " " in part)
    return [*text.translate(_SEPARATORS).split(), *quoted]


def _paths_in(value: object, depth: int, *, is_path: bool) -> "Iterator[str]":
    if isinstance(value, str) and is_path:
        yield value.removeprefix("file://")
    elif isinstance(value, list) and depth < _MOST_NESTED:
        for item in value[:_MOST_PATHS]:
            yield from _paths_in(item, depth + 1, is_path=is_path)
    elif isinstance(value, dict) and depth < _MOST_NESTED:
        for key, item in value.items():
            names_path = any(word in key.lower() for word in _PATH_ARGUMENTS) and "text" not in key.lower()
            is_moved = key == "source" and "destination" in value
            yield from _paths_in(item, depth + 1, is_path=names_path or is_moved)


def _expanded(word: str) -> str:
    if not word.isprintable():
        return _UNKNOWN
    return native_path(os.path.expanduser(os.path.expandvars(word) if "$" in word else word))


def _is_pattern(path: str, folder: str) -> bool:
    """Whether the shell made other words of it. A file such as `[id].ts` may also exist."""
    has_signs = any(sign in path.removeprefix(folder) for sign in "$*?[{`")
    return has_signs and not os.path.lexists(path)


def _is_remote(path: str, base: str) -> bool:
    """Windows would ask the network about a word such as `//TODO/later`."""
    drive = os.path.splitdrive(path)[0].replace("/", os.sep).lower()
    return drive.startswith(os.sep) and drive != os.path.splitdrive(base)[0].lower()


def _folder_of(path: str, since: int) -> str | None:
    if "*" in path:
        path = os.path.dirname(path.partition("*")[0])
    if os.path.isdir(path):
        return path
    folder = os.path.dirname(path)
    try:  # Deleting a file changes its folder.
        status = os.stat(path if os.path.exists(path) else folder)
    except OSError:
        return None
    return folder if max(status.st_ctime_ns, status.st_mtime_ns) >= since else None  # On Windows, ctime is the birth.
