"""Eight conversations, their subagents and a person at work in three worktrees: `python -m tests.stress.crowd`.

Every hook is the real command, and the checker is ty. Each error is made on purpose and has a name of its own, so the
trial knows whose it is without asking the product.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from passive_lsp.daemon.client import DaemonClient, NotRunning
from passive_lsp.daemon.stop import stop
from tests.support.agent import PATIENCE
from tests.support.harness import temporary_home, verdict, write_user_settings

TURNS_EACH = 100
CONVERSATIONS = 8
MODULES = 40
NAMES = re.compile(r"caller_\d+|absent_\d+")
WAYS = ["edit", "edit", "command", "script", "MCP tool"]
WRITERS = ["sed -i s/a/b/ {}", "cat > {} <<'END'\nit's new\nEND", "echo new | tee {} && pytest -q"]
READERS = ["ls", "pytest -q 2>&1 | tail", "grep -i work {}", "git diff -w {} > /dev/null", "uv run mypy {}", "cat {}"]
NARROW, WIDE = "(a: int)", "(a: int, b: int)"


@dataclass(eq=False)
class Agent:
    session: str
    home: Path
    parent: "Agent | None" = None
    name: str | None = None
    subagent: "Agent | None" = None
    is_stopped: bool = False
    unreported: list = field(default_factory=list)
    """The errors that anybody has made since its last hook."""
    inherited: list = field(default_factory=list)
    """The errors that stood when this subagent began."""
    may_put_back: set = field(default_factory=set)
    """The names of those that it has mended. To undo its own repair makes nothing new to it, only to its parent."""
    has_hook_before_tools: bool = False
    is_announced: bool = False
    """The daemon of its home has heard that its call was about to run."""

    @property
    def top(self):
        return self.parent or self


@dataclass(eq=False)
class Error:
    name: str
    file: Path
    repair: tuple[str, str]
    owner: Agent | None
    """None stands for the person."""
    has_held: bool = False
    beside_commands_of: set = field(default_factory=set)
    """These ran a script, and no hook can show that the script did not make it."""


class Crowd:
    def __init__(self, folder, seed):
        self.random, self.seed = random.Random(seed), seed
        self.roots = _repository(folder)
        self.agents = [Agent(f"s{n}", self.roots[max(n - 4, 0) % 3]) for n in range(CONVERSATIONS)]
        for agent in self.agents[::2]:
            agent.has_hook_before_tools = True
        self.errors, self.numbers = {}, count()
        self.saved, self.repaired = self.roots[0] / "shared.py", []
        self.heard = {root: set() for root in self.roots}
        self.story, self.broken, self.tally = [], [], Counter()

    def play(self, turns):
        for agent in self.agents:
            self.fire(agent, "SessionStart", source="startup")
            self.fire(agent, "UserPromptSubmit", prompt="Begin.")
        for _ in range(turns):
            if self.random.random() < 0.15:
                self.person_saves()
            self.perhaps_kill()
            self.take_turn(self.random.choice(self.agents))
            self.tally["turns"] += 1
        for agent in self.agents:
            if agent.subagent:
                self.end_subagent(agent)
            if not agent.is_stopped:
                self.end_turn(agent)

    def take_turn(self, agent):
        roll = self.random.random()
        if agent.is_stopped:
            agent.is_stopped = False
            self.fire(agent, "UserPromptSubmit", prompt="Go on.")
        elif agent.subagent:
            self.end_subagent(agent) if roll < 0.35 else self.work(agent.subagent)
        elif roll < 0.1:
            home = self.random.choice([agent.home, self.roots[-1]])
            agent.subagent = Agent(agent.session, home, agent, f"a{next(self.numbers)}")
            agent.subagent.has_hook_before_tools = agent.has_hook_before_tools
            agent.subagent.inherited = list(self.errors.values())
            self.fire(agent.subagent, "SubagentStart")
            self.tally["subagents"] += 1
        elif roll < 0.33:
            self.end_turn(agent)
        else:
            self.work(agent)

    def work(self, agent):
        roll, own = self.random.random(), [error for error in self.errors.values() if error.owner is agent.top]
        if roll < 0.3:
            self.look(agent)
            return
        is_repair = own and roll < 0.55
        error = self.random.choice(own) if is_repair else self.plan_error(agent)
        way = self.random.choice(WAYS) if agent.home in error.file.parents else "edit"
        call = self.call_for(way, error.file)
        if way != "edit" and agent.has_hook_before_tools:
            self.announce(agent, call)
        self.repair(error) if is_repair else self.make(error)
        others = [one for one in self.agents if one is not agent.top and not (one.is_stopped or one.subagent)]
        if others and self.random.random() < 0.3:
            self.look(self.random.choice(others))
            self.tally["hooks that came between another's write and its hook"] += 1
        self.perhaps_kill()
        call["tool_input"] |= self.replacement if way == "edit" else {}
        told = self.report(agent, call, may_write_any=way == "script")
        if is_repair and error in agent.inherited:
            agent.may_put_back.add(error.name)
        elif not is_repair and error.name not in agent.may_put_back:
            self.tally[f"errors made by {way}"] += 1
            self.expect(error.name in NAMES.findall(told), f"{error.name} was not told to its author")

    def look(self, agent):
        """Use a tool that writes nothing, though it may name the very file that somebody has just changed."""
        roll, file = self.random.random(), agent.home / self.saved.name
        if roll < 0.35:
            call = self.call("Read", file_path=str(file))
        elif roll < 0.8:
            call = self.call("Bash", command=self.random.choice(READERS).format(file.name))
            self.tally["commands that only read or run tests"] += 1
        elif roll < 0.9:
            call = self.call(self.random.choice(["mcp__files__read_file", "mcp__ide__getDiagnostics"]), path=str(file))
            self.tally["unknown tools that write nothing"] += 1
        else:
            is_detached = self.random.random() < 0.5
            command = f"python {file.name} > /dev/null &" if is_detached else "npm run dev"
            call = self.call("Bash", command=command, run_in_background=not is_detached)
            self.tally["background jobs"] += 1
        self.report(agent, call)

    def call_for(self, way, file):
        if way == "edit":
            return self.call("Edit", file_path=str(file))
        if way == "MCP tool":
            return self.call("mcp__files__edit_file", path=str(file))
        return self.call(
            "Bash", command=self.random.choice(WRITERS).format(file.name) if way == "command" else "./script"
        )

    def call(self, tool, **arguments):
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call{next(self.numbers)}"}

    def end_subagent(self, agent):
        agent.subagent = None
        self.report(agent, self.call("Agent", prompt="Help."))

    def end_turn(self, agent):
        held = set(NAMES.findall(self.fire(agent, "Stop", stop_hook_active=False)))
        self.tally["stops"] += 1
        for name in held:
            error = self.errors.get(name)
            if error and error.owner is None and agent in error.beside_commands_of:
                self.tally["holds for a person's save made during the agent's own script"] += 1
            else:
                self.expect(error and error.owner is agent, f"the stop of {agent.session} was held for {name}")
        for error in self.errors.values():
            if error.owner is agent and not error.has_held:
                error.has_held = True
                self.expect(error.name in held, f"{error.name} did not hold the stop of {agent.session}")
        if held:
            self.tally["stops held"] += 1
            self.fire(agent, "Stop", stop_hook_active=True)
        agent.is_stopped = True

    def person_saves(self):
        own = [error for error in self.errors.values() if error.owner is None]
        self.repair(own[0]) if own and self.random.random() < 0.6 else self.make(self.plan_error(None))
        self.tally["saves by the person"] += 1
        # Without a scan in between, two writes to one file are one change, which has one author.
        self.fire(Agent("person", self.saved.parent), "SessionStart", source="clear")

    def plan_error(self, agent):
        root = agent.home if agent else self.random.choice(self.roots)
        again = [error for error in self.repaired[-3:] if error.name not in self.errors and root in error.file.parents]
        if again and self.random.random() < 0.3:
            self.tally["errors made again word for word"] += 1
            name, file = again[-1].name, again[-1].file
            repair = (WIDE, NARROW) if name.startswith("caller") else (f"print({name})\n# end", "# end")
            return Error(name, file, repair, agent and agent.top)
        free = [n for n in range(MODULES) if f"caller_{n}" not in self.errors]
        if free and self.random.random() < 0.7:
            root = self.random.choice(self.roots) if self.random.random() < 0.15 else root
            number = self.random.choice(free)
            return Error(f"caller_{number}", root / f"module_{number}.py", (WIDE, NARROW), agent and agent.top)
        name = f"absent_{next(self.numbers)}"
        return Error(name, root / "shared.py", (f"print({name})\n# end", "# end"), agent and agent.top)

    def make(self, error):
        self.write(error.file, *reversed(error.repair))
        error.repair = (error.repair[0].removesuffix("# end"), error.repair[1].removesuffix("# end"))
        self.errors[error.name] = error
        for one in (*self.agents, *filter(None, (one.subagent for one in self.agents))):
            one.unreported.append(error)
        maker = error.owner.session if error.owner else "the person"
        self.story.append(f"{maker} makes {error.name} in {error.file.parent.name}")

    def repair(self, error):
        self.write(error.file, *error.repair)
        self.story.append(f"{error.name} is repaired")
        del self.errors[error.name]
        self.repaired.append(error)

    def write(self, file, old, new):
        self.saved, self.replacement = file, {"old_string": old, "new_string": new}
        file.with_suffix(".tmp").write_text(file.read_text().replace(old, new))
        file.with_suffix(".tmp").replace(file)

    def perhaps_kill(self):
        if self.random.random() < 0.025:
            root = self.random.choice(self.roots)
            with suppress(NotRunning), DaemonClient(str(root), PATIENCE) as client:
                os.kill(client.ask({"op": "status"}, start=False)["pid"], signal.SIGKILL)
                self.heard[root].clear()
                self.story.append(f"the daemon of {root.name} is killed")
                self.tally["daemons killed"] += 1

    def announce(self, agent, call):
        """Only a daemon that is running and has the conversation hears this, and it keeps no record of it."""
        unreported = agent.unreported
        self.fire(agent, "PreToolUse", **call)
        agent.unreported, agent.is_announced = unreported, agent in self.heard[agent.home]

    def report(self, agent, call, *, may_write_any=False):
        is_announced = agent.is_announced and agent in self.heard[agent.home]
        self.tally["scripts whose start the daemon heard of"] += may_write_any and is_announced
        for error in agent.unreported if may_write_any else ():
            if not (is_announced and agent.home in error.file.parents):
                error.beside_commands_of.add(agent.top)
        told = self.fire(agent, "PostToolBatch", tool_calls=[call])
        agent.is_announced = False
        return told

    def fire(self, agent, event, **fields):
        payload = {"session_id": agent.session, "agent_id": agent.name, "cwd": str(agent.home), **fields}
        command = [sys.executable, "-m", "passive_lsp", "hook", "claude"]
        stdin = json.dumps({**payload, "hook_event_name": event})
        reply = json.loads(subprocess.check_output(command, input=stdin, text=True, timeout=PATIENCE) or "{}")
        text = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        self.story.append(f"{agent.session}/{agent.name} in {agent.home.name} {event} {fields}: {text}")
        agent.unreported = []
        if event != "PreToolUse":
            self.heard[agent.home].add(agent)
        for line in text.splitlines():
            for error in filter(None, map(self.errors.get, NAMES.findall(line))):
                if error.owner is agent.top or "Still there" in line:
                    continue
                if "unknown author" in line:
                    self.tally["errors of others told as of unknown author"] += 1
                elif "may be older" in line:
                    self.tally["errors of others told as possibly old, in a root that joined late"] += 1
                else:
                    is_excused = agent.top in error.beside_commands_of
                    self.expect(is_excused, f"{agent.session} ran no script, and was blamed for {error.name}")
        return text

    def expect(self, holds, promise):
        if not holds:
            self.broken.append(f"seed {self.seed}: {promise}")
            self.story.append(f"BROKEN: {promise}")


def _repository(folder):
    main = folder / "main"
    main.mkdir()
    (main / "ty.toml").touch()
    (main / "shared.py").write_text("print(was_never_defined)\n# end\n")
    for n in range(MODULES):
        (main / f"module_{n}.py").write_text(f"def work_{n}{NARROW} -> int:\n    return a\n")
        (main / f"caller_{n}.py").write_text(f"from module_{n} import work_{n}\n\nwork_{n}(1)\n")
    script = (
        "git init -q && git add . && git commit -qm one && git worktree add -q ../left && git worktree add -q ../right"
    )
    subprocess.run(script, shell=True, cwd=main, check=True)
    return [main, folder / "left", folder / "right"]


def play(seed, turns=TURNS_EACH):
    """Returns the broken promises, the tally and the story."""
    with temporary_home() as folder:
        write_user_settings('wait = 20\nuse = ["ty"]\nmax_tries = 0\nmax_per_file = 30\n')
        crowd = Crowd(folder, seed)
        try:
            crowd.play(turns)
        finally:
            for root in crowd.roots:
                stop(root)
        return crowd.broken, crowd.tally, crowd.story


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help=f"the first; each plays {TURNS_EACH} turns")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--stories", type=Path, help="a folder for the course of each run that breaks a promise")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + max(options.turns // TURNS_EACH, 1))
    missed, total = [], Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        for seed, (broken, tally, story) in zip(seeds, pool.map(play, seeds), strict=True):
            missed, total = missed + broken, total + tally
            if broken and options.stories:
                options.stories.mkdir(parents=True, exist_ok=True)
                (options.stories / f"{seed}.txt").write_text("\n".join(story))
    for name, number in sorted(total.items()):
        print(f"{number:6} {name}")
    return verdict(missed)


if __name__ == "__main__":
    sys.exit(main())
