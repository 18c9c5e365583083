"""Which job comes next, and what a source is asked in which order. No process is started."""

import pytest

from passive_lsp.engine.checking.server_state import ServerEvent, ServerState, advance
from passive_lsp.source import NoAnswer, ServerGone, ServerUnhealthy
from tests.support.agent import places
from tests.support.fake_source import Call

FILES = {"lib.x": "tax = has tax\n", "use.x": "needs tax\n", "far.x": "fine\n"}


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ("NEEDED ADMITTED STARTED", "READY"),
        ("NEEDED ADMITTED RECONFIGURED STARTED", "OUTDATED"),
        ("NEEDED ADMITTED STARTED KILLED_FOR_SILENCE CRASHED STOPPED PAUSE_ENDED", "STOPPED"),
        ("NEEDED ADMITTED CRASHED STOPPED GAVE_UP NEEDED", "FAILED"),
        ("NEEDED ADMITTED CRASHED RECONFIGURED GAVE_UP", "STOPPED"),
        ("NEEDED ADMITTED STARTED RECONFIGURED CRASHED GAVE_UP", "STOPPED"),
    ],
)
def test_racing_events_leave_a_server_in_a_sound_state(events, state):
    now = ServerState.STOPPED
    for event in events.split():
        now = advance(now, ServerEvent[event])
    assert now is ServerState[state]


async def test_the_edited_file_comes_first_then_its_users_then_the_sweep(faked):
    fake = await faked(FILES, {"sweep": "each"}, baseline=False)
    fake.agent.write("lib.x", "tax = gone\n")
    assert places(await fake.turn()) == ["use.x:1"]
    assert fake.server.calls == [
        Call("check", ["lib.x"], {}),
        Call("check", ["use.x"], {}),
        Call("sweep", ["far.x", "lib.x", "use.x"], {}),
    ]


@pytest.mark.parametrize("is_interruptible", [True, False])
async def test_an_answer_about_text_that_changed_meanwhile_is_dropped(faked, monkeypatch, is_interruptible):
    monkeypatch.setattr("tests.support.fake_source.FakeSource.is_interruptible", is_interruptible)
    fake = await faked({}, {"reach": "file"})
    fake.server.may_answer.clear()
    fake.agent.write("a.x", "error: short-lived\n")
    await fake.turn(0)
    await fake.server.was_called.wait()
    fake.agent.write("a.x", "fine\nerror: lasting\n")
    await fake.turn(0)
    fake.server.may_answer.set()
    assert [d.message for d in (await fake.turn()).diagnostics] == ["lasting"]


@pytest.mark.parametrize(("failure", "times"), [(NoAnswer("is odd"), 1), (ServerUnhealthy("is odd"), 2)])
async def test_how_often_a_failure_is_told_depends_on_its_kind_and_not_on_its_words(faked, failure, times):
    fake, told = await faked({}, {"reach": "file"}), []
    fake.server.failures = [failure, failure]
    for text in ("one\n", "two\n"):
        fake.agent.write("a.x", text)
        told += filter(None, [await fake.turn()])
    assert [one.text for one in told] == ["Diagnostics: Not checked: a.x (fake is odd)."] * times


async def test_a_source_that_dies_is_replaced_and_asked_again(faked):
    fake = await faked({})
    fake.server.failures = [ServerGone("fell over")]
    fake.agent.write("a.x", "error: kept\n")
    assert places(await fake.turn()) == ["a.x:1"]
    assert fake.server.starts == 2
