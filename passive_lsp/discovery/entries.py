"""The table entry for one call of a known tool."""

import os
import posixpath
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import evolve
from wcmatch import glob

from passive_lsp.catalog.declaration import GLOB, SCOPE, Declaration, FileScope
from passive_lsp.catalog.server import FILES, ServerConfig
from passive_lsp.catalog.table import built_in, command_entry
from passive_lsp.discovery.step import SELECTED, UNKNOWN, Glob, Step
from passive_lsp.discovery.tools import Call, KnownTool, known_tools

_LIKE = (
    *("languages", "reads", "toolchain", "install", "role", "last_word_on", "config", "language_fields", "syntax"),
    *("unused", "trim", "fails_on", "fails_on_if", "silenced_line", "silenced_file", "errors_hide_others", "hook_wait"),
)
_SECONDS = 600


def entry_for(call: Call, workspace: Path) -> ServerConfig:
    tool, step, flags = call.tool, call.step, _words(call.flags)
    targets = _words(call.targets or ())
    is_per_file = tool.checks_each_file and call.targets is not None
    ours = [word.replace("${null}", os.devnull) for word in tool.arguments]
    ours += tool.isolated if step.is_isolated and not step.program_folders else []
    files = [FILES] if is_per_file else targets
    emits = call.matches(tool.must_emit)
    own = [*files, *flags] if tool.takes_files_first else [*flags, *files]
    is_quick = tool.in_turn == "always" or (tool.in_turn == "with flags" and bool(flags))
    declaration = Declaration(
        text=step.text,
        place=step.place,
        pin=step.pin,
        scope=_scope(call, workspace),
        at_stop=not is_quick or is_per_file != tool.checks_each_file,
        may_fail=call.may_fail,
        targets=tuple(targets) if is_per_file else (),
        heeds_excludes=SCOPE in targets
        or (tool.heeds_excludes and not any(w.startswith(("!", GLOB)) for w in targets)),
        is_formatter=tool.is_formatter,
        lacks_download=tool.lacks_download,
        layout=tool.layout or "." * tool.is_formatter,
        unplaced=tool.unplaced,
        stops_at=tool.stops_at,
        mend=_form(tool.mend, call, flags),
        formatted=_form(tool.formatted, call, flags) if call.targets is not None else (),
        asks_for=tool.asks_for,
        decides_for=tuple(tool.decides_for),
        replaces=tool.replaces,
        emits=emits,
        program_folders=(*step.program_folders, *_program_folder(step)),
    )
    if is_per_file and not targets and call.tool.instead:  # `go fmt` works on its folder, and gofmt on its input.
        declaration = evolve(declaration, targets=(".",))
    command = (*call.start, *(_words(call.arguments) if emits else [*ours, *own]))
    more: dict[str, Any] = {"fails_on": "warning", "fails_on_if": {}} if call.matches(tool.strict) else {}
    entry = _entry(tool, command, declaration, call.variables, more)
    named = (posixpath.normpath(name).rpartition("../")[2] for name in call.named_files if not Path(name).is_absolute())
    return evolve(entry, config=(*entry.config, *named))


def build_entry(step: Step, workspace: Path) -> ServerConfig:
    """A command that runs as it was written. One that is a check too may fail, since that check then says why."""
    scope, call = FileScope(folder=folder_name(step.folder, workspace)), Call.of(step)
    emits = call is not None and call.matches(call.tool.must_emit)
    declaration = Declaration(text=step.text, place=step.place, scope=scope, may_fail=call is not None, emits=emits)
    command = (step.program, *_words(step.words[1:]))
    return evolve(_entry(known_tools()["stop_checks"], command, declaration, {}, {"toolchain": ""}), name=step.program)


def stop_check_entry(text: str, number: int) -> ServerConfig:
    words = shlex.split(text)
    declaration = Declaration(text=text, place="stop_checks", number=number, is_stop_check=True)
    return evolve(_entry(known_tools()["stop_checks"], tuple(words), declaration, {}, {}), name=Path(words[0]).name)


def folder_name(folder: Path, workspace: Path) -> str:
    return "".join(f"{part}/" for part in folder.relative_to(workspace).parts)


def _entry(
    tool: KnownTool, command: tuple[str, ...], declaration: Declaration, env: dict[str, str], more: dict[str, Any]
) -> ServerConfig:
    inherited = {name: getattr(built_in()[tool.like], name) for name in _LIKE} if tool.like else {}
    entry = command_entry(tool.name, {"command": command, "request_timeout": _SECONDS, **tool.entry, **more}, inherited)
    return evolve(
        entry,
        languages={suffix: language for suffix, language in entry.languages.items() if suffix != ".ipynb"},
        config=tuple(dict.fromkeys([*entry.config, *tool.settings])),
        env=entry.env | env,
        workspace_folder=declaration.scope.folder or ".",
        declared=declaration,
    )


def _words(words: Sequence[str]) -> list[str]:
    def word_for(word: str) -> str:
        return SCOPE if word == SELECTED else GLOB + word if isinstance(word, Glob) else word

    return list(map(word_for, words))


def _form(arguments: Sequence[str], call: Call, flags: Sequence[str]) -> tuple[str, ...]:
    """Flags that hold the targets already take no more files."""
    filled = {"${flags}": flags, FILES: [FILES] * (call.targets is not None or "${flags}" not in arguments)}
    toolchain = [word for word in call.start if word.startswith("+")]
    return (*toolchain, *(one for word in arguments for one in filled.get(word, [word]))) if arguments else ()


def _scope(call: Call, workspace: Path) -> FileScope:
    folder, step = folder_name(call.step.folder, workspace), call.step
    named = [word.removesuffix("...") or "." for word in call.targets or () if not word.startswith(("!", "#"))]
    if SELECTED in call.arguments:
        named = [*(word for word in named if word != SELECTED), *(step.selection.globs or ["."])]
    exact = (glob.escape(word) if os.path.exists(step.folder / word) else word for word in named)  # noqa: PTH110
    globs = [posixpath.normpath(glob.escape(folder) + word) for word in exact]
    if not globs or posixpath.normpath(glob.escape(folder)) in globs:
        globs = [folder + call.tool.within] * bool(call.tool.within)
    scope = FileScope(folder=folder, globs=tuple(globs))
    if SELECTED not in call.arguments:
        return scope
    chosen = step.selection
    return evolve(scope, patterns=chosen.patterns, excluded=chosen.excluded, suffixes=chosen.suffixes)


def _program_folder(step: Step) -> list[Path]:
    """A program that is called by its path may be somewhere else on this machine."""
    folder = Path(step.words[0]).parent
    return [step.folder / folder] if folder.parts and UNKNOWN not in str(folder) else []
