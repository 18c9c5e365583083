"""`passive-lsp stop`."""

import argparse

from passive_lsp.cli.terminal import progress
from passive_lsp.daemon.stop import stop


def run(options: argparse.Namespace) -> int:
    with progress("Ending the daemon and its servers"):
        was_running = stop(options.root)
    print("Stopped." if was_running else f"No daemon is running for {options.root}.")
    return 0
