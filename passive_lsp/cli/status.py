"""`passive-lsp status`: what is running now. It starts nothing."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from passive_lsp import __version__
from passive_lsp.cli.terminal import ago, print_section, progress
from passive_lsp.core.render import count
from passive_lsp.daemon.client import DaemonClient, Frozen, NotRunning

_SECONDS = 20


def run(options: argparse.Namespace) -> int:
    with progress("Asking the daemon"):
        status = status_of(options.root)
    if options.json:
        print(json.dumps(status, indent=2))
    elif status.get("frozen"):
        print(status["failure"])
    elif not status["running"]:
        print(f"No daemon is running for {options.root}. The next hook starts one.")
    elif status.get("version") != __version__:
        print(f"The daemon (pid {status['pid']}) has another version than this command, which has {__version__}.")
        print("A hook of a newer version replaces it, and an older install must be upgraded. `--json` shows more.")
    else:
        way = "inotify" if status["inotify"] else "scanning"
        print(f"Daemon for {status['root']}: pid {status['pid']}, {status['memory_mb']} MB, finds changes by {way}")
        print(f"Version {status['version']}, from {status['install']}")
        print_section("Servers", map(_server, status["servers"]))
        print_section(
            f"Conversations ({status['stored_conversations']} stored)", map(_conversation, status["conversations"])
        )
        print_editors(status["editors"])
    return 0


def status_of(root: Path, *, with_environment: bool = False) -> dict[str, Any]:
    unknown = {"root": str(root), "servers": [], "conversations": [], "editors": []}
    try:
        with DaemonClient(str(root), _SECONDS) as client:
            return client.ask({"op": "status", "with_environment": with_environment}, start=False)
    except NotRunning:
        return {"running": False, **unknown}
    except Frozen as error:
        return {"running": True, "frozen": True, "pid": error.pid, "failure": str(error), **unknown}


def print_editors(editors: Iterable[dict[str, Any]]) -> None:
    print_section("Editors", map(_editor, editors))


def _editor(entry: dict[str, Any]) -> list[object]:
    return [entry["name"], count(entry["open_files"], "open file"), f"last heard {ago(entry['last_push'])}"]


def _server(server: dict[str, Any]) -> list[object]:
    process = server["pid"] and f"pid {server['pid']}, {server['memory_mb']} MB"
    return [server["name"], server["version"], server["state"], server["root"], server["failure"] or process]


def _conversation(entry: dict[str, Any]) -> list[object]:
    edited, standing = count(entry["edited_files"], "edited file"), count(entry["standing"], "new problem")
    return [entry["name"], edited, standing, ago(entry["last_used"])]
