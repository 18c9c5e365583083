"""`install` trusts its project, and approves only the settings that a person at a terminal has said yes to."""

import os
import pty
import subprocess
import sys

import pytest

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.trust.record import Trust
from passive_lsp.languages import LANGUAGES

FILES = {"passive-lsp.toml": 'servers.ty.command = ["own"]'}
QUESTION = "Allow this?"

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("untrusted")]


def install(root, *flags, typed="y\n", terminal=("stdin", "stdout")):
    """Returns what it printed. The streams that are not on the terminal are pipes."""
    ours, theirs = pty.openpty()
    streams = {name: theirs if name in terminal else subprocess.PIPE for name in ("stdin", "stdout")}
    command = [sys.executable, "-m", "passive_lsp", "install", "claude", *flags]
    os.write(ours, typed.encode())
    piped = None if "stdin" in terminal else typed.encode()
    done = subprocess.run(
        command,
        cwd=root,
        check=True,
        stderr=theirs,
        stdout=streams["stdout"],
        **({"input": piped} if piped else {"stdin": theirs}),
    )
    os.write(theirs, b"\0")
    printed = b""
    while not printed.endswith(b"\0"):
        printed += os.read(ours, 2**16)
    os.close(ours)
    os.close(theirs)
    return (done.stdout or printed).decode()


def is_approved(root):
    return Catalog(root, LANGUAGES).permissions().has_project_servers


def test_a_person_is_asked_until_the_answer_is_yes(project):
    root = project(FILES).root
    printed = install(root, typed="\n")
    assert "ty: own" in printed
    assert QUESTION in printed
    assert not is_approved(root)
    assert QUESTION in install(root)
    assert is_approved(root)
    assert "ask to run" not in install(root)


@pytest.mark.parametrize(
    ("flags", "terminal"), [([], ["stdout"]), ([], ["stdin"]), (["--dry-run"], ["stdin", "stdout"])]
)
def test_nothing_is_approved_unasked(project, flags, terminal):
    root = project(FILES).root
    printed = install(root, *flags, terminal=terminal)
    assert QUESTION not in printed
    assert ("passive-lsp trust" in printed) == (not flags)
    assert not is_approved(root)


@pytest.mark.parametrize(("flags", "is_trusted"), [([], True), (["--dry-run"], False), (["--user"], False)])
def test_an_install_in_the_project_trusts_its_folder(project, flags, is_trusted):
    root = project().root
    install(root, *flags, terminal=[])
    assert Trust(root).is_trusted == is_trusted


def test_an_install_for_every_project_asks_about_this_one(project):
    root = project().root
    assert QUESTION in install(root, "--user")
    assert Trust(root).is_trusted
