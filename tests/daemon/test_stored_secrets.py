"""The state folder holds no text of an ignored file, unless an edit tool has named it. All secrets are made up."""

import pytest

from passive_lsp.daemon.stop import stop
from tests.support.agent import eventually
from tests.support.samples import PYTHON

APP = "import ignored_settings\n\n\ndef connect(key: str) -> None: ...\n\n\nconnect(ignored_settings.KEY)\n"
SETTINGS = "ignored_settings.py"
SHELL = {"tool_calls": [{"tool_name": "Bash", "tool_input": {"command": "make"}}]}
READ = {"tool_calls": [{"tool_name": "Read", "tool_input": {"file_path": "app.py"}}]}


def texts(number):
    """The marks are in comments and keys, where only a stored text would have them."""
    return {
        SETTINGS: f"# MARK\nKEY = 'zq81-{number}'\n",
        "ignored/credentials.json": f'{{"MARK": {number}}}\n',
        "ignored.tfvars": f"MARK = {number}\n",
        "ty.toml": f"# MARK {number}\n",
    }


def write(host, files):
    for path, text in files.items():
        host.agent.write(path, text)


def edit(host, path, old, new):
    host.agent.replace(path, old, new)
    return host.after_tool(tool_calls=[{"tool_name": "Edit", "tool_input": {"file_path": str(host.agent.root / path)}}])


def leaks(host):
    stop(host.agent.root)
    files = [file for file in host.state.rglob("*") if file.is_file()]
    assert any(file.parent.name == "conversations" for file in files)
    return [data for data in (file.read_bytes() for file in files) if b"MARK" in data or b"zq81" in data]


@pytest.fixture
def host(host):
    write(host, {"app.py": APP, **texts(0)})
    host.agent.append(".gitignore", "ty.toml\n")
    return host


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("author", ["person", "build", "unknown"])
def test_whoever_changes_them_and_however_often_the_daemon_ends(host, author, has_git):
    if not has_git:
        host.agent.remove(".git")
    host.start()
    for number in (1, 2):
        host.hook("Stop") if author == "person" else host.hook("UserPromptSubmit")
        write(host, texts(number))
        if author == "person":
            host.hook("UserPromptSubmit")
        else:
            host.after_tool(**(SHELL if author == "build" else READ))
        assert leaks(host) == []
    told = edit(host, "app.py", "key: str", "key: bytes")
    assert "1 new error" in told and "app.py:7" in told and "<hidden>" in told
    held = str(host.hook("Stop"))
    assert "app.py:7" in held and "attic.py" not in held
    assert leaks(host) == []


def test_a_file_that_is_ignored_later_leaves_the_conversation(host):
    host.agent.write("late.py", "# MARK\n")
    host.start()
    host.agent.append(".gitignore", "late.py\n")
    host.hook("UserPromptSubmit")
    stop(host.agent.root)
    host.hook("UserPromptSubmit")
    assert leaks(host) == []


def test_a_file_that_the_agent_has_edited_keeps_its_past(host):
    host.agent.append(SETTINGS, "old = nowhere\n")
    host.start()
    assert "ignored_settings.py:3" in edit(host, SETTINGS, "old =", "new = missing\nold =")
    stop(host.agent.root)
    host.hook("SessionStart", source="resume")
    stop(host.agent.root)
    held = str(host.hook("Stop"))
    assert "missing" in held and "nowhere" not in held


@pytest.mark.parametrize("is_seen", [True, False])
@pytest.mark.parametrize("has_built", [True, False])
def test_what_a_person_breaks_through_an_ignored_file_holds_no_stop_after_a_restart(host, is_seen, has_built):
    host.start()
    eventually(lambda: [server["state"] for server in host.status()["servers"]] == ["ready"])
    if has_built:
        write(host, texts(1))
        host.after_tool(**SHELL)
    edit(host, "attic.py", "# top", "# Mine.")
    assert host.hook("Stop") == {}
    if not is_seen:
        stop(host.agent.root)
    host.agent.write(SETTINGS, "# MARK\nKEY = 1\n")
    if is_seen:
        host.run("check", "keeper.py")
        stop(host.agent.root)
    host.hook("UserPromptSubmit")
    edit(host, PYTHON.library, *PYTHON.widen)
    held = str(host.hook("Stop"))
    assert PYTHON.caller in held and "app.py" not in held
    assert leaks(host) == []
