"""A bug of ours is logged as ours, reaches no agent, blames no server, and loses no change."""

import pytest

from passive_lsp.engine.checking.checker import Checker
from passive_lsp.engine.conversation.conversation import EngineConversation
from passive_lsp.engine.conversation.stop import StopChecker
from passive_lsp.engine.state import ConversationState
from passive_lsp.files import text_budget
from passive_lsp.journal.journal import Journal
from tests.support.agent import eventually, places


def bug(*arguments, **options):
    raise ZeroDivisionError


def take(internal_errors):
    """The distinct places at which the planted bug was logged."""
    assert all("ZeroDivisionError" in error for error in internal_errors)
    during = {error.partition(":")[0] for error in internal_errors}
    internal_errors.clear()
    return during


@pytest.mark.parametrize("place", [(Checker, "apply_scan"), (text_budget, "read_source")])
async def test_a_scan_that_fails_is_not_lost(faked, monkeypatch, internal_errors, place):
    fake = await faked({})
    fake.agent.write("a.x", "error: mended soon\n")
    assert places(await fake.turn()) == ["a.x:1"]
    with monkeypatch.context() as broken:
        broken.setattr(*place, bug)
        fake.agent.write("a.x", "fine\n")
        told = await fake.turn()
        assert not told.diagnostics and "internal error" in told.text
        assert await fake.stop() is None
    assert take(internal_errors) == {"during a scan"}
    assert (await fake.turn()).text == "Diagnostics: Fixed 1; none remain."


async def test_a_bug_in_a_check_uses_up_none_of_the_servers_restarts(faked, internal_errors):
    fake = await faked({}, {"max_restarts": 0})
    fake.server.failures = [ZeroDivisionError()]
    fake.agent.write("a.x", "error: one\n")
    [unchecked] = (await fake.turn()).unchecked
    assert (unchecked.path, unchecked.pending) == ("a.x", False) and "internal error" in unchecked.reason
    assert take(internal_errors) == {"during checking with fake"}
    fake.agent.write("a.x", "error: two\n")
    assert places(await fake.turn()) == ["a.x:1"]


@pytest.mark.parametrize(
    ("place", "during"), [((EngineConversation, "claim"), "an edit hint"), ((Journal, "record"), "committing a turn")]
)
def test_a_bug_in_work_that_nobody_waits_for_is_logged(project, monkeypatch, internal_errors, place, during):
    agent = project({}).script()
    monkeypatch.setattr(*place, bug)
    agent.write("a.x", "error: one\n")
    agent.chat.edited("a.x")
    assert agent.sees() == ["a.x:1"]
    eventually(lambda: internal_errors)
    assert take(internal_errors) == {f"during {during}"}


def test_an_impossible_path_in_a_hint_is_a_warning_and_no_bug(project, caplog):
    agent = project({}).script()
    agent.chat.edited("a\0.x")
    assert agent.turn() is None
    assert "edit_hint.ignored" in caplog.text


async def test_a_claim_outlives_a_scan_that_fails(faked, monkeypatch, internal_errors):
    fake = await faked({})
    fake.agent.write("ignored.x", "error: claimed\n")
    fake.conversation.claim("ignored.x")
    with monkeypatch.context() as broken:
        broken.setattr(text_budget, "read_source", bug)
        await fake.turn()
    assert take(internal_errors) == {"during a scan"}
    assert places(await fake.turn()) == ["ignored.x:1"]


async def test_an_edit_that_could_not_be_recorded_is_told_in_doubt(faked, monkeypatch, internal_errors):
    fake = await faked({"a.x": "fine\n"})
    monkeypatch.setattr(ConversationState, "record", bug)
    fake.agent.write("a.x", "error: one\n")
    assert [(d.path, d.maybe_old) for d in (await fake.turn()).diagnostics] == [("a.x", True)]
    assert take(internal_errors) == {"during recording a scan"}


@pytest.mark.parametrize(
    ("place", "during"), [((StopChecker, "settle"), "a stop"), ((Checker, "apply_scan"), "a scan")]
)
async def test_each_stop_that_fails_names_the_edits_as_not_checked(faked, monkeypatch, internal_errors, place, during):
    fake = await faked({})
    fake.agent.write("a.x", "fine\n")
    assert await fake.turn() is None
    with monkeypatch.context() as broken:
        broken.setattr(*place, bug)
        fake.agent.write("a.x", "fine too\n")
        for _ in range(2):
            assert await fake.stop() is None
            (notice := fake.conversation.draft_notice()).commit()
            assert [(item.path, "internal error" in item.reason) for item in notice.unchecked] == [("a.x", True)]
    assert take(internal_errors) == {f"during {during}"}
    assert await fake.stop() is None
    assert fake.conversation.unchecked() == []
