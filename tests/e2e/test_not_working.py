"""Real programs that are there, but cannot check anything."""

import os
import shutil
from pathlib import Path

from tests.support import samples
from tests.support.agent import SERVERS


def test_bash_without_shellcheck_is_not_clean(project, tmp_path, monkeypatch):
    programs = tmp_path / "programs"
    programs.mkdir()
    for name in ("node", "git", "bash"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{SERVERS / 'bash/node_modules/.bin'}")
    agent = project({"run.sh": "#!/bin/sh\n", "other.sh": "#!/bin/sh\n"}).use("bash-language-server")
    # The server complains only once, and then publishes an empty list for every text.
    for path in ("run.sh", "run.sh", "other.sh"):
        agent.append(path, "if then\n")
        [unchecked] = agent.turn().unchecked
        assert (unchecked.path, unchecked.pending) == (path, False)
        assert "not working" in unchecked.reason
        assert "shellcheck" in unchecked.reason.lower()
        assert agent.turn() is None


def test_a_rustup_shim_without_its_component_is_not_clean(project, tmp_path, monkeypatch):
    rustup = SERVERS / "rustup/bin/rustup"
    programs, home = tmp_path / "programs", tmp_path / "rustup"
    (home / "toolchains/bare/bin").mkdir(parents=True)
    programs.mkdir()
    (programs / "rust-analyzer").symlink_to(Path(rustup).resolve())
    (programs / "git").symlink_to(shutil.which("git"))
    for name, value in {"PATH": programs, "RUSTUP_HOME": home, "CARGO_HOME": home, "RUSTUP_TOOLCHAIN": "bare"}.items():
        monkeypatch.setenv(name, str(value))
    agent = project(samples.RUST.files).use("rust-analyzer")
    agent.append("src/feed.rs", samples.RUST.twin)
    [unchecked] = agent.turn().unchecked
    assert (unchecked.path, unchecked.pending) == ("src/feed.rs", False)
    assert "'rust-analyzer'" in unchecked.reason  # as rustup quotes it
