"""Which errors count as old, in cases that only the scripted server shows on demand."""


def test_an_old_error_that_an_edit_hid_for_a_while_is_not_surely_new(project):
    agent = project({"lib.x": "has other\n", "user.x": "needs thing\n"}).script("pull").warmed()
    agent.append("lib.x", "has thing\n")
    assert agent.turn() is None
    agent.replace("lib.x", "has thing\n", "")
    assert [(d.path, d.maybe_old) for d in agent.turn().diagnostics] == [("user.x", True)]
