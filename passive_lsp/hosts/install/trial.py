"""The trial of an installed hook, which is run as its host would run it. It must report the error in a new file.

Invariant: the trial has a project, settings, state and a daemon of its own, and leaves none of them behind.
"""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import frozen

from passive_lsp import hosts
from passive_lsp.core.render import one_line
from passive_lsp.daemon.stop import stop
from passive_lsp.hosts.host import Host
from passive_lsp.system.transport import Transport

_SECONDS = 30
_MOST_CHARS = 400
_BROKEN_FILE = "trial.py"
_OWN_FOLDERS = ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA")


@frozen
class InstalledHook:
    """One command in a host's settings."""

    host: str
    file: Path
    command: tuple[str, ...]
    """What the host runs, with its shell if it uses one."""
    bare_command: tuple[str, ...]
    """The same without the shell line, which hides errors."""
    is_own: bool
    """It is exactly what this install of passive-lsp would write."""


def why_it_fails(hook: InstalledHook) -> str | None:
    """Return None if the hook works."""
    host = hosts.load(hook.host)
    with _trial_project(host) as root:
        try:
            printed = _fire(hook.command, root, host, "open", "prompt", "before_tool").stdout
            (root / _BROKEN_FILE).write_text("def broken(:\n")
            printed += _fire(hook.command, root, host, "tools").stdout
            if f"{_BROKEN_FILE}:1:" in printed:
                return None
            if not printed.strip():  # Some hosts show notices only at a stop, and no host sees standard error.
                done = _fire(hook.bare_command, root, host, "stop", "tools")
                printed = done.stderr.strip().rpartition("\n")[2] or done.stdout
                if f"{_BROKEN_FILE}:1:" in printed:
                    return "Python runs it, but the line in the settings does not."
        except subprocess.TimeoutExpired:
            return f"It gave no answer in {_SECONDS} s."
        except OSError as error:
            return f"It could not be started: {error}."
    return f"It said: {one_line(_message_in(printed), _MOST_CHARS)}" if printed.strip() else "It reported nothing."


def _fire(command: Sequence[str], root: Path, host: Host, *moments: str) -> "subprocess.CompletedProcess[str]":
    event = host.event_at(*moments)
    call = {"tool_name": host.shell_tools[0], "tool_input": {"command": f"echo > {_BROKEN_FILE}"}}
    payload = {"session_id": "trial", "cwd": str(root), "hook_event_name": event, "tool_calls": [call], **call}
    return subprocess.run(
        command,
        input=json.dumps(payload),
        cwd=root,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_SECONDS,
    )


def _message_in(printed: str) -> str:
    """The text in the hook's first reply, or else all that it printed."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        reply = json.loads(printed.splitlines()[0])
        reply = reply.get("hookSpecificOutput", reply)
        printed = str(reply.get("systemMessage") or list(reply.values())[-1])
    return printed.removesuffix(" Run `passive-lsp doctor`.")


@contextmanager
def _trial_project(host: Host) -> Iterator[Path]:
    """The variables change in this process too, since the daemon's address follows from them."""
    before = dict(os.environ)
    with TemporaryDirectory(prefix="passive-lsp-trial-", ignore_cleanup_errors=True) as folder:
        (root := Path(folder, "project").resolve()).mkdir()
        (root / "passive-lsp.toml").write_text("wait = 20\n")
        os.environ.update({name: str(root.with_name(name.lower())) for name in _OWN_FOLDERS})
        for name in (host.project_variable, *host.borrowers.values()):
            os.environ.pop(name, None)
        try:
            yield root
        finally:
            with suppress(OSError):
                stop(root)
                Path(Transport(str(root)).lock_path).unlink()
            os.environ.clear()
            os.environ.update(before)
