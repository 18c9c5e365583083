"""`passive-lsp mcp`: the tools over standard input and output."""

import argparse
import sys
from importlib.util import find_spec


def run(options: argparse.Namespace) -> int:
    if find_spec("mcp") is None:
        advice = "In a clone, install it as before but with '.[mcp]' in place of '.'."
        print(f"passive-lsp: this needs the MCP SDK, which comes with passive-lsp[mcp]. {advice}", file=sys.stderr)
        return 2
    from passive_lsp.integrations.mcp import server_for

    server_for(options.root, read_only=options.read_only).run()
    return 0
