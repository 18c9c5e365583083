"""Names as the disk spells them. Many disks find a file under another letter case or Unicode form too.

Each folder is asked, since that depends on the disk and not on the system. Every hook loads this module.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    StrPath = str | os.PathLike[str]


def real_path(path: "StrPath") -> str:
    """Follow every link. The part that does not exist stays as it is."""
    drive, rest = os.path.splitdrive(os.path.realpath(path))
    return drive + os.sep + as_on_disk(drive + os.sep, rest[1:], os.sep)


def as_on_disk(root: "StrPath", path: str, separator: str = "/") -> str:
    """Spell a *path* that counts from *root*."""
    folder, names = os.fspath(root), []
    for name in path.split(separator):
        names.append(_entry_for(folder, name))
        folder = os.path.join(folder, names[-1])
    return separator.join(names)


def has_other_spelling(file: "StrPath") -> bool:
    """Whether the name only finds a file whose own name differs."""
    folder, name = os.path.split(file)
    return _entry_for(folder, name) != name


def ignores_case(folder: "StrPath") -> bool:
    """An entry is looked for under another case. In a folder without one, the folder itself is."""
    name = next((name for name in _entries(os.fspath(folder)) if name.isascii() and name != name.swapcase()), None)
    above, name = (folder, name) if name else os.path.split(folder)
    return has_other_spelling(os.path.join(above, name.swapcase()))


def folded(name: str) -> str:
    """Two names that such a disk takes for one are equal in this form."""
    if name.isascii():
        return name.lower()
    from unicodedata import normalize

    return normalize("NFD", normalize("NFD", name).casefold())


def _entry_for(folder: str, name: str) -> str:
    """On a disk that tells spellings apart, this mostly ends with the first look."""
    if name.isascii() and (name == name.swapcase() or not os.path.lexists(os.path.join(folder, name.swapcase()))):
        return name
    if name in (entries := _entries(folder)) or not os.path.lexists(os.path.join(folder, name)):
        return name
    return next((entry for entry in entries if folded(entry) == folded(name)), name)


def _entries(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []
