"""Replays edits to real projects, and judges each turn by the batch checker. See docs/benchmarks/accuracy.md."""

import argparse
import os
from collections import Counter, defaultdict

from tests.benchmarks.accuracy import figures
from tests.benchmarks.accuracy.checkers import verdicts
from tests.benchmarks.accuracy.projects import PROJECTS
from tests.benchmarks.accuracy.replay import replay
from tests.benchmarks.accuracy.worktree import Worktree
from tests.benchmarks.common import downloads
from tests.benchmarks.common.shell import HOME
from tests.support.install_servers import BIN, CACHE


def main():
    options = parse_options()
    runs = [
        (project, server, start)
        for project in PROJECTS
        for server in project.servers
        for start in ("warm", "cold")
        if set(options.only) <= {project.name, server, start}
    ]
    if not runs:
        return f"No run matches {' and '.join(options.only)}."
    use_test_servers()
    if any(server == "jdtls" for _, server, _ in runs):
        use_java()
    by_server, edits = defaultdict(Counter), {}
    details = HOME / f"{'-'.join(['details', *options.only])}.txt"
    with details.open("w") as file:
        for project, server, start in runs:
            with Worktree(project, server) as tree:
                score = replay(tree, verdicts(tree), warm=start == "warm", wait=options.wait)
            label = f"{project.name} {server} {start}"
            print(figures.progress(label, score.counts), flush=True)
            print(*(f"{label}: {line}\n" for line in score.discrepancies), sep="", end="", file=file, flush=True)
            by_server[server] += score.counts
            edits[project.name] = len(tree.edits)
    print(f"\n{sum(edits.values())} edits to {len(edits)} projects, wait = {options.wait:g} s\n")
    print(figures.tables(by_server))
    missed = [f"Missed: {server}: {goal}" for server in by_server for goal in figures.missed(server, by_server[server])]
    print(*missed, f"Each discrepancy is in {details}", sep="\n")
    return 1 if missed else 0


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", action="append", default=[], metavar="NAME", help="a project, a server, warm or cold; may be repeated"
    )
    parser.add_argument("--wait", type=float, default=10.0, help="the `wait` setting, in seconds (default: 10)")
    return parser.parse_args()


def use_test_servers():
    HOME.mkdir(parents=True, exist_ok=True)
    os.environ["PATH"] = os.pathsep.join([str(BIN), os.environ["PATH"], str(CACHE / "ts5/node_modules/.bin")])
    os.environ["XDG_CONFIG_HOME"] = str(HOME / "no-settings")


def use_java():
    os.environ["PATH"] = os.pathsep.join([str(downloads.jdtls() / "libexec/jdtls/bin"), os.environ["PATH"]])
    os.environ["JAVA_HOME"] = str(downloads.jdtls() / "lib/jvm")
