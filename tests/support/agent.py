"""A stand-in for an agent: it changes files on disk and takes turns through the public interface."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from passive_lsp.blocking import Workspace
from tests.support.platforms import HAS_GIT, WINDOWS

_CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
SERVERS = Path(os.environ.get("PASSIVE_LSP_TEST_CACHE") or _CACHE_HOME / "passive-lsp-tests")
SCRIPTED_SERVER = Path(__file__).parents[2] / "fixtures/scripted_server.py"
PATIENCE = 120  # seconds; every wait ends as soon as its condition holds
_NODE_MODULES = {"tsc": "ts7", "typescript-language-server": "ts5", "tsserver": "node_checks"}


def places(attachment):
    return sorted(f"{d.path}:{d.line}" for d in attachment.diagnostics) if attachment else []


def eventually(condition, seconds=30):
    """For states that nothing announces, such as another process being gone."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.02)
    return result


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Scripted:
    """Drives `fixtures/scripted_server.py`, which checks `.x` files."""

    def __init__(self, folder, *habits, **fields):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        command = [sys.executable, str(SCRIPTED_SERVER), str(folder), *habits]
        self.entry = {"command": command, "languages": {".x": "x"}, **fields}

    def hold(self):
        """The server stops before its next answer."""
        (self.folder / "hold").touch()

    def release(self):
        (self.folder / "hold").unlink()

    def received(self, method=None):
        log = self.folder / "log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [message for message in map(json.loads, lines) if method in (None, message.get("method"))]

    def pids(self):
        return [pid for start in self.received("started") for pid in start["pids"]]


class Agent:
    def __init__(self, root, files, *, git=True):
        self.root = root
        self._stack = ExitStack()
        for path, content in {".gitignore": ".venv\nnode_modules\ntarget\nignored*\n", **files}.items():
            self.write(path, content)
        if git and HAS_GIT:
            # Git packs a large first commit, and must not do so behind a measurement.
            self.sh("git init -q -b main && git add -A && git -c gc.autoDetach=false commit -qm start")

    def start(self, plugins=(), **config):
        self.workspace = self._stack.enter_context(Workspace(self.root, config=config, plugins=plugins))
        self.chat = self.workspace.conversation()
        return self

    def use(self, server, *, at=".", **config):
        """Start with one real server. With "tsserver" the project has only its compiler."""
        if WINDOWS and server not in ("ty", "ruff"):
            pytest.skip(f"{server} is not installed under Wine")
        if server in _NODE_MODULES:
            self.install_typescript(server, at)
        return self.start(use=["typescript-language-server" if server == "tsserver" else server], **config)

    def install_typescript(self, server, at="."):
        (self.root / at / "node_modules").symlink_to(SERVERS / _NODE_MODULES[server] / "node_modules")

    def make_venv(self, at="."):
        """Returns its site-packages."""
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.root / at / ".venv"], check=True)
        [packages] = self.root.glob(f"{at}/.venv/{'Lib' if WINDOWS else 'lib/*'}/site-packages")
        return packages

    def script(self, *habits, server=(), **config):
        """Start with the scripted server, which is then `self.server`."""
        self.server = Scripted(self.root.with_name(f"{self.root.name}-server"), *habits, **dict(server))
        return self.start(servers={"scripted": self.server.entry}, **config)

    def warmed(self):
        assert self.turn() is None
        return self

    def turn(self, wait=PATIENCE):
        return self.chat.before_turn(wait=wait)

    def stop(self):
        return self.chat.before_stop(wait=PATIENCE)

    def sees(self):
        """The places that the next turn names. Nothing may be left unchecked or in doubt."""
        attachment = self.turn()
        if attachment:
            assert not attachment.unchecked, attachment.text
            assert not any(d.maybe_old for d in attachment.diagnostics), attachment.text
        return places(attachment)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def replace(self, path, old, new):
        text = (self.root / path).read_bytes().decode()
        assert old in text
        self.write(path, text.replace(old, new, 1))

    def append(self, path, text):
        self.write(path, (self.root / path).read_bytes() + text.encode())

    def remove(self, *paths):
        for file in map(self.root.joinpath, paths):
            shutil.rmtree(file) if file.is_dir() else file.unlink()

    def sh(self, command):
        if not HAS_GIT and "git " in command:
            pytest.skip("git is not installed")
        if WINDOWS:
            pytest.skip("the test runs a POSIX shell command")
        subprocess.run(command, shell=True, cwd=self.root, check=True)

    def close(self):
        self._stack.close()
