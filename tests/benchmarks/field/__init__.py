"""Plays edits to real projects through the hook, and judges by their CI. See docs/benchmarks/field.md."""

import argparse
import json

from attrs import asdict

from tests.benchmarks.field import tables
from tests.benchmarks.field.checkout import Checkout
from tests.benchmarks.field.ci import Ci
from tests.benchmarks.field.projects import PROJECTS
from tests.benchmarks.field.score import Figures, Round, Score
from tests.benchmarks.field.script import KEPT, script
from tests.benchmarks.field.session import Sessions

PARTS = ("bare", "cold", "warm")


def main():
    options = parse_options()
    measured = []
    for project in (project for project in PROJECTS if project.name in (options.only or [project.name])):
        with Checkout(project) as checkout:
            kept = checkout.home / "figures.json"
            if not (options.resume and kept.exists()):
                kept.write_text(json.dumps(asdict(measure(checkout, options))))
            measured.append(Figures(**json.loads(kept.read_text())))
    missed = tables.missed(measured)
    print("", tables.tables(measured), *(f"Missed: {goal}" for goal in missed), sep="\n")
    return 1 if missed else 0


def measure(checkout, options):
    project = checkout.project
    rounds = judged_rounds(checkout, options)
    with (checkout.home / "transcript.txt").open("w") as transcript:
        print(f"{project.name}: the transcript is {transcript.name}", flush=True)
        figures = Figures(project.name, project.checked_by, checkout.lines)
        score = Score(figures, rounds, project.line_slack, lambda line: print(line, file=transcript, flush=True))
        sessions = Sessions(checkout, rounds, score, pause=options.pause)
        for part in PARTS:
            if part not in options.skip:
                getattr(sessions, part)()
    return figures


def judged_rounds(checkout, options):
    project, ci = checkout.project, Ci(checkout, afresh=options.time_ci)
    edits = script(checkout.start, checkout.paths(project.edited), project.extra_edits, f"{project.name}{options.seed}")
    rounds, kept = [], {}
    for number, edit in enumerate(edits[: options.rounds], 1):
        changed = kept | {edit.path: edit.text}
        rounds.append(Round(number, edit, changed, ci.outcome(kept), ci.outcome(changed)))
        kept = changed if edit.kind in KEPT else kept
    ci.rebuild()
    return rounds


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [project.name for project in PROJECTS]
    parser.add_argument("--only", action="append", choices=names, help="a project; may be repeated")
    parser.add_argument("--skip", action="append", choices=PARTS, default=[], help="a part; may be repeated")
    parser.add_argument("--seed", type=int, default=0, help="draws other edits")
    parser.add_argument("--rounds", type=int, help="play only the first so many edits")
    parser.add_argument("--pause", type=float, default=5.0, help="the model's seconds between turns (default: 5)")
    parser.add_argument("--time-ci", action="store_true", help="do not reuse the output of CI commands")
    parser.add_argument("--resume", action="store_true", help="reuse the figures of projects that have some")
    return parser.parse_args()
