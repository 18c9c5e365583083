"""What a test needs of the system that it runs on."""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"
HAS_GIT = shutil.which("git") is not None

needs_git = pytest.mark.skipif(not HAS_GIT, reason="git is not installed")
windows_only = pytest.mark.skipif(not WINDOWS, reason="it tests what only Windows does: run `make windows`")
with tempfile.NamedTemporaryFile(suffix="a") as probe:
    IGNORES_CASE = Path(probe.name.removesuffix("a") + "A").exists()
ignoring_case = pytest.mark.skipif(not IGNORES_CASE, reason="the disk tells letter case apart: run `make macos`")
mac_only = pytest.mark.skipif(sys.platform != "darwin", reason="it tests what only macOS does: run `make macos`")


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


def needs_program(name):
    """For real servers other than ty and ruff. `make test` installs them all, so only Windows may skip."""
    return pytest.mark.skipif(WINDOWS and not shutil.which(name), reason=f"{name} is not installed under Wine")
