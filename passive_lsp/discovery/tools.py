"""The tools that we know, and what the words of one call mean."""

import os
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from attrs import define, field, frozen

from passive_lsp.discovery.project import shipped_table
from passive_lsp.discovery.step import SELECTED, UNKNOWN, Glob, Step

_MAGIC = re.compile(r"[*?{]")
_ASKS_ONLY = re.compile(r"--?(version|help)")


@frozen(kw_only=True)
class KnownTool:
    """One entry of `config/checks/tools.toml`. A flag is matched whole, and without any `=value`."""

    name: str
    called: str
    """A regular expression for its program and subcommand."""
    kind: str
    """Tools of one kind do one job. If CI names one of them, scripts and settings add no other."""
    entry: Mapping[str, Any]
    like: str = ""
    """The server from which its entry takes its languages, its settings files and its patterns."""

    # Its command
    instead: list[str] = field(factory=list)
    """The program and subcommand to run, if not those that were called."""
    arguments: list[str] = field(factory=list)
    """These give it its checking form, lift its limits and keep its cache out of the project."""
    isolated: list[str] = field(factory=list)
    """These stand in for an environment of pre-commit's that holds nothing else."""
    dropped: str = "(?!)"
    dropped_with_value: str = "(?!)"
    """The project's flags that fix, write, or change the form of its output."""
    refused: str = "(?!)"
    """The flags with which it is no check, or one that we cannot run."""
    writing_settings: str = "(?!)"
    """Matches the text of settings that make it write files, whatever its flags say."""
    joins_flags: bool = True
    """Whether `-ab` stands for `-a -b`, or for `-a` with the value `b`."""
    folder_option: str = ""
    """A flag that names a file. The tool is run in that file's folder instead."""
    variables: str = "(?!)"
    """The environment variables that are taken from the declaration."""

    # Its files
    has_targets: bool = True
    """Whether the words that are no flags name its files and folders."""
    switches: str = "(?!)"
    options: str = "(?!)"
    """Flags without a value, and with one. A path after any other flag could be either, so it is left as it is."""
    checks_each_file: bool = False
    """A file's findings depend on no other source file, so it is given only those that changed."""
    takes_files_first: bool = False
    heeds_excludes: bool = False
    """It passes over a file that its settings exclude, even if that is named. Otherwise a whole run must confirm."""
    within: str = ""
    """The only folder whose files it reads."""

    # What a call means. The patterns are searched in all of its arguments.
    checks: str = ""
    fixes: str = "(?!)"
    """A call is a check if it matches the first and not the second, or if a changed file would fail the job."""
    strict: str = "(?!)"
    """Matches if warnings fail it."""
    only_prints: str = "(?!)"
    """Matches if it exits with 0 whatever it finds, so that it fails CI only where its output is looked at."""
    unplaced: str = ""
    """Matches, as `syntax` would, the findings about the whole project whose file means nothing."""
    stops_at: str = ""
    """Matches, as `syntax` would, the findings after which it checks no further. Then its syntax errors do too."""
    lacks_download: str = ""
    """Matches a line which says that it would have to download a package. We run it offline."""
    in_turn: Literal["never", "always", "with flags"] = "never"

    # Formatting
    layout: str = ""
    """Matches its findings about layout, as `syntax` would. For a tool with `mend`, the default is all of them."""
    mend: list[str] = field(factory=list)
    """The arguments that format `${files}`, with the project's `${flags}`."""
    formatted: list[str] = field(factory=list)
    """For a tool that names no lines: the arguments that format its input as if it were `${files}`."""

    # The servers beside it
    asks_for: str = ""
    decides_for: list[str] = field(factory=list)
    """The findings of these servers are advice, and it says which of them hold a stop."""
    replaces: str = ""

    # Builds
    reads_builds: bool = False
    """It reads generated types, and what other packages have built."""
    project_option: str = "(?!)"
    """The flag that names the settings of the one project that it checks."""
    is_build: str = "(?!)"
    must_emit: str = "(?!)"
    """These match a call that writes output, and one that cannot check without doing so."""

    # Where nothing else declares it
    settings: list[str] = field(factory=list)
    by_settings: str = ""
    """The markers of its settings, and the command that they stand for."""
    only_after_builds: bool = False
    """Its settings declare it only if something must be built first. Otherwise its server gives the same answer."""

    @property
    def is_formatter(self) -> bool:
        return bool(self.mend and not self.layout)


@cache
def known_tools() -> dict[str, KnownTool]:
    """An entry that is `based_on` another changes only the keys that it has."""
    resolved: dict[str, dict[str, Any]] = {}
    for name, data in shipped_table("tools").items():
        base = resolved.get(data.get("based_on", ""), {})
        own = {key: value for key, value in data.items() if key != "based_on"}
        resolved[name] = base | own | {"entry": base.get("entry", {}) | data.get("entry", {})}
    return {name: KnownTool(name=name, **data) for name, data in resolved.items()}


@lru_cache(maxsize=1024)
def _tool_called(*words: str) -> KnownTool | None:
    tools = known_tools().values()
    return next((one for one in tools if re.fullmatch(one.called, " ".join(words[: one.called.count(" ") + 1]))), None)


@define
class Call:
    """One step's call of a known tool, with its words sorted."""

    tool: KnownTool
    step: Step
    start: list[str]
    """The program and its subcommand."""
    arguments: list[str]
    """All that follows, as it was written."""
    flags: list[str] = field(factory=list)
    """What is kept of that, less the targets if those are known."""
    targets: list[str] | None = field(factory=list)
    """None if they could not be told from the flags' values."""

    @classmethod
    def of(cls, step: Step) -> "Call | None":
        toolchain = [word for word in step.words[1:2] if word.startswith("+")]
        words = [step.program, *step.words[1 + len(toolchain) :]]
        if not (tool := _tool_called(*words[:2])) or any(map(_ASKS_ONLY.fullmatch, words)):
            return None
        length = tool.called.count(" ") + 1
        call = cls(tool, step, tool.instead or [words[0], *toolchain, *words[1:length]], words[length:])
        call._sort_arguments()
        return call

    def matches(self, pattern: str) -> bool:
        return bool(re.search(pattern, " ".join(self.arguments)))

    @property
    def is_resolved(self) -> bool:
        """The folder of its program need not be known, since that can be looked for."""
        return not any(
            UNKNOWN in word for word in (*self.start, *self.flags, *(self.targets or ()), str(self.step.folder))
        )

    @property
    def project(self) -> Path:
        """Its folder, or the file or folder that its `project_option` names."""
        named = [word for flag, word in pairwise(self.arguments) if re.fullmatch(self.tool.project_option, flag)]
        return self.step.in_folder("".join(named[:1])).folder

    @property
    def named_files(self) -> list[str]:
        """The files, such as its settings, that its flags name."""
        values = [word for flag, word in pairwise(self.flags) if flag.startswith("-") and "=" not in flag]
        values += [word.partition("=")[2] for word in self.flags]
        return [value for value in values if os.path.isfile(self.step.folder / value)]  # noqa: PTH113

    @property
    def may_fail(self) -> bool:
        step = self.step
        return step.may_fail or (
            self.matches(self.tool.only_prints) and not (step.is_output_read or step.fails_on_changes)
        )

    @property
    def variables(self) -> dict[str, str]:
        named = (item for item in self.step.env.items() if re.fullmatch(self.tool.variables, item[0]))
        return {name: value for name, value in named if UNKNOWN not in value}

    @property
    def refused_flag(self) -> str:
        return next((word for word in self.arguments if re.fullmatch(self.tool.refused, word.partition("=")[0])), "")

    def _sort_arguments(self) -> None:
        tool, rest, kept = self.tool, list(self.arguments), list[str]()
        while rest:
            word = rest.pop(0)
            name, has_value, value = word.partition("=")
            if name == tool.folder_option or re.fullmatch(tool.dropped_with_value, name):
                value = value if has_value else rest.pop(0) if rest else ""
                if name == tool.folder_option:
                    self.step = self.step.in_folder(str(Path(value).parent))
            elif tool.joins_flags and re.match(r"-\w.", word) and re.fullmatch(tool.dropped_with_value, word[:2]):
                continue
            elif tool.joins_flags and re.match(r"-\w\w", word) and re.fullmatch(tool.dropped, word[:2]):
                rest.insert(0, f"-{word[2:]}")
            elif not (re.fullmatch(tool.dropped, name) or re.fullmatch(tool.dropped, word)):
                kept.append(self._from_folder(word))
        kept = kept[:-1] if kept[-1:] == ["--"] else kept
        roles = [self._is_target(word, before) for before, word in zip(["", *kept], kept, strict=False)]
        if not tool.has_targets or (None in roles and SELECTED not in kept):
            self.flags, self.targets = kept, None
            return
        self.flags = [word for word, is_target in zip(kept, roles, strict=True) if not is_target and word != "--"]
        self.targets = [word for word, is_target in zip(kept, roles, strict=True) if is_target]

    def _from_folder(self, word: str) -> str:
        """A whole path inside the step's folder, such as tox gives, as it is from there."""
        if Path(word).is_absolute() and Path(word).is_relative_to(self.step.folder):
            return type(word)(os.path.relpath(word, self.step.folder))
        return word

    def _is_target(self, word: str, before: str) -> bool | None:
        if word.startswith("-") or re.fullmatch(self.tool.options, before):
            return word == SELECTED
        may_take_value = before.startswith("-") and before != "--" and "=" not in before
        is_path = isinstance(word, Glob) or bool(_MAGIC.search(word)) or os.path.exists(self.step.folder / word)  # noqa: PTH110
        if may_take_value and word != SELECTED and not re.fullmatch(self.tool.switches, before):
            return None if is_path else False
        # A word that names no file may be one of several values, a module, or a pattern of files.
        return is_path or word == SELECTED or word.endswith("...") or (None if self.tool.checks_each_file else False)
