"""`passive-lsp uninstall`: takes our hooks out of agent hosts' settings."""

import argparse
import sys

from passive_lsp.cli import extension
from passive_lsp.cli.parser import VSCODE
from passive_lsp.hosts import NAMES
from passive_lsp.hosts.install import Refused, hook_files, plan_uninstall, settings_file


def run(options: argparse.Namespace) -> int:
    status = 0
    for host in dict.fromkeys(options.hosts or NAMES):
        if host == VSCODE:
            status = max(status, extension.uninstall(options))
            continue
        try:
            _uninstall(host, options)
        except Refused as refusal:
            print(f"{host}: {refusal}", file=sys.stderr)
            status = max(status, 1)
    return status


def _uninstall(host: str, options: argparse.Namespace) -> None:
    file = settings_file(host, options.root, user=options.user)
    change = plan_uninstall(host, file)
    if not change.is_needed:
        print(f"{host}: not installed in {file}")
    elif options.dry_run:
        print(f"{host}: would remove from {file}\n{change.diff()}")
    else:
        change.apply()
        print(f"{host}: removed from {file}")
    for other in hook_files(host, options.root):
        if other != file:
            print(f"  Still installed in {other}. Run this {'without' if options.user else 'with'} --user for that.")
