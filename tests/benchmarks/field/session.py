"""Plays the script through the hook: from cold, on servers that have come to rest, and on a busy machine."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.field.host import Host
from tests.benchmarks.field.memory import PeakMemory
from tests.benchmarks.field.script import HARMLESS

_BARE = Path(__file__).with_name("bare.py")
_LONGEST_COLD_START = 900  # seconds
_BUSY_ROUNDS = 4


class Sessions:
    def __init__(self, checkout, rounds, score, *, pause):
        self._checkout, self._rounds, self._score, self._pause = checkout, rounds, score, pause
        if not (breaking := [r for r in rounds if r.edit.kind not in HARMLESS and r.own_error_lines]):
            raise SystemExit(f"No edit to {checkout.project.name} breaks its own file. Play more rounds.")
        self._cold = min(breaking, key=lambda r: r.edit.kind == "syntax")  # That would spare the checker its work.

    def bare(self):
        """The checkers alone, with empty caches."""
        path = self._cold.edit.path
        self._checkout.show(self._cold.changed)
        environment = self._environment("bare", is_empty=True)
        with self._host(environment):
            later = [one.edit.path for one in self._rounds]
            options = {"cwd": self._checkout.root, "env": environment, "text": True}
            output = subprocess.check_output([sys.executable, "-P", _BARE], input=json.dumps([path, later]), **options)
        measured = json.loads(output)
        self._score.note_bare(self._cold, measured["cold"], measured["megabytes"])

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
            is_at_rest, asked_at = False, time.monotonic()
            while not self._score.judge_cold_turn(self._cold, reply, seconds := time.monotonic() - began):
                if seconds > _LONGEST_COLD_START or is_at_rest:
                    self._score.note_cold_miss(self._cold)
                    return
                if time.monotonic() > asked_at + 10:
                    is_at_rest, asked_at = host.is_at_rest(), time.monotonic()
                time.sleep(seconds / 50)  # More turns would take the processor from the checkers.
                reply = host.read(edit.path)

    def warm(self):
        with self._warm_host() as host, PeakMemory(host.status()["pid"]) as memory:
            self._play_all(host, self._score, self._rounds)
            host.wait_for_rest()
            at_rest = host.status()["servers"]
        self._score.note_memory(at_rest, memory.megabytes)

    def busy(self):
        """The first rounds again, beside a spinning process for each core."""
        rounds, spin = self._rounds[:_BUSY_ROUNDS], [sys.executable, "-c", "while True: pass"]
        score = self._score.for_busy_machine(rounds)
        with self._warm_host() as host:
            spinners = [subprocess.Popen(spin) for _ in range(os.cpu_count())]
            try:
                self._play_all(host, score, rounds)
            finally:
                for spinner in spinners:
                    spinner.kill()
                    spinner.wait()
        self._score.take_busy(score)

    @contextmanager
    def _warm_host(self):
        self._checkout.show({})
        with self._host(self._environment("hook", is_empty=False)) as host:
            host.start()
            host.prompt()
            host.read(self._rounds[0].edit.path)
            host.wait_for_rest()
            yield host

    def _play_all(self, host, score, rounds):
        for number, round_ in enumerate(rounds):
            self._play(host, score, round_, by_shell=number % 3 == 2)

    def _play(self, host, score, round_, *, by_shell):
        """Read, edit and stop. A break is then taken back. The model takes its time before each edit and stop."""
        edit = round_.edit
        original = (self._checkout.root / edit.path).read_bytes().decode()
        score.judge_turn(round_, host.prompt(), "prompt")
        score.judge_turn(round_, host.read(edit.path), "read")
        self._think()
        score.judge_edit(round_, host.edit(edit.path, edit.text, by_shell=by_shell))
        self._think()
        score.judge_stop(round_, host.stop())
        if not round_.stays:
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
        # The path is short, since Biome puts a socket below it.
        home = Path(tempfile.gettempdir(), "field", f"{self._checkout.project.name}-{name}")
        if is_empty and home.exists():
            subprocess.run(["chmod", "-R", "u+w", home], check=True)  # Go makes its caches read-only.
            shutil.rmtree(home)
        home.mkdir(parents=True, exist_ok=True)
        # Users' installs have bytecode, which a clone lacks if the machine forbids writing it.
        dropped = ("XDG_", "PYTHONDONTWRITEBYTECODE")
        kept = {name: value for name, value in self._checkout.environment().items() if not name.startswith(dropped)}
        return kept | {"HOME": str(home)}
