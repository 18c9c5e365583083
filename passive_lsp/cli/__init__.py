"""The `passive-lsp` command. Each subcommand is imported only when it runs."""

import sys


def main(arguments: list[str] | None = None) -> int:
    from passive_lsp.cli.parser import run

    return run(sys.argv[1:] if arguments is None else arguments)
