"""Plays edits to real projects through the hook, and judges by their checks. See docs/benchmarks/field.md."""

import argparse
import json
from itertools import islice

from attrs import asdict

from tests.benchmarks.field import tables
from tests.benchmarks.field.checkout import Checkout
from tests.benchmarks.field.ci import Ci
from tests.benchmarks.field.projects import PROJECTS
from tests.benchmarks.field.score import Figures, Round, Score
from tests.benchmarks.field.script import script
from tests.benchmarks.field.session import Sessions

PARTS = ("bare", "cold", "warm", "busy")
SEEDS = {"tuning": 0, "published": 3}


def main():
    options = parse_options()
    measured = []
    for project in (project for project in PROJECTS if project.name in (options.only or [project.name])):
        with Checkout(project) as checkout:
            kept = checkout.home / f"{options.set}.json"
            if not (options.resume and kept.exists()):
                kept.write_text(json.dumps(asdict(measure(checkout, options))))
            measured.append(Figures(**json.loads(kept.read_text())))
    missed = tables.missed(measured)
    print("", tables.tables(measured), *(f"Missed: {goal}" for goal in missed), sep="\n")
    return 1 if missed else 0


def measure(checkout, options):
    project = checkout.project
    rounds = judged_rounds(checkout, options)
    with (checkout.home / f"{options.set}.txt").open("w") as transcript:
        print(f"{project.name}: the transcript is {transcript.name}", flush=True)
        figures = Figures(project.name, project.checked_by, checkout.lines, project.is_monorepo)
        score = Score(figures, rounds, project.line_slack, lambda line: print(line, file=transcript, flush=True))
        sessions = Sessions(checkout, rounds, score, pause=options.pause)
        for part in PARTS:
            if part not in options.skip:
                getattr(sessions, part)()
    return figures


def judged_rounds(checkout, options):
    project, ci = checkout.project, Ci(checkout, afresh=not options.reuse_checks)
    files, edited = dict(checkout.start), checkout.paths(project.edited)
    other_release = _texts(project.releases[options.set](), edited) if options.set in project.releases else {}
    seed = SEEDS[options.set] if options.seed is None else options.seed
    edits = script(files, edited, project.extra_edits, other_release, f"{project.name}{seed}")
    rounds, kept = [], {}
    for number, edit in enumerate(islice(edits, options.rounds), 1):
        changed = kept | {edit.path: edit.text}
        rounds.append(Round(number, edit, changed, ci.outcome(kept), ci.outcome(changed)))
        if rounds[-1].stays:
            kept, files[edit.path] = changed, edit.text
    ci.rebuild()
    return rounds


def _texts(folder, paths):
    return {path: (folder / path).read_bytes().decode() for path in paths if (folder / path).exists()}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [project.name for project in PROJECTS]
    parser.add_argument("--set", choices=SEEDS, default="tuning", help="whose seed and releases (default: tuning)")
    parser.add_argument("--only", action="append", choices=names, help="a project; may be repeated")
    parser.add_argument("--skip", action="append", choices=PARTS, default=[], help="a part; may be repeated")
    parser.add_argument("--seed", type=int, help="draws other edits")
    parser.add_argument("--rounds", type=int, help="play only the first so many edits")
    parser.add_argument("--pause", type=float, default=3.0, help="the model's seconds between turns (default: 3)")
    parser.add_argument("--reuse-checks", action="store_true", help="take the checks' output and times from before")
    parser.add_argument("--resume", action="store_true", help="reuse the figures of projects that have some")
    return parser.parse_args()
