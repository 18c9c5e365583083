"""Under a host's sandbox the daemon is out of reach, and the tools work in their own process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agent import PATIENCE, SERVERS
from tests.support.platforms import not_on_windows
from tests.support.samples import PYTHON

pytestmark = not_on_windows("Codex is not installed under Wine")


@pytest.mark.parametrize("arguments", [["--since", "HEAD"], ["."]], ids=["since", "named"])
def test_check_works_in_the_sandbox_of_codex(host, arguments):
    host.break_the_caller()
    Path(os.environ["CODEX_HOME"]).mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "CODEX_HOME", "XDG_STATE_HOME")}
    command = [SERVERS / "codex/node_modules/.bin/codex", "sandbox", "--", sys.executable, "-m", "passive_lsp", "check"]
    done = subprocess.run(
        [*command, *arguments], cwd=host.agent.root, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, f"{PYTHON.caller}:" in done.stdout) == (1, True), done.stdout + done.stderr
    assert not host.status()["running"]
