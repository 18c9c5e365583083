"""The `passive-lsp` command. Each subcommand is imported only when it runs."""

import sys


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["hook"] and arguments[1:] not in (["-h"], ["--help"]):
        # A hook bypasses argparse, which is slow to import and whose exit code for bad usage ends the agent's turn.
        from passive_lsp.integrations.hosts.hook import run as run_hook

        return run_hook(arguments[1:])
    from passive_lsp.cli.parser import run

    return run(arguments)
