import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.settings import user_file
from passive_lsp.languages import LANGUAGES
from tests.support.platforms import HAS_GIT, WINDOWS

_LEADS_TO_ENVIRONMENTS = re.compile("VIRTUAL_ENV|UV_PROJ|CONDA|MAMBA|POETRY|PDM|HATCH|PIPENV|WORKON|XDG_(CACHE|DATA)")


def as_program(name):
    """npm's launchers on Windows are `.cmd` files."""
    return f"{name}.cmd" if WINDOWS and not Path(name).suffix else name


class Machine:
    """A project, a PATH (`../path`) and the folder beside the package (`../beside`). Programs are never run."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def configure_user(self, text):
        return self.write({user_file(): text})

    def install(self, *programs, folder="../path"):
        for program in map(as_program, programs):
            self.write({f"{folder}/{program}": "#!/bin/sh\n"})
            (self.root / folder / program).chmod(0o755)
        return self

    def track(self):
        if not HAS_GIT:
            pytest.skip("git is not installed")
        for command in (["init"], ["add", "--force", "."]):
            subprocess.run(["git", *command], cwd=self.root, check=True, capture_output=True)
        return self

    def approve(self):
        catalog = self.catalog()
        catalog.trust.approve(catalog.requests())
        return self

    def catalog(self, **config):
        return Catalog(self.root, LANGUAGES, config)

    def route(self, path, **config):
        return Router(self.catalog(**config)).route(path)

    def resolved(self, path, **config):
        (resolved,) = self.route(path, **config).resolved_servers
        return resolved

    def check_servers(self, path, *keys, **config):
        route = self.route(path, **config)
        assert [resolved.key for resolved in route.resolved_servers] == list(keys)
        return route

    def check_program(self, path, program):
        assert self.resolved(path).server.command[0] == str((self.root / as_program(program)).resolve())


@pytest.fixture
def machine(tmp_path, monkeypatch):
    for name in ("project", "path"):
        (tmp_path / name).mkdir()
    if HAS_GIT:
        (tmp_path / "path/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    for name in list(filter(_LEADS_TO_ENVIRONMENTS.match, os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setattr(sysconfig, "get_path", lambda *_: str(tmp_path / "beside"))
    return Machine(tmp_path / "project").install("ty", folder="../beside")
