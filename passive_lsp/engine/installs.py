"""What an install of packages means to one conversation.

Invariant: an install can hold a stop only if the environment was as the project declared before the conversation.
Otherwise the project's own checks, which run on the declared packages, may have failed already.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from passive_lsp.core.changed_symbols import mentions, module_names
from passive_lsp.core.edits import Edits
from passive_lsp.engine.state import ConversationState
from passive_lsp.files.content import text_or_none
from passive_lsp.files.packages import Install
from passive_lsp.files.places import PackageLayout, Requirements


class InstallEffect(NamedTuple):
    """How one conversation must take one install."""

    changed: set[str]
    """The inputs that stand for the packages which count as changed. The others have only become what was declared."""
    renews_baseline: bool


def effect_of(install: Install, state: ConversationState, workspace: Path, roots: Iterable[Path]) -> InstallEffect:
    """*roots* are those of the servers that use the packages. The conversation must have recorded the same scan."""
    before, after, layout = install.before, install.after, install.layout
    declared = list(_earlier_requirements(layout, state.edits, workspace, [install.folder.parent, *roots]))

    def opinions(name: str, version: str) -> set[bool | None]:
        return {allows(name, version) for allows in declared} if version else set()

    def was_removed_earlier(name: str) -> bool:
        return any(path in state.edits for path in install.paths_of(name))

    def is_own_doing(name: str) -> bool:
        """Whether the package has left what was declared."""
        if name in after:
            return False in opinions(name, after[name])
        return opinions(name, before[name]) - {None} == {True}

    added = after.keys() - before.keys()
    returned = set(filter(was_removed_earlier, added))
    was_stale = any(False in opinions(name, before[name]) for name in set(install.modules.values()))
    was_lacking = any(opinions(name, after[name]) - {None} == {True} for name in added - returned)
    if was_stale or was_lacking:
        return InstallEffect({path for path, name in install.modules.items() if is_own_doing(name)}, True)
    # A sync with a list of requirements removes what it does not name, which no fresh environment would have.
    has_declared = any(True in opinions(*package) for package in after.items())
    was_declared = any(True in opinions(name, before[name]) for name in install.modules.values())
    if has_declared and not was_declared and not after.keys() >= set(install.modules.values()):
        return InstallEffect(set(install.modules), True)
    # The types of a package that was missing can bring old errors to light.
    names = {word for name in added - returned for path in install.paths_of(name) for word in module_names(path)}
    old = (d for report in state.baseline.reports.values() for d in report.diagnostics) if state.baseline else ()
    was_missed = bool(names) and any(mentions(d.message, names) for d in old)
    return InstallEffect(set(install.modules), was_missed or not (install.modules or returned))


def _earlier_requirements(
    layout: PackageLayout, edits: Edits, workspace: Path, folders: Iterable[Path]
) -> Iterator[Requirements]:
    """What the manifests and lock files at or above these folders said, without the conversation's edits."""
    homes = {home for folder in folders for home in (folder, *folder.parents) if home.is_relative_to(workspace)}
    for home in homes or [workspace]:
        for file in {file for glob in layout.declarations for file in home.glob(glob)}:
            change = edits.get(file.relative_to(workspace).as_posix())
            if change and change.before is None:
                continue
            text = (change.before if change.known else None) if change else text_or_none(file)
            try:
                yield _allows_nothing if text is None else layout.requirements(file.name, text)
            except ValueError:
                yield _allows_nothing


def _allows_nothing(name: str, version: str) -> bool:
    """A file that cannot be read may have asked for any other version."""
    return False
