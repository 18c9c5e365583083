"""One seeded conversation under faults, judged turn by turn against the reference model."""

import asyncio
import random
import time
import traceback
from collections import Counter
from contextlib import suppress

import psutil
from attrs import define, field
from structlog.testing import capture_logs

from passive_lsp.system.state_dir import state_folder
from tests.stress.editor import Editor
from tests.stress.reference import Heard, Reference
from tests.stress.ways import Daemon, Library
from tests.support.agent import Agent, Scripted, eventually, is_gone
from tests.support.harness import temporary_home

WAIT = 0.4
_LIMITS = {"request_timeout": 1, "startup_timeout": 3, "shutdown_timeout": 0.2, "max_restarts": 20}
_KINDS = [
    (["pull", "reads-shown"], {"proof": "pull", "rewind": "project", "sweep": "each"}),
    (["reads-shown"], {"proof": "publish", "rewind": "project"}),
    ([], {}),
    (["pull"], {}),
    (["no-version"], {}),
]
_SERVER_FAULTS = ("kill", "freeze", "slow", "garble")
_FAULT_RATE = 0.3
_TURNS_BETWEEN_CALMS = 10
_CALM_SECONDS = 60
_CAUGHT_BUGS = ("internal_error", "request.failed")


@define
class Outcome:
    broken: list[str] = field(factory=list)
    tally: Counter = field(factory=Counter)
    seconds: list[float] = field(factory=list)
    """Of each turn, but for those that had to start a daemon."""
    restart_seconds: list[float] = field(factory=list)
    story: list[str] = field(factory=list)


class Saboteur:
    """Harms only the processes that this episode's server recorded as its own."""

    def __init__(self, server, chance):
        self._server, self._chance = server, chance
        self._frozen = []

    def strike(self, fault):
        folder = self._server.folder
        if fault == "slow":
            (folder / "slow").touch()
        elif fault == "garble":
            (folder / "order").write_text(self._chance.choice(["refuse", "cut", "noise", "short", "long", "huge"]))
            (folder / "order").replace(folder / "garble")
        else:
            for start in self._server.received("started")[-1:]:
                with suppress(psutil.NoSuchProcess):
                    process = psutil.Process(start["pids"][0])
                    if str(folder) in process.cmdline():
                        (process.kill if fault == "kill" else process.suspend)()
                        self._frozen.append(process)

    def relent(self):
        (self._server.folder / "slow").unlink(missing_ok=True)
        while self._frozen:
            with suppress(psutil.NoSuchProcess):
                self._frozen.pop().resume()


class Episode:
    """The seed picks the kind of server, the way, the edits and the faults. How they race is up to the machine."""

    def __init__(self, seed, folder):
        self._seed, self._chance = seed, random.Random(seed)
        self._editor = Editor(self._chance)
        self._reference = Reference(self._editor.files)
        self._root = Agent(folder / "project", {path: self._editor.text(path) for path in self._editor.files}).root
        habits, fields = _KINDS[seed % len(_KINDS)]
        self._server = Scripted(folder / "server", "moody", "child", *habits, **fields, **_LIMITS)
        self._saboteur = Saboteur(self._server, random.Random(seed))
        self._way = (Daemon if seed % 2 else Library)(self._root, WAIT, self._server.entry)
        self._daemon_was_killed = False
        self.outcome = Outcome()

    async def play(self, turns):
        asyncio.get_running_loop().set_exception_handler(lambda _, context: self._broke(f"exception: {context}"))
        with capture_logs() as log:
            try:
                await self._way.open()
                for turn in range(1, turns + 1):
                    await self._troubled_turn()
                    if turn % _TURNS_BETWEEN_CALMS == 0:
                        await self._calm()
                self._saboteur.strike("freeze")  # even so it must not outlive us
            except Exception:
                self._broke(f"exception: {traceback.format_exc()}")
            finally:
                await self._way.close()
        logged = repr(log) + "".join(file.read_text() for file in state_folder(self._root).glob("daemon.log*"))
        for event in filter(logged.__contains__, _CAUGHT_BUGS):
            self._broke(f"exception, caught and logged: {logged[logged.index(event) :][:2000]}")
        self._look_for_survivors()
        self.outcome.tally += self._reference.tally

    async def _troubled_turn(self):
        chance = self._chance
        fault = chance.choice(_SERVER_FAULTS + self._way.faults) if chance.random() < _FAULT_RATE else None
        delay = chance.choice([0, 0.002, 0.005, 0.01, 0.02, 0.1])
        if chance.random() < 0.3:
            self._saboteur.relent()
        self.outcome.story.append(f"fault: {fault}, after {delay} s")
        if fault in _SERVER_FAULTS:
            if delay:
                asyncio.get_running_loop().call_later(delay / 2, self._saboteur.strike, fault)
            else:
                self._saboteur.strike(fault)
        for _ in range(chance.choice([0, 1, 1, 1, 2, 3])):
            path = self._edited(self._editor.edit(self._root))
            if chance.random() < 0.3:
                self._way.hint(path)
                await asyncio.sleep(delay)
        self.outcome.tally.update(["turns", f"turns by {type(self._way).__name__.lower()}", *filter(None, [fault])])
        await self._turn(fault, delay)

    async def _calm(self):
        """Pending and failed checks excuse silence, so without new faults both must come to an end."""
        reference, deadline = self._reference, time.monotonic() + _CALM_SECONDS
        await asyncio.sleep(0.06)  # for a fault that is still on its way
        self._saboteur.relent()
        self.outcome.story.append("calm")
        while time.monotonic() < deadline:
            self.outcome.tally.update(["turns to settle"])
            if Heard(await self._turn()).pending or reference.awaits_results:
                await asyncio.sleep(0.2)
            elif reference.not_checked:
                while reference.not_checked:
                    self._edited(self._editor.remark(self._root, reference.not_checked.pop()))
            else:
                reference.still_checking.clear()
                return
        self._broke(f"still unchecked after {_CALM_SECONDS} s without a fault")

    def _edited(self, path):
        self._reference.edit(path, self._editor.files)
        self.outcome.story.append(f"edit: {path} {self._editor.files.get(path)}")
        return path

    async def _turn(self, fault=None, delay=0):
        began = time.monotonic()
        answer = await self._way.turn(fault, delay)
        may_have_restarted = self._daemon_was_killed or fault == "kill the daemon"
        self._daemon_was_killed = fault == "kill the daemon"
        (self.outcome.restart_seconds if may_have_restarted else self.outcome.seconds).append(time.monotonic() - began)
        self.outcome.story.append(f"turn of {time.monotonic() - began:.2f} s: {answer}")
        if answer is None:
            return ""
        text, confirmed = answer
        for promise in self._reference.judge(text, confirmed=confirmed):
            self._broke(promise)
        return text

    def _look_for_survivors(self):
        pids = {*self._server.pids(), *(process.pid for process in self._way.processes if process.is_running())}
        self.outcome.tally["servers started"] = len(self._server.received("started"))
        try:
            eventually(lambda: all(map(is_gone, pids)), seconds=10)
        except AssertionError:
            self._broke(f"processes left: {[pid for pid in pids if not is_gone(pid)]}")

    def _broke(self, promise):
        self.outcome.story.append(f"BROKEN: {promise}")
        self.outcome.broken.append(f"seed {self._seed}, turn {self.outcome.tally['turns']}: {promise}")


def play(seed, turns):
    with temporary_home() as folder:
        episode = Episode(seed, folder)
        asyncio.run(episode.play(turns))
    return episode.outcome
