"""Refactors a release of sqlparse (BSD licence; downloaded, and kept in the tests' cache), and runs its own tests."""

import shutil
import subprocess
import sys

import pytest

from passive_lsp.blocking import Workspace
from tests.benchmarks.common.downloads import sdist

pytestmark = pytest.mark.real


@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_its_tests_pass_after_a_rename_across_the_project(tmp_path, server):
    root = shutil.copytree(sdist("sqlparse==0.5.3"), tmp_path / "sqlparse")
    with Workspace(root, config={"use": [server]}) as workspace:
        tools = workspace.conversation().tools
        [found] = tools.symbols("sqlparse/exceptions.py").data["symbols"]
        answer = tools.rename(f"{found['path']}:{found['line']}:SQLParseError", "BadSql", apply=True)
    assert answer.data["broke"] == []
    assert len(answer.data["changes"][0]["files"]) >= 6
    assert "SQLParseError" not in (root / "sqlparse/formatter.py").read_text()
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests"], cwd=root, check=True)
