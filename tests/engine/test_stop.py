"""A stop is held only on the word of a new server, and what it could not settle can be asked for."""

import pytest

from passive_lsp.source import ServerTimeout
from tests.support.agent import places


@pytest.mark.real
def test_a_finding_that_a_new_server_does_not_repeat_holds_no_stop(project, tmp_path):
    """The library lies where no scan looks: outside the project, behind a search path of the checker's."""
    (tmp_path / "far").mkdir()
    (tmp_path / "far/stock.py").write_text("A = 1\n")
    agent = project({"ty.toml": f'environment.extra-paths = ["{tmp_path}/far"]\n', "main.py": "from stock import A\n"})
    agent.use("ty").warmed().write("main.py", "from stock import B, C\n")
    assert len(agent.turn().diagnostics) == 2
    (tmp_path / "far/stock.py").write_text("B = 1\n")
    assert ["`C`" in d.message for d in agent.stop().diagnostics] == [True]


@pytest.mark.parametrize(
    ("text", "has_run_command", "starts"), [("error: real\n", True, 2), ("error: real\n", False, 1), ("ok\n", True, 1)]
)
async def test_the_server_is_restarted_only_to_hold_a_stop_after_a_command(faked, text, has_run_command, starts):
    fake = await faked({})
    fake.agent.write("a.x", text)
    told = places(await fake.turn())
    if has_run_command:
        fake.conversation.mark_command_run()
    assert places(await fake.stop()) == told
    assert fake.server.starts == starts


async def test_a_finding_that_cannot_be_confirmed_in_time_holds_nothing_and_is_listed(faked):
    fake = await faked({"lib.x": "tax = has tax\n", "use.x": "needs tax\n"})
    fake.agent.write("lib.x", "tax = gone\n")
    assert places(await fake.turn()) == ["use.x:1"]
    fake.conversation.mark_command_run()
    fake.server.may_answer.clear()
    assert await fake.conversation.draft_stop(0.2) is None
    assert [(item.path, item.pending) for item in fake.conversation.unchecked()] == [("lib.x", True), ("use.x", True)]
    fake.server.may_answer.set()
    assert places(await fake.stop()) == ["use.x:1"]
    assert fake.conversation.unchecked() == []


async def test_a_sweep_that_fails_at_the_stop_is_not_taken_for_clean(faked):
    fake = await faked({"a.x": "fine\n"}, {"sweep": "each"})
    fake.server.failures = [None, *[ServerTimeout("gave no answer")] * 5]
    fake.agent.append("a.x", "more\n")
    assert await fake.stop() is None
    [item] = fake.conversation.unchecked()
    assert (item.path, item.pending) == ("a.x", False) and "fake gave no answer" in item.reason


def test_a_failed_file_stays_listed_after_the_model_has_been_told(project):
    agent = project({}).script("mute", server={"request_timeout": 0.3})
    agent.write("a.x", "error: unseen\n")
    assert agent.turn().unchecked
    assert agent.turn() is None
    assert [(item.path, item.pending) for item in agent.chat.unchecked()] == [("a.x", False)]


async def test_the_new_server_is_first_asked_about_what_would_hold_the_stop(faked):
    fake = await faked({"lib.x": "tax = has tax\n", "use.x": "needs tax\n"})
    fake.agent.write("harmless.x", "fine\n")
    fake.agent.write("lib.x", "tax = gone\n")
    await fake.turn()
    fake.conversation.mark_command_run()
    fake.server.take_calls()
    assert places(await fake.stop()) == ["use.x:1"]
    assert fake.server.calls[0].paths[0] == "use.x"


async def test_a_finding_is_confirmed_even_if_the_search_for_broken_callers_never_ends(faked):
    fake = await faked({"lib.x": "tax = has tax\n", "use.x": "needs tax\n"})
    fake.agent.write("harmless.x", "fine\n")
    await fake.turn()
    fake.server.stalls_on = {"use.x"}
    fake.agent.write("lib.x", "tax = gone\nerror: real\n")
    fake.conversation.mark_command_run()
    draft = await fake.conversation.draft_stop(3)
    assert places(draft and draft.deliver()) == ["lib.x:2"]
    assert fake.server.starts == 2
