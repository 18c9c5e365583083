"""Runs the benchmarks: `python -m tests.benchmarks [NAME [OPTIONS]]`. With no name, all of them."""

import importlib
import os
import sys
import tempfile

from passive_lsp.catalog.trust.record import VARIABLE
from tests.support.agent import SERVERS

# Each is a package beside this file. Its `main()` reads `sys.argv`, and returns non-zero if a goal is missed.
BENCHMARKS = ["field", "accuracy", "features", "speed"]


def run(name, options):
    sys.argv = [f"python -m tests.benchmarks {name}", *options]
    os.environ[VARIABLE] = os.pathsep.join([str(SERVERS), tempfile.gettempdir()])  # The projects are unpacked there.
    return importlib.import_module(f"tests.benchmarks.{name}").main()


def main(arguments):
    if not arguments:
        missed = [name for name in BENCHMARKS if run(name, [])]
        return f"Goals missed in: {', '.join(missed)}" if missed else 0
    if arguments[0] not in BENCHMARKS:
        return f"usage: python -m tests.benchmarks [{'|'.join(BENCHMARKS)} [OPTIONS]]"
    return run(arguments[0], arguments[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
