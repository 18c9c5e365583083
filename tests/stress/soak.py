"""One long conversation on real ty, through the daemon: `python -m tests.stress.soak [--turns N]`.

No text is ever written twice, and scratch files never reuse a name, so whatever is kept for each of them shows.
"""

import argparse
import random
import sys
import time
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import psutil

from passive_lsp.daemon.stop import stop
from passive_lsp.system.state_dir import state_folder
from tests.support.agent import Agent
from tests.support.harness import daemon_status, hook, temporary_home, verdict, write_user_settings

MODULES = 20
BLOCK = 50  # turns; CPU time is counted in ticks too coarse for one
LEVEL = 1.1  # how far the last quarter's peak may pass the second quarter's
CPU_NOISE, CLOCK_NOISE = 1.15, 1.5  # the clock also counts whatever else the machine runs


class Sample(NamedTuple):
    cpu_ms: float
    turn_ms: float
    memory_mb: float
    descriptors: int
    threads: int
    stored_kb: float


def module(number, turn=0, flaw=None):
    """Each calls the one before it. A wider signature breaks the next module, and a typo this one."""
    earlier = f"from m{number - 1} import step{number - 1}\n\nSTART = step{number - 1}(1)\n" if number else ""
    extra = ", extra: int" if flaw == "wider" else ""
    value = f"typo{turn}" if flaw == "typo" else turn
    old_error = "OLD = nowhere\n" if number % 5 == 0 else ""
    return f"{earlier}{old_error}\n\ndef step{number}(size: int{extra}) -> int:\n    return size + {value}  # {turn}\n"


def edits(agent, chance):
    """Makes one edit for each item, which is a part of what the turn must then say."""
    turn = 0
    while True:
        for _ in range(BLOCK // 5 - 1):
            number = chance.randrange(MODULES - 1)
            story = [(None, ""), ("typo", f"m{number}.py:"), (None, "Fixed 1; none remain")]
            story += [("wider", f"m{number + 1}.py:3"), (None, "Fixed 1; none remain")]
            for flaw, expected in story:
                turn += 1
                agent.write(f"m{number}.py", module(number, turn, flaw))
                yield expected
        scratch = f"scratch{turn}.py"
        for text, expected in [("a = 1", ""), ("a = b", f"{scratch}:1"), ("a = 2", "Fixed 1"), ("c", f"{scratch}:1")]:
            agent.write(scratch, f"{text}  # {turn}\n")
            yield expected
        (agent.root / scratch).unlink()
        yield "Fixed 1; none remain"


def kilobytes(files):
    total = 0
    for file in files:
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total / 1024


def run(agent, turns):
    """Returns a sample for each block of turns, and the turns that said the wrong thing."""
    root, samples, wrong = agent.root, [], []
    hook(root, "begin")
    daemon, script = psutil.Process(daemon_status(root)["pid"]), edits(agent, random.Random(0))
    for block in range(turns // BLOCK):
        cpu_before, seconds = sum(daemon.cpu_times()[:2]), []
        for _ in range(BLOCK):
            expected, began = next(script), time.monotonic()
            text = hook(root, "tools")
            seconds.append(time.monotonic() - began)
            if expected not in text or (text and not expected):
                wrong.append(f"near turn {block * BLOCK}, expected {expected!r} and got {text!r}")
        sample = Sample(
            cpu_ms=(sum(daemon.cpu_times()[:2]) - cpu_before) / BLOCK * 1000,
            turn_ms=median(seconds) * 1000,
            memory_mb=daemon.memory_info().rss / 2**20,
            descriptors=daemon.num_fds(),
            threads=daemon.num_threads(),
            stored_kb=kilobytes(state_folder(root).glob("*/*")),
        )
        samples.append(sample)
        if len(samples) * BLOCK % 1000 == 0:
            figures = ", ".join(f"{name} {value:.1f}" for name, value in sample._asdict().items())
            print(f"turn {len(samples) * BLOCK}: {figures}", flush=True)
    print(f"logs: {kilobytes(state_folder(root).glob('daemon.log*')):.0f} kB")
    return samples, wrong


def missed_goals(samples):
    quarter, tenth = len(samples) // 4, len(samples) // 10
    for name in ("memory_mb", "descriptors", "threads", "stored_kb"):
        values = [getattr(sample, name) for sample in samples]
        early, late = max(values[quarter : 2 * quarter]), max(values[-quarter:])
        print(f"{name}: peak {early:.1f} in the second quarter, {late:.1f} in the last")
        if late > early * LEVEL + 1:
            yield f"{name} does not level off"
    for name, noise in (("cpu_ms", CPU_NOISE), ("turn_ms", CLOCK_NOISE)):
        values = [getattr(sample, name) for sample in samples]
        first, last = median(values[:tenth]), median(values[-tenth:])
        print(f"{name}: median {first:.1f} in the first {tenth * BLOCK} turns, {last:.1f} in the last")
        if last > first * noise:
            yield f"{name} grew"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    turns = max(parser.parse_args().turns, 10 * BLOCK)
    with temporary_home() as folder:
        write_user_settings('use = ["ty"]\nwait = 30\n')
        files = {f"m{number}.py": module(number) for number in range(MODULES)}
        agent = Agent(folder / "project", {**files, "pyproject.toml": '[project]\nname = "soak"\n[tool.ty]\n'})
        try:
            samples, wrong = run(agent, turns)
        finally:
            stop(agent.root)
    print(f"{len(samples) * BLOCK} turns, of which {len(wrong)} said the wrong thing")
    return verdict([*missed_goals(samples), *wrong[:10]])


if __name__ == "__main__":
    sys.exit(main())
