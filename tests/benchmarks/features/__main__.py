import sys

from tests.benchmarks.__main__ import run

raise SystemExit(run("features", sys.argv[1:]))
