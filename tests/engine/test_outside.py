"""An edit that the application reports outside the workspace."""


def test_a_path_outside_the_root_is_named_once_as_not_checked(project):
    agent = project({"a.x": ""}).script().warmed()
    outside = agent.root.parent / "elsewhere.x"
    outside.write_text("")
    agent.chat.edited("../elsewhere.x")
    told = agent.turn()
    assert [(item.path, item.pending) for item in told.unchecked] == [(str(outside), False)]
    assert f"Not checked: {outside} (it is outside the project)." in told.text
    assert agent.turn() is None and agent.stop() is None
