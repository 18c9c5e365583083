import subprocess
import sys

import pytest

from passive_lsp.system.processes import SPAWN_OPTIONS, end_tree, guarded, usage

COMPILER = "import time\nwhile time.process_time() < 0.5: pass"
BUILD_TOOL = (
    f"import subprocess, sys; subprocess.run([sys.executable, '-c', {COMPILER!r}]); print(flush=True); sys.stdin.read()"
)


@pytest.mark.skipif(sys.platform != "linux", reason="macOS and Windows do not give the time of ended children")
def test_the_time_of_a_child_that_has_ended_still_counts():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(guarded([sys.executable, "-c", BUILD_TOOL]), **pipes, **SPAWN_OPTIONS) as reaper:
        try:
            reaper.stdout.readline()
            assert usage(reaper.pid).cpu_seconds > 0.4
        finally:
            end_tree(reaper.pid, is_alive=True)
