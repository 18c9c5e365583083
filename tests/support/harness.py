"""Helpers for stress runs and benchmarks: a temporary home, hook requests to the daemon, and the exit status."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from platformdirs import user_config_path

from passive_lsp.catalog.trust.record import VARIABLE
from passive_lsp.daemon.client import DaemonClient
from passive_lsp.hosts import claude
from passive_lsp.hosts.payloads import translate
from tests.support.agent import PATIENCE


@contextmanager
def temporary_home():
    """Yields an empty, trusted folder. The user's own settings and state are out of reach meanwhile."""
    with tempfile.TemporaryDirectory(prefix="trial-") as name:
        folder = Path(name).resolve()
        own = {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("CONFIG", "STATE", "DATA", "CACHE")}
        own |= {"HOME": str(folder / "home"), "GIT_CONFIG_GLOBAL": os.devnull, VARIABLE: str(folder)}
        for role in ("AUTHOR", "COMMITTER"):
            own |= {f"GIT_{role}_NAME": "trial", f"GIT_{role}_EMAIL": "trial@example.invalid"}
        with patch.dict(os.environ, own):
            yield folder


def write_user_settings(text):
    file = user_config_path("passive-lsp") / "config.toml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def hook_request(root, moment, edited=()):
    """The request of Claude Code's hook at the start ("begin"), or after a script and the edits ("tools")."""
    calls = [{"tool_name": "Edit", "tool_input": {"file_path": str(path)}} for path in edited]
    calls.append({"tool_name": "Bash", "tool_input": {"command": "./script"}})
    events = {"begin": {"hook_event_name": "SessionStart", "source": "clear"}}
    events["tools"] = {"hook_event_name": "PostToolBatch", "tool_calls": calls}
    fields = translate(claude.HOST, {"session_id": "trial", "cwd": str(root), **events[moment]})
    return {"op": "hook", "hook": fields, "visit": {}, "missed": []}


def hook(root, moment):
    """What a hook process does, without the cost of starting one. Returns the text, which may be empty."""
    with DaemonClient(str(root), PATIENCE) as client:
        if text := client.ask(hook_request(root, moment)).get("text", ""):
            client.confirm()
    return text


def daemon_status(root):
    with DaemonClient(str(root), PATIENCE) as client:
        return client.ask({"op": "status"})


def verdict(missed):
    """For `sys.exit`."""
    print(f"Load average at the end: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    if not missed:
        print("Every goal is met.")
    return "Goals missed:\n" + "\n".join(f"  {goal}" for goal in missed) if missed else 0
