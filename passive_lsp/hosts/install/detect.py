"""The installed hosts, and the state of our hooks. Invariant: it only reads, and bad files do not raise."""

from collections.abc import Callable
from pathlib import Path

from passive_lsp import hosts
from passive_lsp.hosts.install import disk
from passive_lsp.hosts.install.command import hook_command, in_shell, is_for_this_system, program_of, shell_line
from passive_lsp.hosts.install.formats import Unusable
from passive_lsp.hosts.install.plugin_file import PluginFile
from passive_lsp.hosts.install.trial import InstalledHook
from passive_lsp.system.paths import find_program


def detected() -> list[str]:
    return [host for host in hosts.NAMES if find_program(host)]


def settings_file(host: str, root: Path, *, user: bool) -> Path:
    entry = hosts.load(host)
    return Path(entry.user_path()).absolute() if user else root / entry.project_file


def hook_files(host: str, root: Path) -> list[Path]:
    """The project's and the user's files that hold our hooks now."""
    files = dict.fromkeys(settings_file(host, root, user=user) for user in (False, True))
    return [file for file in files if _read(file, hosts.load(host).settings_format().programs)]


def faults(host: str, root: Path) -> list[str]:
    """What is wrong with the hooks that are in place, as far as reading them shows."""
    return [
        f"The hooks in {file} {fault}. Run `{install_command(host, file)}` again."
        for file in hook_files(host, root)
        for fault in _faults(host, file)
    ]


def installed_hooks(host: str, root: Path) -> list[InstalledHook]:
    """Each distinct command, in the files that have no fault."""
    form, own, hooks = hosts.load(host).settings_format(), hook_command(host), []
    for file in (file for file in hook_files(host, root) if not _faults(host, file)):
        for line in (lines := _read(file, form.shell_lines)):
            bare = (program_of(line) or "", *own[1:])
            hooks.append(InstalledHook(host, file, tuple(in_shell(line)), bare, line == shell_line(own)))
        if not lines:
            commands = ((program, *own[1:]) for program in _read(file, form.programs))
            hooks += (InstalledHook(host, file, command, command, list(command) == own) for command in commands)
    return list(dict.fromkeys(hooks))


def install_command(host: str, file: Path) -> str:
    return f"passive-lsp install {host}{' --user' if file == settings_file(host, Path(), user=True) else ''}"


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
    lines += filter(None, [entry.own_diagnostics(root)])
    lines += (
        f"{other} runs these hooks too, but only at prompts and stops. "
        f"Run `passive-lsp install {other}` to tell its model after each tool."
        for other in entry.borrowers
        if root / entry.project_file in files and find_program(other) and not hook_files(other, root)
    )
    return lines


def _faults(host: str, file: Path) -> list[str]:
    form = hosts.load(host).settings_format()
    if not all(map(is_for_this_system, _read(file, form.shell_lines))):
        return ["were written for another system's shell"]
    programs = dict.fromkeys(_read(file, form.programs))
    if gone := [f"run {program}, which is gone" for program in programs if not find_program(program)]:
        return gone

    def outdated_plugin(text: str) -> list[str]:
        written = (form.add(text, [program, *hook_command(host)[1:]]) for program in programs)
        return [] if text in written else ["differ from those of this release"]

    return _read(file, outdated_plugin) if isinstance(form, PluginFile) else []


def _read(file: Path, find: Callable[[str], list[str]]) -> list[str]:
    try:
        return find((disk.read(file) or "").removeprefix(disk.BOM))
    except (Unusable, OSError, ValueError):
        return []
