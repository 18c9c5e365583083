import json
import os

import pytest


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home/data"))
    for name in [name for name in os.environ if name.startswith("CLAUDE_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    return tmp_path / "project"


@pytest.fixture
def write(tmp_path):
    """Writes text as it is and anything else as JSON."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


@pytest.fixture
def entry():
    return lambda command="serve", **fields: {
        "command": command,
        "extensionToLanguage": {".x": "x"},
        **fields,
    }
