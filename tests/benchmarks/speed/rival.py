"""Drives hermes-agent's LSP service, in a process of its own. Run as a script, this is that process."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def hermes(wheel, file):
    """Yields `edit(text)`, which returns the seconds taken and the number of new problems."""
    environment = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "PYTHONPATH": str(wheel)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-P", __file__, file]
    with subprocess.Popen(command, cwd=file.parent, env=environment, **pipes) as process:

        def edit(text):
            print(json.dumps(text), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield edit


def serve(path):
    from agent.lsp.manager import LSPService
    from agent.lsp.range_shift import build_line_shift

    service = LSPService(enabled=True, wait_mode="document", wait_timeout=5.0, install_strategy="off")
    try:
        for after in map(json.loads, sys.stdin):
            before, began = Path(path).read_text(), time.perf_counter()
            service.snapshot_baseline(path)
            Path(path).write_text(after)
            found = service.get_diagnostics_sync(path, line_shift=build_line_shift(before, after))
            print(json.dumps([time.perf_counter() - began, len(found)]), flush=True)
    finally:
        service.shutdown()


if __name__ == "__main__":
    serve(sys.argv[1])
