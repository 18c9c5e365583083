"""Finds the folders in which shell commands may have changed files. Hooks load this, so it imports almost nothing.

It reads words, and no shell syntax. A wrong guess costs one scan, and a missed folder joins when it is next named.
"""

import os

from passive_lsp.files.root import native_path

_SEPARATORS = str.maketrans(dict.fromkeys(";&|()<>=`,\"'", " "))
_MOST_WORDS = 300
_MOST_BASES = 4


def named_folders(commands: str, starts: list[str], since: int) -> list[str]:
    """Return the real paths of the folders that are named, and of those with a named file that changed after *since*.

    A word may be relative to one of *starts*, or to a folder that was named just before it, as after `cd`.
    """
    found: dict[str, None] = {}
    for word in _words(commands):
        for base in dict.fromkeys((*starts, *list(found)[-_MOST_BASES:])):
            path = os.path.join(base, native_path(word))
            if not _names_another_machine(path, base) and (folder := _folder_of(path, since)):
                found[os.path.realpath(folder)] = None
    return list(found)


def _names_another_machine(path: str, base: str) -> bool:
    """Windows would ask the network about a word such as `//TODO/later`."""
    drive = os.path.splitdrive(path)[0].replace("/", os.sep).lower()
    return drive.startswith(os.sep) and drive != os.path.splitdrive(base)[0].lower()


def _words(commands: str) -> list[str]:
    plain = _spaces_marked(commands).translate(_SEPARATORS).split()
    quoted = (part for quote in "\"'" for part in commands.split(quote)[1::2] if " " in part)
    words = [word.replace("\0", " ") for word in plain if not word.startswith("-")]
    if "clone" in words:  # Without a target, the clone is named after its source.
        words += [word.rstrip("/").rpartition("/")[2].removesuffix(".git") for word in words if "/" in word]
    distinct = dict.fromkeys(word for word in (*words, *quoted) if word and word.isprintable())
    # A long script must not crowd out the paths that come after it.
    ranked = distinct if len(distinct) <= _MOST_WORDS else sorted(distinct, key=lambda word: not os.path.dirname(word))
    return [os.path.expanduser(os.path.expandvars(w) if "$" in w else w) for w in list(ranked)[:_MOST_WORDS]]


def _spaces_marked(commands: str) -> str:
    """Mark the escaped spaces. On Windows the backslash may instead end a folder's name, so both readings are kept."""
    marked = commands.replace("\\ ", "\0")
    return f"{marked}\n{commands}" if os.name == "nt" else marked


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
