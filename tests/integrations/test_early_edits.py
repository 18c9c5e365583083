"""Edits that come before a daemon knows the conversation."""

import os
import subprocess
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from passive_lsp.hosts import unawaited_start
from passive_lsp.hosts.folders.replacements import replacements
from passive_lsp.system import file_times

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch\n"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("apply_patch", {"command": PATCH}),
        ("apply_patch", {"input": PATCH}),
        ("ApplyPatch", {"input": PATCH}),
        ("editor", {"path": "a.py", "old_text": "old\n", "new_text": "new\n"}),
    ],
)
def test_what_an_edit_replaced_is_known(tmp_path, tool, arguments):
    found = replacements({"cwd": str(tmp_path), "tool_name": tool, "tool_input": arguments})
    assert list(found.values()) == [[["old\n", "new\n"]]]


def test_on_windows_an_edit_of_an_old_file_overtakes_the_start(tmp_path, monkeypatch):
    """There `st_ctime` is a file's birth, and only `st_mtime` shows the edit."""
    monkeypatch.setattr(file_times, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(unawaited_start, "DaemonClient", MagicMock())
    monkeypatch.setattr(unawaited_start, "_RECENT_SECONDS", 0)
    (file := tmp_path / "a.py").touch()
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert unawaited_start.launch(str(tmp_path), [], 1)
    os.utime(file, (time.time() + 600,) * 2)
    assert not unawaited_start.launch(str(tmp_path), [], 1)
