"""Installs the extension through the command line of VS Code or a fork. Invariant: only the editor writes its files."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from passive_lsp.integrations.editors.vsix import EXTENSION_ID, pack
from passive_lsp.system.own_command import own_command
from passive_lsp.system.paths import check_arguments, find_program, programs_at

COMMANDS = ("code", "code-insiders", "codium", "cursor", "windsurf", "code-server")
_TIMEOUT = 180


class EditorError(Exception):
    """An editor's command is missing, or has failed."""


def find_editors(named: str | None) -> list[Path]:
    """The editor that is *named* by its command or path, or else all the known ones on PATH."""
    if named is None:
        if found := [program for command in COMMANDS if (program := find_program(command))]:
            return found
        raise EditorError(
            f"found none of {', '.join(COMMANDS)} on PATH. "
            "Put the editor's command on PATH, or give its path with --editor."
        )
    is_path = Path(named).name != named
    program = next(programs_at([str(Path(named).absolute())]), None) if is_path else find_program(named)
    if program is None:
        raise EditorError(f"found no program {named!r}. Give --editor a command on PATH, or the path of one.")
    return [program]


def is_installed(editor: Path) -> bool:
    return EXTENSION_ID in _run(editor, "--list-extensions").lower().split()


def install(editor: Path) -> None:
    with TemporaryDirectory() as folder:
        file = Path(folder, "passive-lsp.vsix")
        pack(file, own_command("editor"))
        # --force replaces any other version, which may name another Python.
        said = _run(editor, "--install-extension", str(file), "--force")
    if not is_installed(editor):  # A launcher may exit with 0 whatever has happened.
        raise EditorError(f"{editor} does not list the extension after installing it. {said}".strip())


def uninstall(editor: Path) -> None:
    said = _run(editor, "--uninstall-extension", EXTENSION_ID)
    if is_installed(editor):
        raise EditorError(f"{editor} still lists the extension after removing it. {said}".strip())


def _run(editor: Path, *arguments: str) -> str:
    command = [str(editor), *arguments]
    try:
        check_arguments(command)
        done = subprocess.run(
            command,
            cwd=editor.parent,  # cmd.exe looks for programs in the working folder, which must not be the project.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise EditorError(f"could not run {editor}: {error}") from error
    if done.returncode:
        raise EditorError(f"`{editor} {arguments[0]}` ended with status {done.returncode}. {done.stdout}".strip())
    return done.stdout.strip()
