"""Nothing that a server does reaches the agent as an exception."""

from tests.support.agent import Scripted, places


def test_a_crash_loses_no_edit(project):
    agent = project({}).script("crash-once")
    agent.write("a.x", "error: survives\n")
    assert agent.sees() == ["a.x:1"]


def test_an_indented_error_with_a_mark_is_the_cause_of_an_exit(project):
    printed = "biome.json:1:12 deserialize\n\n  \u00d7 Found an unknown key.\n\nconfiguration\n\n  \u00d7 It exited."
    doomed = {"command": ["sh", "-c", 'echo "$0" >&2; exit 1', printed], "languages": {".x": "x"}}
    agent = project({}).start(servers={"doomed": doomed})
    agent.write("a.x", "fine\n")
    assert "(doomed exited with code 1: \u00d7 Found an unknown key" in agent.turn().text


def test_giving_up_is_said_once_with_the_last_words_and_spares_the_others(project, tmp_path):
    doomed = {"command": ["sh", "-c", "echo no licence >&2; exit 7"], "languages": {".x": "x"}}
    agent = project({}).start(servers={"doomed": doomed, "sound": Scripted(tmp_path / "server").entry})
    agent.write("a.x", "error: found\n")
    attachment = agent.turn()
    assert places(attachment) == ["a.x:1"]
    assert "Not checked: a.x (doomed exited with code 7: no licence)." in attachment.text
    agent.write("b.x", "fine\n")
    assert agent.turn() is None


def test_a_file_that_is_no_source_is_named_with_the_cause(project):
    agent = project({}).script()
    agent.write("huge.x", "error: generated\n" * 300_000)
    agent.write("wide.x", "error: unseen\n".encode("utf-16"))
    agent.sh("mkfifo pipe.x && ln -s loop.x loop.x && ln -s .. up")
    assert agent.turn().text.splitlines() == [
        "Diagnostics: Not checked: huge.x (larger than the limit of 4 MB).",
        "Not checked: wide.x (binary, or saved as UTF-16 rather than UTF-8).",
    ]
    assert agent.turn() is None


def test_a_file_that_fails_again_after_a_good_check_is_named_again(project):
    agent = project({}).script("pull", "moody", server={"reach": "file"}).warmed()
    agent.write("a.x", "fine\n")
    for _ in range(2):
        agent.append("a.x", "fine\n")
        assert agent.turn() is None
        (agent.server.folder / "garble").write_text("refuse")
        agent.append("a.x", "fine\n")
        assert [(item.path, item.pending) for item in agent.turn().unchecked] == [("a.x", False)]
