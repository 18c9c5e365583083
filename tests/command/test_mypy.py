"""Projects that configure mypy, checked by the real one."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from passive_lsp.catalog.trust.record import Trust
from passive_lsp.languages.python.mypy_targets import MypySettings, configured_targets, guessed_targets
from tests.support.agent import Scripted, places

pytestmark = pytest.mark.real

FEED = "def feed(weight: int) -> int:\n    return weight\n"
KEEPER = "from zoo.feed import feed\n\nfeed(80)\n"
ZOO = {"zoo/__init__.py": "", "zoo/feed.py": FEED, "zoo/keeper.py": KEEPER, "zoo/old.py": "age: int = ''\n"}
STRICT = {"mypy.ini": "[mypy]\nstrict = True\n"}
WIDEN = "zoo/feed.py", "weight: int", "weight: int, age: int"


def heard(attachment):
    return [(d.source.lower(), d.path, d.line) for d in attachment.diagnostics] if attachment else []


@pytest.fixture
def hidden_mypy(monkeypatch, tmp_path):
    """Leaves ty as the only program beside this package. Returns a function that installs mypy."""
    scripts, folder = sysconfig.get_path("scripts"), tmp_path / "programs"
    folder.mkdir()
    (folder / "ty").symlink_to(f"{scripts}/ty")
    others = [entry for entry in os.get_exec_path() if not Path(entry, "mypy").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), *others]))
    monkeypatch.setattr(sysconfig, "get_path", lambda *_: str(folder))
    return folder / "mypy", f"{scripts}/mypy"


@pytest.mark.parametrize("warm", [True, False], ids=["warm", "cold"])
def test_the_model_hears_what_mypy_says_and_nothing_else(project, warm):
    settings = (
        "[mypy]\nstrict = True\npretty = True\njunit_xml = out.xml\ncache_dir = cache\nlinecount_report = lines\n"
    )
    agent = project(ZOO | {"setup.cfg": settings if warm else "[mypy]\nstrict = True\n"}).start(warm=warm).warmed()
    agent.replace(*WIDEN)
    agent.append("zoo/old.py", "from zoo.feed import feed\nfeed()  # type: ignore[call-arg]\ndef wash(cage): ...\n")
    expected = [("mypy", "zoo/old.py", 4), ("mypy", "zoo/keeper.py", 3)]
    assert sorted(heard(agent.turn())) == sorted(heard(agent.stop())) == sorted(expected)
    assert "zoo/keeper.py:3" in agent.chat.tools.references("zoo/feed.py:1:5").text
    assert "ty(" not in agent.chat.tools.check(["zoo"]).text
    status = subprocess.check_output(["git", "status", "--porcelain", "--ignored"], cwd=agent.root, text=True)
    assert status == " M zoo/feed.py\n M zoo/old.py\n"


@pytest.mark.parametrize("module", ["hay", "ignored_hay"])
def test_edits_that_keep_a_files_size_and_second_are_seen(project, module):
    files = {f"zoo/{module}.py": "bales = 1\n", "zoo/keeper.py": f"from zoo.{module} import bales\n\nbales + 1\n"}
    agent = project(ZOO | STRICT | files).start().warmed()
    for value, expected in [("''", ["zoo/keeper.py:3"]), ("80", []), ("{}", ["zoo/keeper.py:3"])]:
        agent.write(f"zoo/{module}.py", f"bales = {value}  # type: ignore[var-annotated, unused-ignore]\n")
        os.utime(agent.root / f"zoo/{module}.py", (10**9, 10**9))
        assert agent.sees() == expected


def test_without_files_only_the_packages_hold_a_stop_and_nothing_beside_them_blocks_mypy(project):
    beside = {
        "tests/test_feed.py": KEEPER,
        "tests/a/conftest.py": "",
        "tests/b/conftest.py": "",
        "docs/py2.py": "print 1",
    }
    agent = project(ZOO | STRICT | beside | {"examples/json.py": ""}).start().warmed()
    agent.replace(*WIDEN)
    assert agent.sees() == ["tests/test_feed.py:3", "zoo/keeper.py:3"]
    assert places(agent.stop()) == ["zoo/keeper.py:3"]


def test_files_says_what_is_checked_and_holds_a_stop(project):
    settings = {"pyproject.toml": '[tool.mypy]\nfiles = ["zoo", "tests"]\n', "tests/test_feed.py": KEEPER}
    agent = project(ZOO | settings).start().warmed()
    agent.replace(*WIDEN)
    agent.write("tools/tally.py", f"{KEEPER}print(nowhere)\n")
    attachment = agent.turn()
    assert sorted(heard(attachment)) == [
        ("mypy", "tests/test_feed.py", 3),
        ("mypy", "zoo/keeper.py", 3),
        ("ty", "tools/tally.py", 4),
    ]
    assert [(item.path, item.reason) for item in attachment.unchecked] == [
        ("tools/tally.py", "mypy's own settings leave it out")
    ]
    assert places(agent.stop()) == ["tests/test_feed.py:3", "zoo/keeper.py:3"]


def test_a_syntax_error_leaves_the_other_files_unchecked_and_fixes_nothing(project):
    agent = project(ZOO | STRICT).start().warmed()
    agent.replace(*WIDEN)
    assert agent.sees() == ["zoo/keeper.py:3"]
    agent.write("zoo/gate.py", "width = = 3\n")
    attachment = agent.turn()
    assert (set(heard(attachment)), attachment.fixed) == ({("mypy", "zoo/gate.py", 1)}, 0)
    assert "stopped at zoo/gate.py:1" in attachment.text
    agent.sh("rm zoo/gate.py")
    assert agent.turn().fixed == 1
    assert (places(agent.stop()), agent.chat.unchecked()) == (["zoo/keeper.py:3"], [])


def test_errors_behind_an_old_syntax_error_hold_no_stop(project):
    agent = project(ZOO | STRICT | {"zoo/gate.py": "width: int = ''\ndef shut(:\n"}).start().warmed()
    agent.write("zoo/gate.py", "width: int = ''\n")
    assert agent.stop() is None


def test_ty_speaks_while_mypy_is_slow_and_is_not_echoed(project, hidden_mypy, tmp_path):
    wrapper, real = hidden_mypy
    wrapper.write_text(f'#!/bin/sh\nwhile [ -e {tmp_path}/hold ]; do sleep 0.1; done\nexec {real} "$@"\n')
    wrapper.chmod(0o755)
    agent = project(ZOO | STRICT).start().warmed()
    (tmp_path / "hold").touch()
    agent.append("zoo/keeper.py", "print(nowhere)\nfeed('hay')\n")
    while not (attachment := agent.turn(wait=0.2)).diagnostics:
        assert attachment.unchecked[0].pending
    assert heard(attachment) == [("ty", "zoo/keeper.py", 4)]
    assert agent.chat.before_stop(wait=0.2) is None
    (tmp_path / "hold").unlink()
    attachment = agent.turn()
    assert (heard(attachment), attachment.fixed) == ([("mypy", "zoo/keeper.py", 5)], 0)
    assert heard(agent.stop()) == [("mypy", "zoo/keeper.py", 4), ("mypy", "zoo/keeper.py", 5)]
    agent.write("zoo/keeper.py", KEEPER)
    assert agent.turn().fixed == 2


def test_without_mypy_the_model_is_told_so_and_nothing_contradicts_it(project, hidden_mypy):
    agent = project(ZOO | STRICT).start().warmed()
    agent.make_venv()
    agent.replace(*WIDEN)
    silenced = "feed()  # type: ignore[call-arg]\nage = 1\nage = ''  # type: ignore\n"
    agent.write("zoo/gate.py", f"from zoo.feed import feed\n{silenced}")
    attachment = agent.turn()
    assert heard(attachment) == [("ty", "zoo/keeper.py", 3)]
    assert "mypy is not installed" in attachment.text


def test_mypy_and_pyright_both_speak_but_not_of_one_mistake(project):
    agent = project(ZOO | STRICT | {"pyrightconfig.json": "{}"}).start().warmed()
    agent.replace(*WIDEN)
    agent.write("zoo/gate.py", "def shut(gate): ...\nif hash(1):\n    key = 1\nprint(key)\n")
    expected = [("mypy", "zoo/gate.py", 1), ("mypy", "zoo/keeper.py", 3), ("pyright", "zoo/gate.py", 4)]
    assert sorted(heard(agent.turn())) == sorted(heard(agent.stop())) == expected


def test_plugins_run_once_the_folder_is_trusted(project, tmp_path, untrusted):
    plugin = f"import mypy.plugin\nopen('{tmp_path}/ran', 'w')\ndef plugin(version): return mypy.plugin.Plugin\n"
    agent = project(ZOO | {"mypy.ini": "[mypy]\nfiles = zoo\nPlugins = hook.py\n", "hook.py": plugin}).start()
    agent.append("zoo/keeper.py", "feed('hay')\n")
    assert "mypy is not run, since it can run the project's own code" in agent.turn().text
    assert not (tmp_path / "ran").exists()
    Trust(agent.root).trust_folder()
    assert heard(agent.stop()) == [("mypy", "zoo/keeper.py", 4)]
    assert (tmp_path / "ran").exists()


def test_the_projects_environment_is_used(project):
    agent = project(ZOO | STRICT)
    hay = agent.make_venv() / "hay"
    agent.write(hay / "py.typed", "")
    agent.write(hay / "__init__.py", "bales: str\n")
    agent.start().append("zoo/keeper.py", "import hay\nfeed(hay.bales)\n")
    assert agent.sees() == ["zoo/keeper.py:5"]


def test_a_language_server_may_still_be_named_mypy(project, tmp_path):
    agent = project().start(servers={"mypy": Scripted(tmp_path / "server", "pull").entry})
    agent.write("a.x", "error: new\n")
    assert agent.sees() == ["a.x:1"]


@pytest.mark.parametrize(
    ("own", "others"),
    [
        ("src/zoo/__init__.py src/zoo/tools/rake.py src/gate.py", "setup.py tests/__init__.py src/zoo/test_feed.py"),
        ("app/main.py gate.py", "docs/conf.py conftest.py"),
        ("libs/zoo/__init__.py libs/zoo/pens/lion.py", "manage.py examples/demo/__init__.py"),
    ],
)
def test_which_files_are_the_projects_own(tmp_path, own, others):
    targets = guessed_targets(MypySettings.read(tmp_path), {*own.split(), *others.split()}, [])
    assert (set(targets.own), set(targets.others)) == (set(own.split()), set(others.split()))


def test_which_files_the_settings_leave_out(tmp_path):
    (tmp_path / ".mypy.ini").write_bytes(b"[mypy]\r\nfiles = zoo/,\r\n  bin/*.py\r\nexclude = /old/$\r\n")
    checked, left = {"zoo/a.py", "zoo/b.pyi", "bin/c.py"}, {"zoo/b.py", "zoo/old/d.py", "zoo/.e/f.py", "g.py"}
    assert configured_targets(MypySettings.read(tmp_path), checked | left).left_out.keys() == left


def test_the_default_checker_beside_it_is_asked_only_about_edited_files(project):
    with capture_logs() as events:
        agent = project(ZOO | STRICT).start().warmed()
        agent.replace(*WIDEN)
        assert heard(agent.turn()) == heard(agent.stop()) == [("mypy", "zoo/keeper.py", 3)]
    published = (e for e in events if e["event"] == "diagnostics.published" and e["server"] == "ty")
    assert {event["path"] for event in published} == {"zoo/feed.py"}


@pytest.mark.parametrize("top", ["", "src/"])
def test_a_package_inside_a_namespace_package(project, top):
    files = {f"{top}park/{name}": text for name, text in ZOO.items() if name != "zoo/keeper.py"}
    files |= {f"{top}lone.py": "", "tests/test_feed.py": ""}
    agent = project(files | STRICT).start().warmed()
    agent.write(f"{top}park/zoo/keeper.py", KEEPER.replace("zoo.", "park.zoo."))
    assert agent.turn() is None
    assert agent.stop() is None
    agent.replace(f"{top}park/zoo/feed.py", *WIDEN[1:])
    assert heard(agent.stop()) == [("mypy", f"{top}park/zoo/keeper.py", 3)]
