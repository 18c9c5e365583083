"""What a test needs of the system that it runs on."""

import shutil
import sys

import pytest

WINDOWS = sys.platform == "win32"
HAS_GIT = shutil.which("git") is not None

needs_git = pytest.mark.skipif(not HAS_GIT, reason="git is not installed")
windows_only = pytest.mark.skipif(not WINDOWS, reason="it tests what only Windows does: run `make windows`")


def not_on_windows(reason):
    return pytest.mark.skipif(WINDOWS, reason=reason)


def needs_program(name):
    """For real servers other than ty and ruff. `make test` installs them all, so only Windows may skip."""
    return pytest.mark.skipif(WINDOWS and not shutil.which(name), reason=f"{name} is not installed under Wine")
