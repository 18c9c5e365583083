"""Findings are judged in slices of time, so that a large change does not hold up the event loop."""

import pytest

from passive_lsp.engine import state_factory
from tests.support.agent import places

FILES = [f"file{number}.x" for number in range(30)]
NEW = sorted(f"{path}:2" for path in FILES)


@pytest.fixture
async def behind(faked, monkeypatch):
    """Each file has an old error and a new one. A slice has time for only one step."""
    monkeypatch.setattr(state_factory, "SLICE_SECONDS", 0)
    project = await faked(dict.fromkeys(FILES, "error: old\n"))
    for path in FILES:
        project.agent.append(path, f"error: new in {path}\n")
    return project


async def test_turns_without_time_name_what_is_left_and_lose_nothing(behind):
    told, named = [], 0
    while len(told) < len(FILES):
        turn = await behind.turn(wait=0)
        told += places(turn)
        assert {item.path for item in turn.unchecked} >= set(FILES) - {place.partition(":")[0] for place in told}
        named += bool(turn.unchecked)
    assert sorted(told) == NEW and named > 1
    assert await behind.turn() is None


async def test_a_turn_with_time_tells_everything(behind):
    assert places(await behind.turn()) == NEW


async def test_a_stop_is_held_for_what_a_turn_had_no_time_for(behind):
    await behind.turn(wait=0)
    assert places(await behind.stop()) == NEW
