"""Stands in for Claude Code: it runs the hooks that `passive-lsp install` wrote, with that host's payloads."""

import json
import subprocess
import sys
import time
import uuid
from pathlib import Path

from attrs import frozen

from tests.benchmarks.common.shell import run

_LONGEST_WARM_UP = 900  # seconds


@frozen
class Reply:
    text: str
    """For the model. At a stop, any text holds it."""
    notice: str
    """For the person."""
    seconds: float


class Host:
    """One session, with a daemon of its own. *environment* has a home that nothing else uses."""

    def __init__(self, root, environment):
        self._root, self._session = root, str(uuid.uuid4())
        self._environment = environment | {"CLAUDE_PROJECT_DIR": str(root), "CLAUDE_CONFIG_DIR": environment["HOME"]}
        self.command("install", "claude", "--user")
        self._hooks = json.loads(Path(environment["HOME"], "settings.json").read_text())["hooks"]

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.command("stop")

    def command(self, *arguments):
        return run(sys.executable, "-P", "-m", "passive_lsp", *arguments, cwd=self._root, env=self._environment).stdout

    def status(self):
        return json.loads(self.command("status", "--json"))

    def is_at_rest(self):
        return not any(server["state"] in ("starting", "checking") for server in self.status()["servers"])

    def wait_for_rest(self):
        deadline = time.monotonic() + _LONGEST_WARM_UP
        while not self.is_at_rest():
            if time.monotonic() > deadline:
                raise TimeoutError(f"The servers are still at work after {_LONGEST_WARM_UP} s.")
            time.sleep(1)

    def start(self):
        return self._hook("SessionStart", source="startup")

    def prompt(self):
        return self._hook("UserPromptSubmit", prompt="Go on with the next change.")

    def read(self, path):
        return self._after_tool("Read", file_path=str(self._root / path))

    def edit(self, path, text, *, by_shell=False):
        (self._root / path).write_bytes(text.encode())
        if by_shell:
            return self._after_tool("Bash", command="python3 /tmp/change.py")
        return self._after_tool("Write", file_path=str(self._root / path), content=text)

    def stop(self):
        return self._hook("Stop", stop_hook_active=False, background_tasks=[])

    def _after_tool(self, name, **arguments):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": str(uuid.uuid4()), "tool_response": "done"}
        return self._hook("PostToolBatch", tool_calls=[call])

    def _hook(self, event, **fields):
        [hook] = self._hooks[event][0]["hooks"]
        payload = {"hook_event_name": event, "session_id": self._session, "cwd": str(self._root), **fields}
        began = time.monotonic()
        options = {"cwd": self._root, "env": self._environment, "timeout": hook["timeout"], "text": True}
        output = subprocess.check_output(hook["command"], shell=True, input=json.dumps(payload), **options)
        seconds, reply = time.monotonic() - began, json.loads(output or "{}")
        text = reply.get("reason") or reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        return Reply(text, reply.get("systemMessage", ""), seconds)
