"""`passive-lsp log`: why the model was told something, or not. It starts no daemon."""

import argparse
import os

from passive_lsp.cli.tools import from_here, refuse, show
from passive_lsp.core.render import count
from passive_lsp.languages import LANGUAGES
from passive_lsp.tools import journal_report
from passive_lsp.tools.answer import ToolError


def run(options: argparse.Namespace) -> int:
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
