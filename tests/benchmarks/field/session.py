"""Plays the script through the hook: once from cold, and then whole on servers that have come to rest."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.field import told
from tests.benchmarks.field.host import Host
from tests.benchmarks.field.memory import PeakMemory
from tests.benchmarks.field.script import KEPT

_BARE = Path(__file__).with_name("bare.py")
_LONGEST_COLD_START = 900  # seconds


class Sessions:
    def __init__(self, checkout, rounds, score, *, pause):
        self._checkout, self._rounds, self._score, self._pause = checkout, rounds, score, pause
        breaking = (r for r in rounds if r.edit.kind not in KEPT and r.own_error_lines)
        self._cold = min(breaking, key=lambda r: r.edit.kind == "syntax")  # That would spare the checker its work.

    def bare(self):
        """The checkers alone, with empty caches."""
        path, bodies = self._cold.edit.path, [r.edit for r in self._rounds if r.edit.kind == "body"]
        self._checkout.show(self._cold.changed)
        environment = self._environment("bare", is_empty=True)
        with self._host(environment):
            later = [(path, self._checkout.start[path]), *((body.path, body.text) for body in bodies)]
            options = {"cwd": self._checkout.root, "env": environment, "text": True}
            output = subprocess.check_output([sys.executable, "-P", _BARE], input=json.dumps([path, later]), **options)
        measured = json.loads(output)
        self._score.note_bare(self._cold, measured["cold"], measured["warm"][1:])

    def cold(self):
        """The session's first edit comes at once, and the caches are empty."""
        self._checkout.show({})
        edit = self._cold.edit
        with self._host(self._environment("hook", is_empty=True)) as host:
            began = time.monotonic()
            host.start()
            host.prompt()
            self._checkout.show(self._cold.changed)
            reply = host.edit(edit.path, edit.text, by_shell=len(self._cold.changed) > 1)
            while not self._score.judge_cold_turn(self._cold, reply, seconds := time.monotonic() - began):
                if seconds > _LONGEST_COLD_START or not told.is_pending(reply.text):
                    self._score.note_cold_miss(self._cold)
                    return
                time.sleep(seconds / 50)  # More turns would take the processor from the checkers.
                reply = host.read(edit.path)

    def warm(self):
        self._checkout.show({})
        with self._host(self._environment("hook", is_empty=False)) as host:
            host.start()
            host.prompt()
            host.read(self._rounds[0].edit.path)
            with PeakMemory(host.status()["pid"]) as memory:
                host.wait_for_rest()
                for number, round_ in enumerate(self._rounds):
                    self._play(host, round_, by_shell=number % 3 == 2)
            self._score.note_memory(memory.megabytes)

    def _play(self, host, round_, *, by_shell):
        """Read, edit and stop. A break is then taken back. The model takes its time before each of these."""
        edit, score = round_.edit, self._score
        original = (self._checkout.root / edit.path).read_bytes().decode()
        score.judge_turn(round_, host.prompt(), "prompt")
        self._think()
        score.judge_turn(round_, host.read(edit.path), "read")
        self._think()
        score.judge_edit(round_, host.edit(edit.path, edit.text, by_shell=by_shell))
        self._think()
        score.judge_stop(round_, host.stop())
        if edit.kind not in KEPT:
            self._think()
            score.judge_repair(round_, host.edit(edit.path, original, by_shell=by_shell))

    def _think(self):
        time.sleep(self._pause)

    def _host(self, environment):
        host = Host(self._checkout.root, environment)
        host.command("trust", "--yes")
        return host

    def _environment(self, name, *, is_empty):
        """A home of its own keeps the user's settings out, and holds the state and the checkers' caches."""
        home = self._checkout.home / name
        if is_empty and home.exists():
            subprocess.run(["chmod", "-R", "u+w", home], check=True)  # Go makes its caches read-only.
            shutil.rmtree(home)
        home.mkdir(exist_ok=True)
        # Users' installs have bytecode, which a clone lacks if the machine forbids writing it.
        dropped = ("XDG_", "PYTHONDONTWRITEBYTECODE")
        kept = {name: value for name, value in self._checkout.environment().items() if not name.startswith(dropped)}
        return kept | {"HOME": str(home)}
