import os
from pathlib import Path

import pytest

from tests.support.agent import SERVERS, Agent


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Keeps the user's own settings and environments out, and puts the real servers on PATH."""
    home = tmp_path_factory.mktemp("home")
    hosts = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", *hosts):
        monkeypatch.setenv(name, str(home / name.lower()))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{SERVERS / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CGO_ENABLED", "0")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture
def project(tmp_path: Path):
    """`project(files)` makes a repository, and returns an agent that has not started yet."""
    agents = []

    def make(files=(), **options):
        agents.append(Agent(tmp_path / f"project{len(agents) or ''}", dict(files), **options))
        return agents[-1]

    yield make
    for agent in agents:
        agent.close()
