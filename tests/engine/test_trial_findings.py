"""What the trials in `tests/stress/` found, each made to happen on purpose."""

from tests.support.agent import eventually


def test_a_result_overtaken_by_the_next_edit_is_still_pending(project):
    agent = project({"a.x": "fine\n", "b.x": "fine\n"}).script("pull").warmed()
    agent.write("a.x", "error: untold\n")
    agent.chat.edited("a.x")
    eventually(agent.chat.standing)
    agent.server.hold()
    agent.write("b.x", "still fine\n")
    assert {item.path for item in agent.turn(wait=0).unchecked if item.pending} == {"a.x", "b.x"}
    agent.server.release()
    assert agent.sees() == ["a.x:1"]


def test_an_old_error_that_an_edit_hid_for_a_while_is_not_surely_new(project):
    agent = project({"lib.x": "has other\n", "user.x": "needs thing\n"}).script("pull").warmed()
    agent.append("lib.x", "has thing\n")
    assert agent.turn() is None
    agent.replace("lib.x", "has thing\n", "")
    assert [(d.path, d.maybe_old) for d in agent.turn().diagnostics] == [("user.x", True)]


def test_a_file_that_fails_again_after_a_good_check_is_named_again(project):
    agent = project({}).script("pull", "moody", server={"reach": "file"}).warmed()
    agent.write("a.x", "fine\n")
    for _ in range(2):
        agent.append("a.x", "fine\n")
        assert agent.turn() is None
        (agent.server.folder / "garble").write_text("refuse")
        agent.append("a.x", "fine\n")
        assert [(item.path, item.pending) for item in agent.turn().unchecked] == [("a.x", False)]


def test_a_publish_from_before_another_files_edit_proves_nothing(project):
    agent = project({"lib.x": "has thing\n", "user.x": "needs thing\n"})
    agent.script("reads-shown", server={"proof": "publish", "rewind": "project"}).warmed()
    agent.append("lib.x", "fine\n")
    assert agent.turn() is None
    agent.server.hold()
    heard = agent.server.received()
    agent.append("user.x", "so is this\n")
    agent.turn(wait=0)
    eventually(lambda: agent.server.received() != heard)
    agent.replace("lib.x", "has thing\n", "")
    agent.turn(wait=0)
    agent.server.release()
    assert agent.sees() == ["user.x:1"]
