"""The declared checks of one workspace, and the steps that are none."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from attrs import evolve, frozen

from passive_lsp.catalog.markers import NameMatcher, file_of
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.discovery import github
from passive_lsp.discovery.builds import is_build_step, with_builds
from passive_lsp.discovery.entries import entry_for
from passive_lsp.discovery.project import Project
from passive_lsp.discovery.step import Step
from passive_lsp.discovery.steps import checking_scripts, enforced_steps, project_folders, reader_of, settings_steps
from passive_lsp.discovery.tools import Call, known_tools

_MOST_FORMS = 8
_FIXES = "it changes files, and nothing fails on that"
_PLUMBING = re.compile(
    r"(\W.*|echo|printf|set|export|exit|return|test|true|false|fi|done|esac|for|case|shift|wait|trap|read|eval|unset"
    r"|cat|cp|mv|rm|mkdir|ls|ln|chmod|touch|tee|sed|awk|grep|sort|head|tail|tr|cut|wc|find|jq|tar|unzip|curl|wget|sleep"
    r"|git|gh|sudo|apt|apt-get|brew|rustup|pip3?|corepack|source|which|date|dirname|basename|mktemp|uname|env"
    r"|\S+ (\S+ )?(install|i|ci|add|sync|venv|config|env|mod|version|--version))( .*)?"
)


@frozen
class Skipped:
    """A step that is not run. Without a *cause*, it is no check that we know."""

    text: str
    place: str
    tool: str = ""
    cause: str = ""


@frozen
class Declarations:
    """What one reading of the project's files found."""

    entries: tuple[ServerConfig, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    faults: tuple[str, ...] = ()
    sources: frozenset[str] = frozenset()
    """The files, from the workspace, that were read or looked for."""

    def rest_on(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return path in self.sources or folder == github.FOLDER or name in _settings_files()


@cache
def _settings_files() -> NameMatcher:
    return NameMatcher(posixpath.basename(file_of(one)) for tool in known_tools().values() for one in tool.settings)


def discover(root: Path, top: Path) -> Declarations:
    """*top* is the repository that holds the workspace at *root*."""
    return _Discovery(root, Project(top, reader_of)).read()


class _Discovery:
    """Owns what has been found so far."""

    def __init__(self, root: Path, project: Project) -> None:
        self._root, self._project = root, project
        self._entries: list[tuple[str, ServerConfig]] = []
        """Each comes with its tool's kind."""
        self._skipped: dict[str, Skipped] = {}

    def read(self) -> Declarations:
        root, project = self._root, self._project
        steps = list(enforced_steps(project))
        self._add_steps(steps)
        self._add_unknown(steps)
        folders, enforced = project_folders(root, project), {kind for kind, _ in self._entries}
        for own in ([root], folders[1:]):  # The workspace's scripts mostly run those of its packages.
            taken = {kind for kind, _ in self._entries}
            for script in checking_scripts(own, project):
                self._add_steps(script, taken)
        self._add_by_settings(folders, has_checks=bool(enforced))
        sources = (file.relative_to(root).as_posix() for file in project.sources if file.is_relative_to(root))
        return Declarations(self._numbered(), (*self._skipped.values(),), (*project.faults,), frozenset(sources))

    def _add_steps(self, steps: Sequence[Step], taken: Iterable[str] | None = None) -> None:
        """*taken* are the kinds that a stronger source has declared. It is None for CI and pre-commit."""
        mended: set[tuple[str, str]] = set()  # A check finds less once its job has fixed what it can.
        for at, step in enumerate(steps):
            if (call := Call.of(step)) and call.tool.kind not in (taken or ()):
                call.step = evolve(call.step, may_fail=step.may_fail or (step.job, call.tool.kind) in mended)
                if cause := self._obstacle(call, is_enforced=taken is None):
                    mended.update([(step.job, call.tool.kind)] if step.job and cause == _FIXES else ())
                    self._skip(call, cause)
                elif self._project.is_first(
                    step.words, step.folder, repr(call.variables), step.selection, call.may_fail
                ):
                    earlier = [
                        one for one in steps[:at] if one.job == step.job and (one.job or one.place == step.place)
                    ]
                    self._add(call, self._entry(call, earlier))

    def _add_by_settings(self, folders: Sequence[Path], *, has_checks: bool) -> None:
        """A formatter's settings are often there only for editors, so they count only where CI checks nothing."""
        taken, covered = {kind for kind, _ in self._entries}, list[tuple[str, Path]]()
        tools = [
            one for one in known_tools().values() if one.kind not in taken and not (one.is_formatter and has_checks)
        ]
        for folder in folders:
            for tool in tools:
                if any(kind == tool.kind and folder.is_relative_to(above) for kind, above in covered):
                    continue
                for call in filter(None, map(Call.of, settings_steps(tool, folder, self._project))):
                    entry = self._entry(call, ())
                    if cause := self._obstacle(call, is_enforced=False):
                        self._skip(call, cause)
                    elif entry.declared and (entry.declared.builds or not tool.only_after_builds):
                        covered.append((tool.kind, folder))
                        self._add(call, evolve(entry, declared=evolve(entry.declared, is_implied=True)))

    def _add_unknown(self, steps: Sequence[Step]) -> None:
        """A command that leads to no check is named itself, and not all that it runs."""
        with_checks = {step.via[0] for step in steps if step.via and Call.of(step)}
        for step in steps:
            if not (
                Call.of(step) or is_build_step(step) or _PLUMBING.fullmatch(" ".join([step.program, *step.words[1:]]))
            ):
                text = step.via[0] if step.via and step.via[0] not in with_checks else step.text
                self._skipped.setdefault(text, Skipped(text, step.place))

    def _obstacle(self, call: Call, *, is_enforced: bool) -> str:
        tool, step = call.tool, call.step
        fixes = not call.matches(tool.checks) or (is_enforced and call.matches(tool.fixes))
        if not call.is_resolved:
            return "it has a value that only a run would give"
        if call.refused_flag:
            return f"we do not run it with {call.refused_flag}"
        if fixes and not step.fails_on_changes:
            return _FIXES
        names = [*map(file_of, tool.settings), *call.named_files]
        files = [
            *(step.folder / name for name in names),
            *(one for n in names if "*" in n for one in step.folder.glob(n)),
        ]
        if any(re.search(tool.writing_settings, self._project.text(file) or "") for file in files):
            return "its settings make it write files"
        if not step.folder.is_relative_to(self._root):
            return "it runs outside this workspace"
        return "" if step.folder.is_dir() else "its folder does not exist"

    def _entry(self, call: Call, earlier: Sequence[Step]) -> ServerConfig:
        entry = entry_for(call, self._root)
        return with_builds(entry, call.step, earlier, self._project, self._root) if call.tool.reads_builds else entry

    def _add(self, call: Call, entry: ServerConfig) -> None:
        """A check that is declared twice runs once. If either declaration can fail CI, it can hold a stop."""
        for at, (kind, known) in enumerate(self._entries):
            if _identity(known) == _identity(entry):
                self._entries[at] = kind, entry if known.declared and known.declared.may_fail else known
                return
        forms = sum(
            (one.name, one.workspace_folder) == (entry.name, entry.workspace_folder) for _, one in self._entries
        )
        if forms < _MOST_FORMS:
            self._entries.append((call.tool.kind, entry))
        else:
            self._skip(call, f"only {_MOST_FORMS} forms of one tool run in a folder")

    def _skip(self, call: Call, cause: str) -> None:
        self._skipped.setdefault(call.step.text, Skipped(call.step.text, call.step.place, call.tool.name, cause))

    def _numbered(self) -> tuple[ServerConfig, ...]:
        """Of several runs over a whole project by one tool, only the first is worth a turn's time."""
        seen, entries = Counter[tuple[str, str]](), []
        for _, entry in self._entries:
            seen[key := (entry.name, entry.workspace_folder)] += 1
            assert entry.declared
            at_stop = entry.declared.at_stop or (seen[key] > 1 and entry.reach == "project")
            entries.append(evolve(entry, declared=evolve(entry.declared, number=seen[key], at_stop=at_stop)))
        return tuple(entries)


def _identity(entry: ServerConfig) -> object:
    return entry.command, entry.env, entry.declared and entry.declared.scope
