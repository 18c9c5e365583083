import os
import sysconfig

import pytest

from tests.support.agent import SERVERS


@pytest.fixture
def declared_tools(isolated, monkeypatch):
    """Puts the declared tools on PATH, except those of Node, which a project installs itself."""
    folders = [
        SERVERS / "python_checks/bin",
        SERVERS / "native_checks/env/bin",
        SERVERS / "go/env/bin",
        sysconfig.get_path("scripts"),
    ]
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    monkeypatch.setenv("PRE_COMMIT_HOME", os.devnull)
