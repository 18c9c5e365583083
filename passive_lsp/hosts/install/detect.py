"""The installed hosts, and the state of our hooks. Invariant: it only reads, and bad files do not raise."""

from collections.abc import Callable
from pathlib import Path

from passive_lsp import hosts
from passive_lsp.hosts.install import disk
from passive_lsp.hosts.install.command import hook_command, in_shell, is_for_this_system, program_of
from passive_lsp.hosts.install.formats import Unusable
from passive_lsp.hosts.install.plugin_file import PluginFile
from passive_lsp.hosts.install.shared_line import PROGRAM, TOOL_FOLDERS, shared_command
from passive_lsp.hosts.install.trial import InstalledHook
from passive_lsp.system.paths import find_program, programs_at


def detected() -> list[str]:
    return [host for host in hosts.NAMES if find_program(host)]


def settings_file(host: str, root: Path, *, user: bool, shared: bool = False) -> Path:
    entry = hosts.load(host)
    return Path(entry.user_path()).absolute() if user else root / ((shared and entry.shared_file) or entry.project_file)


def with_siblings(host: str, file: Path) -> list[Path]:
    return [file, *map(file.with_name, hosts.load(host).sibling_files)]


def hook_files(host: str, root: Path) -> list[Path]:
    """The project's and the user's files that hold our hooks now."""
    files = dict.fromkeys(Path(file).absolute() for file in hosts.load(host).hook_paths(str(root)))
    return [file for file in files if _read(file, hosts.load(host).settings_format().programs)]


def is_shared(host: str, file: Path) -> bool:
    """Whether the file holds hooks that are meant to be committed."""
    return PROGRAM in _read(file, hosts.load(host).settings_format().programs)


def faults(host: str, root: Path) -> list[str]:
    """What is wrong with the hooks that are in place, as far as reading them shows."""
    if any(is_shared(host, file) for file in hook_files(host, root)) and not _shared_program():
        places = ", ".join(TOOL_FOLDERS)
        return [f"The committed hooks find no {PROGRAM} on PATH or in {places}. Install it with `uv tool` or pipx."]
    return [
        f"The hooks in {file} {fault}. Run `{install_command(host, file)}` again."
        for file in hook_files(host, root)
        for fault in _faults(host, file)
    ]


def installed_hooks(host: str, root: Path) -> list[InstalledHook]:
    """Each distinct command, in the files that have no fault."""
    entry, hooks = hosts.load(host), []
    form = entry.settings_format()
    for file in (file for file in hook_files(host, root) if not _faults(host, file)):
        own = shared_command(host) if (shared := is_shared(host, file)) else hook_command(host)
        if shared and not (found := _shared_program()):
            continue
        written = form.shell_lines(form.add("", own))
        for line in filter(is_for_this_system, lines := _read(file, form.shell_lines)):
            bare = (str(found) if shared else program_of(line) or "", *own[1:])
            hooks.append(InstalledHook(host, file, tuple(in_shell(line)), bare, line in written))
        for program in () if lines else _read(file, form.programs):
            command = (str(found) if shared else program, *own[1:])
            hooks.append(InstalledHook(host, file, command, command, program == own[0]))
    return list(dict.fromkeys(hooks))


def install_command(host: str, file: Path) -> str:
    is_users = file == settings_file(host, Path(), user=True)
    return f"passive-lsp install {host}{' --user' if is_users else ' --shared' * is_shared(host, file)}"


def advice(host: str, root: Path) -> list[str]:
    """What the user must still do, or should know, for the hooks that are in place."""
    if not (files := hook_files(host, root)):
        return []
    entry, lines = hosts.load(host), faults(host, root)
    for file in files:
        hooked = _read(file, entry.settings_format().events)
        lines += (
            f"The hooks in {file} work without {event}, which keeps your changes from counting as a command's. "
            f"`{install_command(host, file)}` would add it."
            for event, moment in entry.events.items()
            if moment == "before_tool" and event not in hooked
        )
    lines += entry.steps
    if settings_file(host, root, user=True) not in files:
        lines += entry.project_steps
    lines += filter(None, [entry.conflict(root)])
    lines += (
        f"{other} runs these hooks too, but only at prompts and stops. "
        f"Run `passive-lsp install {other}` to tell its model after each tool."
        for other in entry.borrowers
        if any(file.is_relative_to(root) for file in files) and find_program(other) and not hook_files(other, root)
    )
    return lines


def _faults(host: str, file: Path) -> list[str]:
    form = hosts.load(host).settings_format()
    if not all(_read(sibling, form.programs) for sibling in with_siblings(host, file)):
        return ["lack one of the files beside them"]
    if is_shared(host, file):  # Teammates have different releases, so a committed plugin is never outdated.
        return []
    if not all(map(is_for_this_system, _read(file, form.shell_lines))):
        return ["were written for another system's shell"]
    programs = dict.fromkeys(_read(file, form.programs))
    if gone := [f"run {program}, which is gone" for program in programs if not find_program(program)]:
        return gone

    def outdated_plugin(text: str) -> list[str]:
        written = (form.add(text, [program, *hook_command(host)[1:]]) for program in programs)
        return [] if text in written else ["differ from those of this release"]

    return _read(file, outdated_plugin) if isinstance(form, PluginFile) else []


def _shared_program() -> Path | None:
    return find_program(PROGRAM) or next(
        programs_at(f"{Path(one).expanduser()}/{PROGRAM}" for one in TOOL_FOLDERS), None
    )


def _read(file: Path, find: Callable[[str], list[str]]) -> list[str]:
    try:
        return find((disk.read(file) or "").removeprefix(disk.BOM))
    except (Unusable, OSError, ValueError):
        return []
