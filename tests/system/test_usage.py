import subprocess
import sys

import pytest

from passive_lsp.system.processes import SPAWN_OPTIONS, CpuMeter, end_tree, guarded, usage
from tests.support.platforms import not_on_windows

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


@not_on_windows("it does not give the time of ended children")
def test_a_build_of_short_runs_counts_as_work_and_a_wait_does_not():
    script = (
        f"import subprocess, sys; print(flush=True); input(); subprocess.run([sys.executable, '-c', {COMPILER!r}]); "
        "subprocess.run(['sh', '-c', 'echo; read line'])"
    )
    pipes, meter = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}, CpuMeter()
    with subprocess.Popen(guarded([sys.executable, "-c", script]), **pipes, **SPAWN_OPTIONS) as reaper:
        try:
            reaper.stdout.readline()
            assert not meter.has_computed(reaper.pid)
            reaper.stdin.write(b"\n")
            reaper.stdout.readline()
            assert meter.has_computed(reaper.pid)
            assert not meter.has_computed(reaper.pid)
        finally:
            end_tree(reaper.pid, is_alive=True)
