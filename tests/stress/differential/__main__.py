"""Random edits, judged against real `ty check` and `tsc`: `python -m tests.stress.differential [OPTIONS]`."""

import argparse
import sys
import time
from collections import Counter

from tests.stress.differential.episode import TURNS, play, server_of
from tests.stress.differential.judge import FAULTS
from tests.support.harness import verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0, help=f"the first; each plays {TURNS} turns")
    parser.add_argument("--replay", type=int, metavar="SEED", help="play one seed, and print every line that changes")
    parser.add_argument("--no-copy", action="store_true", help="turn off the copy of the earlier project")
    options = parser.parse_args()
    is_replay, began = options.replay is not None, time.monotonic()
    seeds = [options.replay] if is_replay else range(options.seed, options.seed + -(-options.turns // TURNS))
    tally, missed = Counter(dict.fromkeys(FAULTS, 0)), []
    for seed in seeds:
        without_copy = {"servers": {server_of(seed): {"checks_copy": False}}}
        outcome = play(seed, settings=without_copy if options.no_copy else {})
        tally.update(outcome.tally)
        tally[f"turns with {server_of(seed)}"] += outcome.tally["turns"]
        if outcome.faults or is_replay:
            steps = (line for line in outcome.story if is_replay or not line.startswith("    "))
            print(f"Seed {seed}", *steps, *outcome.faults, sep="\n", flush=True)
        if (seed + 1) % 25 == 0:
            print(f"After seed {seed}: {tally['turns']} turns in {time.monotonic() - began:.0f} s.", flush=True)
        missed += [f"--replay {seed}: {fault}" for fault in outcome.faults[:1]]
    for name, number in sorted(tally.items()):
        print(f"{number:6} {name}")
    print(f"It took {time.monotonic() - began:.0f} s.")
    return verdict(missed)


if __name__ == "__main__":
    sys.exit(main())
