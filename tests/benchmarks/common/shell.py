"""Where the benchmarks keep things, and how they run programs."""

import hashlib
import shlex
import shutil
import subprocess

from tests.support.install_servers import CACHE

HOME = CACHE / "benchmarks"


def run(*command, cwd=None, env=None, statuses=(0,)):
    """A status outside *statuses* is a failure: a checker that crashed must not pass for clean."""
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode not in statuses:
        line = shlex.join(map(str, command))
        raise RuntimeError(f"`{line}` ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def made_once(name, make):
    """A folder in the cache that `make(folder)` has filled. A failed attempt is made again."""
    folder = HOME / name
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        (folder / "complete").touch()
    return folder
