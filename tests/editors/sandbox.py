"""A temporary home and a clean environment, in which editors and passive-lsp's commands run."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from passive_lsp.log import INTERNAL_ERROR
from tests.support.agent import PATIENCE, SERVERS

PROGRAMS = SERVERS / "editors/bin"


class Sandbox:
    def __init__(self, folder):
        self.home = folder / "my home"
        self.home.mkdir()
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(PROGRAMS), str(Path(sys.executable).parent), os.defpath]),
            "LANG": "C.UTF-8",
            "EXTENSIONS_GALLERY": "{}",  # code-server then asks no marketplace.
        }
        self._started = []
        self._roots = set()

    def run(self, *command, cwd=None, stdin=""):
        done = subprocess.run(
            command,
            cwd=cwd or self.home,
            env=self.environment,
            input=stdin,
            text=True,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def cli(self, *arguments, **options):
        return self.run(sys.executable, "-P", "-m", "passive_lsp", *arguments, **options)

    def hook(self, root, event, **fields):
        """What Claude Code is told at *event*."""
        self._roots.add(root)
        payload = {"session_id": "s", "cwd": str(root), "hook_event_name": event, **fields}
        reply = json.loads(self.cli("hook", "claude", cwd=root, stdin=json.dumps(payload)) or "{}")
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "") + reply.get("reason", "")

    def editors(self, root):
        """The editors that `status` shows, each with its number of open files."""
        self._roots.add(root)
        status = json.loads(self.cli("status", "--json", cwd=root))
        return {editor["name"]: editor["open_files"] for editor in status["editors"]}

    def start(self, *command, cwd=None, **variables):
        """Start a program, with its output in the home folder."""
        with (self.home / f"{command[0]}.log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = psutil.Popen(command, cwd=cwd or self.home, env=self.environment | variables, **streams)
        self._started.append(process)
        return process

    def close(self):
        for process in reversed(self._started):
            with suppress(psutil.NoSuchProcess):
                for member in (process, *process.children(recursive=True)):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait()
        for root in self._roots:
            self.cli("stop", cwd=root)
        for log in self.home.glob(".local/state/passive-lsp/*/daemon.log"):
            assert INTERNAL_ERROR not in log.read_text()
