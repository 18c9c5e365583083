"""`passive-lsp log`: why the model was told something, or not. It starts no daemon."""

import argparse
import json
import os

from passive_lsp.cli.terminal import ago, print_section
from passive_lsp.cli.tools import from_here, refuse, show
from passive_lsp.core.render import count
from passive_lsp.journal import tally
from passive_lsp.journal.file import KEPT_DAYS
from passive_lsp.languages import LANGUAGES
from passive_lsp.tools import journal_report
from passive_lsp.tools.answer import ToolError

_LABELS = {
    "turns": "Turns checked",
    "told": "Problems told",
    "fixed": "Problems fixed",
    "stops": "Stops checked",
    "stops_held": "Stops held",
    "late": "Checks that were late",
    "not_run": "Checks that were not run",
    "seconds": "Seconds added",
    "characters": "Characters added",
}


def run(options: argparse.Namespace) -> int:
    if options.summary:
        return _summarize(options)
    about = from_here(options.root, options.about)
    try:
        answer = journal_report.read_journal(
            options.root, LANGUAGES.places, about, options.last, export=options.export is not None
        )
    except ToolError as error:
        return refuse(error, as_json=options.json)
    if options.export in (None, "-"):
        return show(answer, as_json=options.json)
    with open(
        options.export, "w", encoding="utf-8", newline="\n", opener=lambda name, flags: os.open(name, flags, 0o600)
    ) as file:
        print(answer.text, file=file)
    print(f"Wrote {count(len(answer.data['turns']), 'turn')} to {options.export}. Its hash is {answer.data['sha256']}.")
    return 0


def _summarize(options: argparse.Namespace) -> int:
    if options.about or options.export:
        return refuse(ToolError("--summary covers the whole project. Give no path or --export."), as_json=options.json)
    last, period = (summary := tally.summary(options.root)).values()
    if options.json:
        print(json.dumps(summary, indent=2))
    elif not last:
        print(f"No turn was recorded in {options.root} in the last {KEPT_DAYS} days.")
    else:
        heads = ["", f"Last conversation, {ago(last['time'])}", f"Last {KEPT_DAYS} days"]
        rows = [[label, f"{last[name]:,}", f"{period[name]:,}"] for name, label in _LABELS.items()]
        print_section(f"Project: {options.root}", [heads, ["Conversations", 1, period["conversations"]], *rows])
    return 0
