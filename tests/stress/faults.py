"""Seeded turns while servers and the daemon are harmed: `python -m tests.stress.faults [OPTIONS]`."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from tests.stress.episode import WAIT, play
from tests.support.harness import verdict

TURNS_EACH = 50
ALLOWANCE = 0.5  # seconds past the wait, for the last scan and the hand-over on a loaded machine
RESTART_ALLOWANCE = 5.0  # where the turn must first start a new daemon


def late_turns(label, seconds, allowance):
    if seconds:
        print(f"{label}: median {median(seconds):.3f} s, longest {max(seconds):.3f} s (wait {WAIT} + {allowance} s)")
    return [f"{label}: one took {taken:.2f} s" for taken in seconds if taken > WAIT + allowance]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help=f"the first; each plays {TURNS_EACH} turns")
    parser.add_argument("--jobs", type=int, default=4, help="episodes at once; they mostly sleep")
    parser.add_argument("--stories", type=Path, help="a folder for the course of each episode that breaks a promise")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + max(options.turns // TURNS_EACH, 1))
    outcomes = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for seed, outcome in zip(seeds, pool.map(partial(play, turns=TURNS_EACH), seeds), strict=True):
            outcomes.append(outcome)
            if outcome.broken and options.stories:
                options.stories.mkdir(parents=True, exist_ok=True)
                (options.stories / f"{seed}.txt").write_text("\n".join(outcome.story))
    for name, number in sorted(sum((outcome.tally for outcome in outcomes), Counter()).items()):
        print(f"{number:6} {name}")
    print(f"{sum(len(outcome.broken) for outcome in outcomes):6} broken promises")
    missed = [promise for outcome in outcomes for promise in outcome.broken[:3]]
    missed += late_turns("Turns", [s for outcome in outcomes for s in outcome.seconds], ALLOWANCE)
    restarts = [s for outcome in outcomes for s in outcome.restart_seconds]
    return verdict(missed + late_turns("Turns around a daemon's death", restarts, RESTART_ALLOWANCE))


if __name__ == "__main__":
    sys.exit(main())
