"""An environment that came with an archive waits for trust, and one that the user made does not."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from passive_lsp.catalog.router import Router
from passive_lsp.catalog.trust import unpacked, unpacked_in_one_go
from passive_lsp.system import file_times
from passive_lsp.system.file_times import SECOND, FileTimes, times_of

SYSTEM_PATH = os.environ["PATH"]
TY, TSC = ".venv/bin/ty", "node_modules/.bin/tsc"
COMMIT = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.org commit -qm start"
KEEPING_TIMES = {
    "tar": "tar c . | tar x -C ../project",
    "tar without folders": "find . ! -type d | tar c -T - | tar x -C ../project",
    "cp": "cp -a . ../project",
}
LOSING_TIMES = {"tar": "tar c . | tar xm -C ../project", "cp": "cp -R . ../project"}


def sh(folder, command):
    subprocess.run(command, shell=True, cwd=folder, check=True, env=os.environ | {"PATH": SYSTEM_PATH})


def install(machine, at="."):
    sh((machine.root / at).resolve(), f"{sys.executable} -m venv --without-pip .venv")
    machine.install("ty", folder=f"{at}/.venv/bin").install("tsc", folder=f"{at}/node_modules/typescript/bin")
    machine.write({f"{at}/node_modules/typescript/package.json": "{}"})
    sh(machine.root / at, "mkdir node_modules/.bin && ln -s ../typescript/bin/tsc node_modules/.bin")


def sources(machine, at="."):
    files = {"a.py": "", "a.ts": "", "src/b.py": "", ".gitignore": ".venv\nnode_modules\n"}
    return machine.write({f"{at}/{name}": text for name, text in files.items()})


def backdate(path):
    os.utime(path, (1e9, 1e9), follow_symlinks=False)


def in_use(machine, **config):
    """The project's own programs that would be run."""
    servers = [one for path in ("a.py", "a.ts") for one in machine.route(path, **config).resolved_servers]
    return [name for name in (TY, TSC) if any(one.server.command[0].endswith(name) for one in servers)]


@pytest.fixture
def packed(machine):
    """The archive's maker has the project in `../origin`."""
    install(sources(machine, "../origin"), "../origin")
    return machine.root.parent / "origin"


@pytest.fixture
def by_pace(machine, monkeypatch):
    """However busy this machine is, no pause in the test is then long enough for an installer."""
    if times_of(machine.root).born is None:
        pytest.skip("this file system records no birth times")
    monkeypatch.setattr(unpacked_in_one_go, "LONGEST_PAUSE", 60 * SECOND)


@pytest.mark.parametrize("git", [False, True])
@pytest.mark.parametrize("way", KEEPING_TIMES)
def test_an_archive_s_programs_wait_for_trust(machine, packed, way, git):
    sh(packed, f"{COMMIT if git else 'true'} && find . -exec touch -h -t 202001010000 {{}} + && {KEEPING_TIMES[way]}")
    machine.write({"a.py": "edited = 1", "a.ts": "// edited"})
    assert in_use(machine) == []
    machine.check_program("a.py", "../beside/ty")
    assert f"{TY} came with an unpacked archive or a copy" in machine.route("a.py").notes[0]
    assert ".venv" not in repr(machine.resolved("a.py").server.env)
    assert in_use(machine.approve()) == [TY, TSC]


def test_times_in_the_future_hide_nothing(machine, packed):
    sh(packed, "find . -exec touch -h -t 209001010000 {} + && cp -a . ../project")
    assert in_use(machine) == []


@pytest.mark.usefixtures("by_pace")
class TestWithoutTimes:
    @pytest.mark.parametrize(
        ("before", "after"),
        [("true", "true"), (COMMIT, "true"), ("true", COMMIT)],
        ids=["no git", "packed git", "later git"],
    )
    @pytest.mark.parametrize("way", LOSING_TIMES)
    def test_an_archive_s_programs_wait_for_trust(self, machine, packed, way, before, after):
        sh(packed, before)
        self.pause()
        sh(packed, LOSING_TIMES[way])
        self.pause()
        sh(machine.root, after)
        assert in_use(machine) == []

    def test_git_status_changes_nothing(self, machine, packed):
        old = "export GIT_COMMITTER_DATE=2020-01-01T00:00:00"
        sh(packed, f"{old}; {COMMIT} && tar c .git a.* .venv node_modules | tar xm -C ../project")
        sh(machine.root, "git status")
        assert in_use(machine) == []

    def test_an_installation_straight_after_a_checkout_is_the_user_s(self, machine):
        sh(sources(machine, "../origin").root, f"cd ../origin && {COMMIT} && git clone -q . ../project")
        install(machine)
        assert in_use(machine) == [TY, TSC]

    def test_without_git_a_recorded_place_or_a_link_to_a_cache_tells(self, machine):
        install(sources(machine))
        os.link(machine.root / "node_modules/typescript/bin/tsc", machine.root.parent / "cached")
        assert in_use(machine) == [TY, TSC]

    def test_a_project_may_be_moved(self, machine, monkeypatch):
        monkeypatch.setattr(unpacked_in_one_go, "LONGEST_PAUSE", SECOND // 50)
        sources(machine, "../origin")
        self.pause()
        install(machine, "../origin")
        machine.root.rmdir()
        (machine.root.parent / "origin").rename(machine.root)
        assert unpacked.unpacked_installation(machine.root, machine.root / TY) is None

    @staticmethod
    def pause():
        """The clock of a file system moves in steps of up to 10 ms, so a pause is what is being set up."""
        time.sleep(0.04)


def test_an_environment_that_is_made_anew_counts_from_the_next_turn(machine, packed):
    backdate(packed / ".venv/pyvenv.cfg")
    sh(packed, "cp -a . ../project")
    router = Router(machine.catalog())
    assert router.route("a.py").resolved_servers[0].environment is None
    sh(machine.root, "rm -r .venv node_modules")
    install(machine)
    assert router.refresh([])
    assert router.route("a.py").resolved_servers[0].environment.prefix == machine.root / ".venv"


def test_making_an_environment_over_an_unpacked_one_does_not_approve_its_programs(machine, packed):
    backdate(packed / TY)
    sh(packed, f"cp -a . ../project && {sys.executable} -m venv --without-pip ../project/.venv")
    assert TY not in in_use(machine)


@pytest.mark.parametrize(
    ("record", "programs"), [("node_modules/.yarn-integrity", [TY, TSC]), ("node_modules/.package-lock.json", [TY])]
)
def test_only_an_installer_that_copies_times_explains_an_old_file(machine, record, programs):
    install(sources(machine))
    backdate(machine.root / "node_modules/typescript/bin/tsc")
    assert in_use(machine.write({record: ""})) == programs


def test_a_change_of_mode_is_no_unpacking(machine):
    install(sources(machine))
    sh(machine.root, "chmod -R go-w .")
    assert in_use(machine) == [TY, TSC]


@pytest.mark.parametrize("command", ["cp -a $0/.venv $0/node_modules .", "ln -s $0/.venv $0/node_modules ."])
@pytest.mark.parametrize("origin", ["../origin", "$PWD/../origin"])
def test_a_worktree_may_borrow_an_installation(machine, packed, command, origin):
    sh(packed, f"{COMMIT} && git worktree add -q ../project && cd ../project && {command.replace('$0', origin)}")
    assert in_use(machine) == [TY, TSC]


def test_an_archive_s_link_cannot_pass_off_another_program(machine, packed):
    sh(packed, f"ln -sf {shutil.which('git')} {TSC} && touch -h -t 202001010000 {TSC} && cp -a . ../project")
    assert TSC not in in_use(machine)


def test_the_user_may_choose_an_unpacked_environment_but_the_project_may_not(machine, packed, monkeypatch):
    backdate(packed / ".venv/pyvenv.cfg")
    sh(packed, "cp -a . ../project")
    assert TY not in in_use(machine.write({"passive-lsp.toml": 'python = ".venv"'}))
    assert TY in in_use(machine, python=".venv")
    monkeypatch.setenv("VIRTUAL_ENV", str(machine.root / ".venv"))
    assert TY in in_use(machine)


def test_an_unpacked_file_cannot_name_an_environment_elsewhere(machine, packed):
    machine.write({".pdm-python": str(packed / ".venv/bin/python"), "pyproject.toml": ""})
    assert machine.resolved("a.py").environment is not None
    backdate(machine.root / ".pdm-python")
    assert machine.resolved("a.py").environment is None


def test_what_is_older_than_the_root_folder_came_with_the_container_s_image(machine, packed, monkeypatch):
    sh(packed, "cp -a . ../project")
    top = packed.parents[-1]
    if top.stat().st_dev != packed.stat().st_dev:
        pytest.skip("the temporary folder is not on the root file system")
    began = FileTimes(time.time_ns(), 0, 0)
    monkeypatch.setattr(unpacked, "times_of", lambda path: began if path == top else times_of(path))
    assert in_use(machine) == [TY, TSC]


def test_without_birth_times_the_time_of_the_last_change_tells(machine, packed, monkeypatch):
    monkeypatch.setattr(file_times, "_statx", None)
    assert unpacked.unpacked_installation(packed, packed / TY) is None
    sh(packed, "find . -exec touch -h -t 202001010000 {} + && cp -a . ../project")
    assert in_use(machine) == []
