"""Measures what passive-lsp costs, each figure beside its reference. See docs/benchmarks/speed.md."""

import argparse
import os
from pathlib import Path

from tests.benchmarks.speed import chart, editing, formatting, idling
from tests.stress import scale
from tests.support.harness import verdict
from tests.support.install_servers import BIN, CACHE

PARTS = {"leaf": editing.leaf, "rival": editing.rival, "hub": editing.hub, "wide": idling.wide, "hook": idling.hook}
PARTS["formatter"] = formatting.formatter
CHART = Path(__file__).parents[3] / "docs/benchmarks/speed.svg"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[*PARTS, "scale"], help="may be repeated")
    parser.add_argument("--server", action="append", choices=editing.SERVERS, help="may be repeated")
    options = parser.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(BIN), os.environ["PATH"], str(CACHE / "ts5/node_modules/.bin")])
    rows = []
    for name, part in PARTS.items():
        for row in part(options.server or editing.SERVERS) if name in (options.only or PARTS) else ():
            print(row, flush=True)
            rows.append(row)
    grows_too_fast = scale.main() if "scale" in (options.only or ["scale"]) else 0
    if not (options.only or options.server):
        CHART.write_text(chart.draw(rows))
    return verdict([*(row.work for row in rows if not row.is_met), *filter(None, [grows_too_fast])])
