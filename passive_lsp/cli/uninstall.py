"""`passive-lsp uninstall`: takes our hooks out of agent hosts' settings."""

import argparse
import sys

from passive_lsp.cli import extension
from passive_lsp.cli.parser import VSCODE
from passive_lsp.hosts import NAMES
from passive_lsp.hosts.install import (
    Refused,
    git_exclude,
    hook_files,
    install_command,
    is_shared,
    plan_uninstall,
    settings_file,
    with_siblings,
)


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
    """The team's hooks go only with --shared, since that change would be committed."""
    file = settings_file(host, options.root, user=options.user, shared=options.shared)
    is_meant = options.user or options.shared == is_shared(host, file)
    # The first file made the folder, so it goes last.
    changes = [plan_uninstall(host, one) for one in reversed(with_siblings(host, file)) if is_meant]
    if not (needed := [change for change in changes if change.is_needed]):
        print(f"{host}: not installed in {file}" if is_meant else f"{host}: nothing was removed")
    elif options.dry_run:
        print(f"{host}: would remove from {file}", *(change.diff() for change in needed), sep="\n")
    else:
        for change in needed:
            git_exclude.reveal(change.file)
            change.apply()
        print(f"{host}: removed from {file}")
    for other in hook_files(host, options.root):
        if other != file or not is_meant:
            command = install_command(host, other).replace(" install ", " uninstall ")
            print(f"  Still installed in {other}. `{command}` removes that.")
